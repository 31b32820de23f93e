"""The times of a survival trait."""

import numpy as np
from numpy.typing import NDArray

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.io.phenotypes.values import holds_dates
from hiervar.io.table.cells import Table, measurements


def read_times(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of times, NaN where missing."""
    if holds_dates(table, column):
        raise InputError(
            f"{table.name}, column {column!r} holds dates. Give a time since some start, such as age or years of "
            "follow-up."
        )
    return measurements(table, column, notes)


def unusable_times(times: dict[str, Floats]) -> NDArray[np.object_]:
    """Return why each person cannot be followed, or "". `times` has the exit and then any entry, by column.

    A negative time is a code, or an event from before the follow-up. Without an entry, a time of 0 is the first of all.
    """
    (time, exits), *entries = times.items()
    faults = {f"no value for {name}": np.isnan(values) for name, values in times.items()}
    faults |= {f"{name} is negative": values < 0 for name, values in times.items()}
    for entry, values in entries:
        if 2 * np.count_nonzero(values > exits) > np.count_nonzero(~np.isnan(values + exits)):
            raise InputError(
                f"For most people the entry, {entry!r}, is after the time, {time!r}. Both must be on one scale, such "
                "as age at entry and age at the event or censoring."
            )
        faults[f"{time} is not after {entry}"] = values >= exits
    return np.select(list(faults.values()), list(faults), "").astype(object)
