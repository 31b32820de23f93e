"""The files in which SAIGE and REGENIE list each gene's variants, their labels, and the masks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples
from hiervar.core.consequences import is_recognised
from hiervar.core.known_scores import SET_LABEL, UNLABELLED
from hiervar.io.files import decode_text, open_bytes
from hiervar.io.table.cells import Table

_SAIGE_LINE = re.compile(r"\s*\S+\s+(var|anno|weight)\s+\S")
_SAIGE_COLUMNS = {"var": "variant_id", "anno": "anno", "weight": "weight"}
CHROMOSOME = re.compile(r"(chr)?([1-9]|1[0-9]|2[0-6]|X|Y|XY|MT?)", re.IGNORECASE)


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
        groups[gene][_SAIGE_COLUMNS[cells[0]]] = cells[1:]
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


def is_set_list(path: Path, first_lines: Sequence[str]) -> bool:
    """Tell REGENIE's set, chromosome, position and variants from BED's chromosome, start, end and name."""
    rows = [line.split() for line in first_lines if line.strip() and not line.startswith("#")]
    fits = all(len(row) == 4 and CHROMOSOME.fullmatch(row[1]) and row[2].isdecimal() for row in rows)
    if not (rows and fits) or ".bed" in map(str.lower, path.suffixes):
        return False
    return "set" in path.name.lower() or any("," in row[3] or not CHROMOSOME.fullmatch(row[0]) for row in rows)


def read_set_list(path: Path) -> Table:
    """Turn REGENIE's set list into one row per variant."""
    rows = []
    for number, cells in _words(path):
        if len(cells) != 4:
            raise InputError(
                f"{path.name}, row {number}: found {len(cells)} cells. A REGENIE set list has four: the set, its "
                "chromosome, its position, and its variants joined by commas."
            )
        rows += [(number, cells[0], variant) for variant in cells[3].split(",") if variant]
    return Table(pd.DataFrame(rows, columns=["row", "gene", "variant_id"]).set_index("row"), path.name)


def regenie_annotations(table: Table) -> Table | None:
    """Name the columns of a headerless table if they are REGENIE's: variant, set, perhaps a domain, and label."""
    if len(table.columns) not in (3, 4) or table.is_numeric(table.columns[-1]):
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
    return replace(table, frame=frame.assign(**{SET_LABEL: frame["anno"]}))


def read_masks(path: Path, labelled: Sequence[Table]) -> dict[str, list[str]]:
    """Read REGENIE's mask file, and check it against the tables that give variants their labels."""
    masks: dict[str, list[str]] = {}
    for number, (name, *cells) in _words(path):
        if name in masks or name == "all" or not cells:
            raise InputError(
                f"{path.name}, row {number}: found {' '.join([name, *cells])[:60]!r}. Give each mask a name of its "
                "own, other than 'all', and then its labels joined by commas, as in: M1 LoF,missense"
            )
        masks[name] = [label for label in ",".join(cells).split(",") if label]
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
