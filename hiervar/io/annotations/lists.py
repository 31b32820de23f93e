"""Make one row for each allele, gene or transcript of a table whose cells list them item for item.

Lists of equal length, such as the genes A,B and the consequences stop_gained,intron_variant, are paired in order. So
are dbNSFP's lists of transcripts, from version 3 on.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hiervar.base.series import per_distinct
from hiervar.base.text import plain_name
from hiervar.core.known_scores import canonical_name
from hiervar.io.annotations.residues import ALLELE_FIELDS
from hiervar.io.annotations.rows import GENE
from hiervar.io.annotations.transcripts import MARKS, TRANSCRIPT
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT, KEY_NAMES, ONE_ALT, position_columns

_SEPARATORS = ";|,"


def share_parallel_lists(table: Table) -> Table:
    """Share out the lists of a row that names several genes, alleles, or transcripts with marks that set them apart."""
    if table.find(["pos(1-coor)"]):  # in dbNSFP before version 3, each score has transcripts of its own
        return table
    gene = table.find(GENE)
    if gene and table.cells(gene).astype("str").str.startswith('["').any():
        table = _without_json(table)
    if gene and table.cells(gene).astype("str").str.contains(f"[{_SEPARATORS}]").any():
        table = replace(table, frame=table.frame.assign(**{gene: named_once(table.text(gene)).array}))
    leading = [gene, table.find(["Allele"])]
    if marks := table.find_all(MARKS):
        # Beside one transcript, a list of marks is a plugin's, about other transcripts.
        transcript = table.find(TRANSCRIPT)
        leading += [transcript] if transcript else marks
    keys = table.find_all(KEY_NAMES)
    columns = [column for column in table.columns if column not in keys]
    for lead in filter(None, leading):
        for separator in _SEPARATORS:
            table = share_lists(table, lead, separator, columns)
    return table


def split_alts(table: Table) -> Table:
    """Give each of a row's ALT alleles a row, with its item of each list. Genes and other lone values hold for all.

    A lone consequence or known score is refused, unless a column Allele has already shown whose it is. So is 3,30 in a
    column without decimal points, since it could be one number. A lone protein change is dropped.
    """
    alt = table.find(ALT)
    if not (alt and position_columns(table)):
        return table
    commas = table.labels(alt).str.count(",")
    if not commas.any():
        return table
    for_all = table.find_all([*KEY_NAMES, *GENE])
    columns = [column for column in table.columns if column not in for_all]
    for column in columns:
        own_commas = table.text(column).str.count(",")
        one_each = (own_commas == commas) & _may_list(column, table.cells(column), ",")
        is_of_one_allele = own_commas.notna() if canonical_name(column) else own_commas > 0
        advice = f"Nothing shows which allele {column!r} is about. {ONE_ALT}"
        table.refuse(alt, (commas > 0) & is_of_one_allele & ~one_each, advice)
    changes = {
        column: table.cells(column).mask((commas > 0) & (table.text(column).str.count(",") == 0))
        for column in table.find_all(ALLELE_FIELDS)
    }
    table = replace(table, frame=table.frame.assign(**{name: cells.array for name, cells in changes.items()}))
    return share_lists(table, alt, ",", [alt, *columns])


def _without_json(table: Table) -> Table:
    """Write arrays such as Hail's ["A","B"] as plain lists. Its alleles are part of the key, and stay."""
    frame, keys = table.frame.copy(), table.find_all(KEY_NAMES)
    for column in frame.select_dtypes(exclude="number").columns.difference(keys):
        cells = frame[column].astype("str")
        frame[column] = cells.mask(cells.str.fullmatch(r"\[.*\]"), cells.str.replace(r'[\[\]"]', "", regex=True))
    return replace(table, frame=frame)


def named_once(genes: pd.Series) -> pd.Series:
    """Shorten a list that only repeats one gene, which is then no reason to divide its row."""

    def shorten(cell: str) -> str:
        first, *others = re.split(f"[{_SEPARATORS}]", cell)
        return first if all(other == first for other in others) else cell

    return per_distinct(genes, lambda cells: cells.map(shorten)).astype("str")


def share_lists(table: Table, lead: str, separator: str, columns: Sequence[str]) -> Table:
    """Repeat a row for each item of its cell in `lead`. Each copy gets its own item of every list that is as long."""
    if pd.api.types.is_numeric_dtype(table.cells(lead)):
        return table
    leads = table.cells(lead).astype("str")
    # The commas and bars inside brackets, as in SnpEff's (GENE|ID|1|0.5), belong to one item.
    is_list = leads.str.contains(separator, regex=False) & ~leads.str.startswith("(")
    if not is_list.any():
        return table
    copies = np.where(is_list, _lengths(_split(leads, separator)), 1)
    row = np.repeat(np.arange(len(copies)), copies)
    nth_copy = np.arange(len(row)) - np.repeat(np.cumsum(copies) - copies, copies)
    shared = []
    for name, cells in table.frame.items():
        if name in columns and _may_list(str(name), cells, separator):
            text = cells.astype("str")
            lists = _split(text, separator)
            lengths = _lengths(lists)
            # The whole cells follow the items, so that one `take` chooses between them.
            choices = pa.concat_arrays([pc.list_flatten(lists), _as_arrow(text)])
            item = (np.cumsum(lengths) - lengths)[row] + nth_copy
            chosen = np.where((lengths == copies)[row], item, lengths.sum() + row)
            shared.append(pd.Series(choices.take(chosen), dtype="str"))
        else:
            shared.append(cells.iloc[row].reset_index(drop=True))
    frame = pd.concat(shared, axis=1).set_axis(table.columns, axis=1)
    return replace(table, frame=frame.set_axis(table.frame.index[row]))


def _may_list(name: str, cells: pd.Series, separator: str) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return False
    text = cells.astype("str")
    listed = text[text.str.contains(separator, regex=False)]
    if separator == "," and "pos" not in plain_name(name):  # 24,8 is one number, unless it is a position
        has_points = text.str.contains(r"[0-9]\.[0-9]").any()
        return bool(has_points or not listed.str.fullmatch(r"-?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?").all())
    return not listed.empty


def _as_arrow(text: pd.Series) -> pa.Array:
    return pa.table({"text": text})["text"].cast(pa.large_string()).combine_chunks()


def _split(text: pd.Series, separator: str) -> pa.Array:
    return pc.split_pattern(_as_arrow(text), separator)


def _lengths(lists: pa.Array) -> np.ndarray:
    return np.asarray(pc.list_value_length(lists).fill_null(0))
