"""The ancestry groups of gnomAD, under the names that its releases and its users give them."""

from os import PathLike
from pathlib import Path

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import is_among, per_distinct
from hiervar.base.text import plain_name
from hiervar.io.phenotypes.ids import SAMPLE_ID, as_genotyped, refuse_misspelt
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table

GROUPS = {
    "afr": ("African/African American", "African", "African American"),
    "ami": ("Amish",),
    "amr": ("Admixed American", "Latino/Admixed American", "Latino", "Hispanic", "Hispanic/Latino"),
    "asj": ("Ashkenazi Jewish", "Ashkenazi", "AJ"),
    "eas": ("East Asian",),
    "fin": ("European (Finnish)", "Finnish"),
    "mid": ("Middle Eastern", "MENA"),
    "nfe": ("European (non-Finnish)", "Non-Finnish European", "European", "EUR"),
    "remaining": ("oth", "Other", "Remaining individuals", "rmi"),
    "sas": ("South Asian",),
}
_GROUP_OF = {plain_name(name): group for group, names in GROUPS.items() for name in (group, *names)}
_COLUMNS = ["ancestry", "ancestry_group", "genetic_ancestry", "gen_anc", "ancestry_pred", "super_pop"]
_COLUMNS += ["superpopulation", "population", "pop", "group"]
_KNOWN = f"Give one of gnomAD's ancestry groups: {', '.join(GROUPS)}."
NO_ANCESTRY = (
    "Cases must be matched with controls of their own ancestry, or variants that only mark ancestry look causal. Give "
    "one group for all, such as nfe, or a table of each person's id and ancestry (--ancestry). Counts may have a row "
    "for each variant and group (--stratum-column)."
)


def group_named(name: object) -> str:
    if plain_name(name) not in _GROUP_OF:
        raise InputError(f"There is no ancestry group called {str(name)!r}. {_KNOWN}")
    return _GROUP_OF[plain_name(name)]


def groups_in(table: Table, column: str) -> pd.Series:
    """Return each row's group, where it has one."""
    names = table.text(column)
    groups = per_distinct(names, lambda cells: cells.map(plain_name).map(_GROUP_OF)).astype("str")
    table.refuse(column, names.notna() & groups.isna(), _KNOWN)
    return groups


def groups_of_people(ancestry: TableSource, ids: pd.Index) -> pd.Series:
    """Return each genotyped person's group, where they have one, from a group for all or from a table."""
    if isinstance(ancestry, str) and (plain_name(ancestry) in _GROUP_OF or not _may_be_file(ancestry)):
        return pd.Series(group_named(ancestry), ids, "str")
    if isinstance(ancestry, dict | pd.Series):
        ancestry = pd.Series(ancestry).rename_axis("id").reset_index(name="ancestry")
    table = read_table(ancestry, "ancestry", (*SAMPLE_ID, *_COLUMNS), header_optional=True)
    person, family = table.find(SAMPLE_ID) or table.columns[0], table.find(["FID"])
    others = [column for column in table.columns if column not in (person, family)]
    if not (column := table.find(_COLUMNS) or (others[0] if len(others) == 1 else None)):
        raise InputError(f"{table.name} needs a column of ids and one called ancestry.")
    labels = as_genotyped(ids, table.labels(person), table.labels(family) if family else None)
    refuse_misspelt(table, person, labels, ids)
    table.refuse(person, labels.duplicated() & labels.notna(), "This person has an earlier row. Keep one.")
    genotyped = is_among(labels, ids)
    groups = groups_in(table.take(genotyped), column).set_axis(labels[genotyped]).reindex(ids)
    if not groups.count():
        raise InputError(
            f"{table.name} gives an ancestry to none of the genotyped people: it has {labels.iloc[0]!r}, and the "
            f"genotypes have {ids[0]!r}. Make the ids agree."
        )
    return groups


def _may_be_file(name: str | PathLike[str]) -> bool:
    return Path(name).expanduser().exists() or bool(Path(name).suffix)
