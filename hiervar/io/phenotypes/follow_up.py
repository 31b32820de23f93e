"""The times of a survival trait."""

import numpy as np
from numpy.typing import NDArray

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.io.phenotypes.values import holds_dates
from hiervar.io.table.cells import Table, measurements


def read_times(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of times, NaN where missing."""
    if holds_dates(table, column) or _are_run_together_dates(times := measurements(table, column, notes)):
        raise InputError(
            f"{table.name}, column {column!r} holds dates. Give a time since some start, such as age or years of "
            "follow-up."
        )
    return times


def _are_run_together_dates(times: Floats) -> bool:
    """Tell whether all the times, apart from 0 and negative codes, read as YYYYMMDD."""
    given = times[times > 0]
    year, month, day = given // 10_000, given // 100 % 100, given % 100
    is_date = (year >= 1800) & (year <= 2200) & np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))
    return bool(len(given) and is_date.all())


def check_censored_have_times(events: Floats, times: dict[str, Floats]) -> None:
    """Refuse a study that would shrink to its events, as with a column of ages at diagnosis."""
    for is_entry, (name, values) in enumerate(times.items()):
        given = values >= 0 if is_entry else values > 0  # censoring at 0 is no follow-up, and often stands for none
        if (events == 0).any() and not given[events == 0].any() and given[events == 1].any():
            when = "began" if is_entry else "ended, such as their age at last contact"
            raise InputError(
                f"Nobody who is censored has a time in {name!r}, so only those with an event could be analysed. Give "
                f"the censored the time at which their follow-up {when}."
            )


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
