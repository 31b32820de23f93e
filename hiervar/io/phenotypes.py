"""Tables with one row per person, including PLINK's and SKAT's, which have no header."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from hiervar.errors import InputError
from hiervar.inputs.covariates import expand_names
from hiervar.inputs.people import SAMPLE_ID
from hiervar.inputs.table import Table
from hiervar.io.tables import TableSource, read_table

# By suffix: the leading columns, and the stem of the numbered ones after them.
_HEADERLESS = {
    ".fam": (("FID", "IID", "PAT", "MAT", "SEX"), "PHENO"),
    ".psam": (("FID", "IID", "PAT", "MAT", "SEX"), "PHENO"),
    ".cov": (("FID", "IID"), "COV"),
}


def read_phenotypes(sources: Sequence[TableSource], columns: Sequence[str | None]) -> list[Table]:
    """Read the tables of traits and covariates.

    Parameters
    ----------
    sources : paths or DataFrames
    columns : the columns that the user named, which help to find each header
    """
    if not sources:
        raise InputError("The list of phenotype tables is empty. Give at least one.")
    named = [name for name in columns if isinstance(name, str)]
    return [_read(source, [*named, *expand_names(named), *SAMPLE_ID]) for source in sources]


def _read(source: TableSource, expect: Sequence[str]) -> Table:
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
