"""The files in which SAIGE, REGENIE and others list each gene's variants or ranges, their labels, and the masks.

Items may be parted by commas, spaces or tabs. Like the genes of a table of counts, a list is taken as it is, even where
a variant lies upstream or downstream.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples
from hiervar.base.text import plain_name
from hiervar.core.consequences import is_recognised
from hiervar.core.known_scores import SET_LABEL, UNLABELLED
from hiervar.core.variant_keys import POSITIONAL_ID
from hiervar.io.annotations.rows import GENE
from hiervar.io.files import decode_text, open_bytes
from hiervar.io.table.cells import Table, list_items

_SAIGE_LINE = re.compile(r"\s*\S+\s+(var|anno|weight)\s+\S")
_SAIGE_COLUMNS = {"var": "variant_id", "anno": "anno", "weight": "weight"}
CHROMOSOME = re.compile(r"(chr)?([1-9]|1[0-9]|2[0-6]|X|Y|XY|MT?)|NC_[0-9.]+", re.IGNORECASE)
RANGE = r"([\w.]+):([0-9]+)-([0-9]+)"
_VARIANT = re.compile(rf"{POSITIONAL_ID}|rs[0-9]+|[\w.]+:[0-9]+(-[0-9]+)?")
_NAME_AND_ID = re.compile(r"[^\t,;]+[\t;][^\s,]+\s*")  # a table of two columns, whose names may hold spaces
_OWN_ID = re.compile(r"(?=.*[0-9]).*[A-Za-z:_].*")  # neither a word nor a number


def is_saige_groups(first_lines: Sequence[str]) -> bool:
    lines = [line for line in first_lines if line.strip() and not line.startswith("#")]
    # A table's header may be "gene var anno", but its other rows do not go on in that way.
    return 2 * sum(bool(_SAIGE_LINE.match(line)) for line in lines) > len(lines)


def read_saige_groups(path: Path) -> Table:
    """Turn each gene's `var`, `anno` and `weight` lines into one row per variant."""
    groups: dict[str, dict[str, list[str]]] = {}
    row_of: dict[str, int] = {}
    for number, (gene, *cells) in _words(path):
        if not cells or cells[0] not in _SAIGE_COLUMNS or _SAIGE_COLUMNS[cells[0]] in groups.setdefault(gene, {}):
            raise InputError(
                f"{path.name}, row {number}: found {' '.join([gene, *cells[:2]])!r}. In a SAIGE group file each gene "
                "has one line marked var, and at most one marked anno and one marked weight."
            )
        groups[gene][_SAIGE_COLUMNS[cells[0]]] = _saige_items(cells[0], cells[1:])
        row_of[gene] = number
    columns = {name: list[str]() for name in _SAIGE_COLUMNS.values() if any(name in g for g in groups.values())}
    genes = []
    for gene, lines in groups.items():
        size = len(lines.get("variant_id", ()))
        if any(len(cells) != size for cells in lines.values()):
            counts = " and ".join(f"{len(cells)} of {name}" for name, cells in lines.items())
            raise InputError(f"{path.name}, row {row_of[gene]}: {gene} has {counts}. Give one of each per variant.")
        genes += [gene] * size
        for name, cells in columns.items():
            cells += lines.get(name, [""] * size)
    frame = pd.DataFrame({"gene": genes, **columns}, index=[row_of[gene] for gene in genes], dtype="str")
    return Table(frame.assign(**{SET_LABEL: frame["anno"].array}) if "anno" in frame else frame, path.name)


def _saige_items(kind: str, words: list[str]) -> list[str]:
    # Between spaces, a comma inside a label or a weight is part of it.
    if kind == "var" or (len(words) == 1 and words[0].count(",") > 1):
        return list_items(" ".join(words))
    return [item for word in words if (item := word.strip(","))]


def is_set_list(path: Path, first_lines: Sequence[str]) -> bool:
    """Tell whether each line is a set, perhaps its chromosome and position, and then its variants or ranges."""
    lines = [line for line in first_lines if line.strip() and not line.startswith("#")]
    if lines and _is_header(list_items(lines[0])):
        lines = lines[1:]
    rows = [list_items(line) for line in lines]
    if not rows or min(map(len, rows)) < 2 or ".bed" in map(str.lower, path.suffixes):
        return False
    if all(map(_has_place, rows)):
        # BED's chromosome, start, end and name can look like REGENIE's set, chromosome, position and variant.
        named_as_sets = "set" in path.name.lower() or not all(CHROMOSOME.fullmatch(row[0]) for row in rows)
        if all(len(re.sub(r"\s*,\s*", ",", line).split()) == 4 for line in lines):
            return named_as_sets or any(len(row) > 4 for row in rows)
        return named_as_sets and all(_OWN_ID.fullmatch(item) for row in rows for item in row[3:])
    if any(_VARIANT.fullmatch(row[0]) for row in rows):
        return False
    if all(_VARIANT.fullmatch(item) for row in rows for item in row[1:]):
        return any(len(row) > 2 or re.fullmatch(RANGE, row[1]) for row in rows)
    if all(map(_NAME_AND_ID.fullmatch, lines)):
        return False
    # Other ids could be the cells of a table, unless the lines differ in length or hold them in one cell.
    in_lists = len(set(map(len, rows))) > 1 or all(re.match(r"[^\s,]+\s+\S+,", line) for line in lines)
    return in_lists and all(_OWN_ID.fullmatch(item) for row in rows for item in row[1:])


def read_set_list(path: Path) -> Table:
    """Turn a file that `is_set_list` into one row per variant or range."""
    lines = [(number, list_items(" ".join(words))) for number, words in _words(path)]
    if _is_header(lines[0][1]):
        lines = lines[1:]
    placed = _has_place(lines[0][1])
    rows = []
    for number, cells in lines:
        if len(cells) < 2 or (placed and not (len(cells) > 3 and cells[2].isdecimal())):
            layout = "its chromosome, its position and its variants" if placed else "then its variants or ranges"
            raise InputError(f"{path.name}, row {number}: found {' '.join(cells)[:60]!r}. Give the set, {layout}.")
        rows += [(number, cells[0], variant) for variant in cells[3 if placed else 1 :]]
    return Table(pd.DataFrame(rows, columns=["row", "gene", "variant_id"]).set_index("row"), path.name)


def _is_header(cells: list[str]) -> bool:
    return len(cells) == 2 and plain_name(cells[0]) in map(plain_name, GENE) and cells[1].replace("_", "").isalpha()


def _has_place(cells: list[str]) -> bool:
    return len(cells) > 3 and bool(CHROMOSOME.fullmatch(cells[1])) and cells[2].isdecimal()


def regenie_annotations(table: Table) -> Table | None:
    """Name the columns of a headerless table if they are REGENIE's: variant, set, any domain, label, any weights."""
    if table.separator == "\t" and len(table.columns) < 3:  # tabs mixed with spaces
        words = table.labels("1").str.cat(table.frame.iloc[:, 1:], sep=" ").str.split(expand=True).fillna("")
        table = replace(table, frame=words.rename(columns=lambda k: str(k + 1)))
    weights = list(takewhile(table.is_numeric, reversed(table.columns)))[::-1]
    named_weights = {f"weight{k + 1 if k else ''}": table.cells(column) for k, column in enumerate(weights)}
    table = replace(table, frame=table.frame.drop(columns=weights))
    if len(table.columns) not in (3, 4):
        return None
    if all(map(table.is_numeric, table.columns[1:3])) or table.text("1").str.fullmatch(CHROMOSOME).all():
        return None
    third, last = (any(map(is_recognised, table.text(c).dropna().unique())) for c in ("3", table.columns[-1]))
    if third and not last:
        raise InputError(
            f"{table.name} has consequences in its third column and {examples(table.text('4'))} in its fourth. In "
            "REGENIE's annotation file the label comes last. Remove the fourth column, or add a header."
        )
    names = ["variant_id", "gene", *["domain"] * (len(table.columns) - 3), "anno"]
    frame = table.frame.set_axis(names, axis=1)
    return replace(table, frame=frame.assign(**{SET_LABEL: frame["anno"]}, **named_weights))


def read_masks(path: Path, labelled: Sequence[Table]) -> dict[str, list[str]]:
    """Read REGENIE's mask file, and check it against the tables that give variants their labels."""
    masks: dict[str, list[str]] = {}
    for number, (name, *cells) in _words(path):
        if name in masks or name == "all" or not cells:
            raise InputError(
                f"{path.name}, row {number}: found {' '.join([name, *cells])[:60]!r}. Give each mask a name of its "
                "own, other than 'all', and then its labels joined by commas, as in: M1 LoF,missense"
            )
        masks[name] = list_items(" ".join(cells))
    if not masks:
        raise InputError(f"{path.name} is empty.")
    if not labelled:
        raise InputError(
            f"The masks of {path.name} need each variant's label. Give REGENIE's annotation file among the "
            "annotations, or a SAIGE group file with anno lines as the genes."
        )
    known = sorted({label for table in labelled for label in table.labels(SET_LABEL).dropna().unique()})
    used = [label for labels in masks.values() for label in labels]
    # A label that no variant has is normal in a mask file that serves many studies, unless only its case differs.
    miscased = [label for label in used if label not in known and label.casefold() in map(str.casefold, known)]
    if wrong := miscased or ([] if set(used) & {*known, UNLABELLED} else used):
        raise InputError(f"{path.name}: no variant has the label {examples(wrong)}. {suggestion(wrong[0], known)}")
    return masks


def _words(path: Path) -> list[tuple[int, list[str]]]:
    """Split each line at spaces and tabs. These files are not tables: their lines differ in length."""
    with open_bytes(path) as file:
        lines = decode_text(file.read(), path.name).splitlines()
    return [(number, line.split()) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
