"""Tables with one row per person, and each genotyped person's row in them."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.io.phenotypes.coding import expand_names, split_names
from hiervar.io.phenotypes.ids import SAMPLE_ID, as_genotyped, refuse_misspelt
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table

# By suffix: the leading columns, and the stem of the numbered ones after them.
_HEADERLESS = {
    ".fam": (("FID", "IID", "PAT", "MAT", "SEX"), "PHENO"),
    ".psam": (("FID", "IID", "PAT", "MAT", "SEX"), "PHENO"),
    ".cov": (("FID", "IID"), "COV"),
}

NO_ID = "(no id)"


def read_phenotypes(sources: Sequence[TableSource], columns: Sequence[str | None]) -> list[Table]:
    """Read the tables of traits and covariates. The `columns` that the user named help to find each header."""
    if not sources:
        raise InputError("The list of phenotype tables is empty. Give at least one.")
    named = [name for name in columns if isinstance(name, str)]
    return [_read(source, [*named, *expand_names(named), *SAMPLE_ID]) for source in sources]


def trait_names(given: Sequence[str], sources: Sequence[TableSource]) -> list[str]:
    """Split the command line's lists of traits. Only the tables can say whether a comma is part of a name."""
    tables = read_phenotypes(sources, given) if sources and any("," in names for names in given) else []
    return split_names(given, [column for table in tables for column in table.columns])


def _read(source: TableSource, expect: Sequence[str]) -> Table:
    """Read one table. A .fam, .psam or .cov needs no header, and in the first two a SEX of 0 is missing."""
    suffix = Path(str(source).lower().removesuffix(".gz")).suffix if isinstance(source, str | PathLike) else ""
    if suffix not in _HEADERLESS:
        return read_table(source, "phenotypes", expect)
    leading, stem = _HEADERLESS[suffix]
    # In a .fam any row is a person, even one called "s" or "patient".
    table = read_table(source, "phenotypes", expect if stem == "COV" else ["IID"], header_optional=True)
    if table.columns[0] == "1":
        names = [*leading, *(f"{stem}{k + 1}" for k in range(len(table.columns)))]
        table = replace(table, frame=table.frame.set_axis(names[: len(table.columns)], axis=1))
    if stem == "COV":
        return table
    unknown_sex = {column: table.cells(column).replace("0", "NA") for column in table.find_all(["SEX"])}
    return replace(table, frame=table.frame.assign(**unknown_sex), from_plink=True)


def match_people(ids: pd.Index, table: Table, id_column: str | None) -> tuple[Ints, pd.Series]:
    """Return each genotyped person's row of the table (-1 for none), and the table's other ids.

    The ids are in `id_column`, or else the column with a usual name that matches most people, or else the first.
    """
    if ids.has_duplicates:
        raise InputError(f"The genotypes repeat the ids {examples(ids[ids.duplicated()])}. Give each person their own.")
    candidates = _candidates(ids, table, id_column)
    column, labels = max(candidates, key=lambda candidate: (ids.get_indexer(candidate[1]) >= 0).sum())
    table.refuse(column, labels.duplicated() & labels.notna(), "This id is repeated. Keep one row for each person.")
    places = ids.get_indexer(labels)
    rows = np.full(len(ids), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    if (rows < 0).all():
        raise InputError(
            f"{table.name} and the genotypes have no ids in common. Column {column!r} has {examples(labels)}; the "
            f"genotypes have {examples(ids)}. Make them agree, or name the right id column (--id-column)."
        )
    refuse_misspelt(table, column, labels, ids)
    return rows, labels[places < 0].fillna(NO_ID)


def _candidates(ids: pd.Index, table: Table, id_column: str | None) -> list[tuple[str, pd.Series]]:
    """Return each column that may hold the ids, with those ids."""
    columns = [table.require(id_column, "the ids")] if id_column else table.find_all(SAMPLE_ID) or table.columns[:1]
    family, person = table.find(["FID"]), table.find(["IID"])
    families = {person: table.labels(family)} if family else {}
    return [(column, as_genotyped(ids, table.labels(column), families.get(column))) for column in columns]


def pedigree_tables(sample_files: Sequence[Path]) -> list[Table]:
    """Read the first of some filesets' .fam or .psam files, which all list the same people."""
    return [_read(path, ["IID"]) for path in sample_files[:1]]
