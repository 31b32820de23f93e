"""The number of people in each stratum of a group: as given, or as its allele numbers show."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.checks import whole_size
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.io.summaries.counts.columns import GroupColumns
from hiervar.io.table.cells import Table, as_text

type Size = int | Mapping[str, int] | None


def group_sizes(table: Table, columns: GroupColumns, given: Size, stratum: pd.Categorical) -> Ints:
    """Return the people in each stratum. One number for several strata is shared out by their allele numbers."""
    group, strata = columns.group, stratum.categories
    if isinstance(given, Mapping | pd.Series):
        return _by_stratum(table, group, pd.Series(given, dtype=object), strata)
    total = None if given is None else whole_size(group, given)
    if total and len(strata) == 1:
        return np.array([total])
    if not columns.called:
        each = " in each stratum" * (len(strata) > 1)
        raise InputError(
            f"{table.name} has no allele numbers for the {group}. Give the number of {group}{each} (--{group}), or add "
            f"a column such as an_{group}."
        )
    most = pd.Series(columns.allele_numbers(table)).groupby(stratum.codes).max().fillna(0)
    shown = np.ceil(most.to_numpy() / 2).astype(np.int64)
    if not shown.any():
        raise InputError(f"{table.name}: every allele number in {columns.called!r} is 0, so there are no {group}.")
    if total is None:
        return shown
    if total < shown.sum():
        raise InputError(
            f"The allele numbers of {table.name} show at least {shown.sum():,} {group} in its strata, not {total:,}. "
            f"Check --{group}, or leave it out."
        )
    return shown + np.diff(np.cumsum([0, *shown]) * (total - shown.sum()) // shown.sum())


def _by_stratum(table: Table, group: str, given: pd.Series, strata: pd.Index) -> Ints:
    given.index = pd.Index(as_text(given.index.to_series()))
    if strata.tolist() == [""]:
        raise InputError(
            f"The {group} are given by stratum. Name the column of strata in {table.name} (--stratum-column)."
        )
    if len(unsized := strata.difference(given.index)):
        raise InputError(
            f"{table.name} has the strata {examples(unsized)}, but the numbers of {group} are for "
            f"{examples(given.index, 10)}. Give a number for each stratum, spelt as in the table."
        )
    return np.array([0 if given[name] == 0 else whole_size(group, given[name]) for name in strata])
