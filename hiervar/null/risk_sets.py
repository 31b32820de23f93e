"""Who is at risk at each time of an event, and what that means for the variance of a score in Cox's model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from hiervar.base.arrays import Floats, Ints, kernel


class FollowUp(NamedTuple):
    """Each person is at risk after `entry`, up to and including `time`. None means from the start."""

    time: Floats
    entry: Floats | None = None


@dataclass(frozen=True)
class RiskSets:
    """With the distinct times of events numbered from 1, a person is at risk at those above `first`, up to `last`.

    `events` counts the events at each time. Tied ones share a risk set (Breslow 1974).
    """

    first: Ints
    last: Ints
    events: Ints

    @classmethod
    def of(cls, follow_up: FollowUp, y: Floats) -> Self:
        times, events = np.unique(follow_up.time[y == 1], return_counts=True)
        entry = np.full(len(y), -np.inf) if follow_up.entry is None else follow_up.entry
        return cls(times.searchsorted(entry, "right"), times.searchsorted(follow_up.time, "right"), events)

    @cached_property
    def _changes(self) -> csc_array:
        """Times x people: going back in time, 1 where a person joins those at risk and -1 where they leave."""
        people = len(self.last)
        places = np.column_stack([self.first, self.last]).ravel()
        signs = np.outer(self.last > self.first, [-1.0, 1.0]).ravel()
        return csc_array((signs, places, 2 * np.arange(people + 1)), (len(self.events) + 1, people))

    def totals(self, values: Floats) -> Floats:
        """Sum people's values, or rows of them, over those at risk at each time."""
        return (self._changes @ values)[:0:-1].cumsum(axis=0)[::-1]

    def while_at_risk(self, values: Floats) -> Floats:
        """Sum the times' values, or rows of them, over those at which each person is at risk."""
        running = np.insert(values.cumsum(axis=0), 0, 0, axis=0)
        return running[self.last] - running[self.first]


@dataclass(frozen=True)
class PartialInformation:
    """A column g has the variance ``sum(mu g²) - |basis' (mu g)|²``, less what `over_time` gives.

    Attributes
    ----------
    basis : a constant, then each person's covariates less their mean among those at risk, scaled to unit information
    hazard, mu : each person's relative hazard and expected events
    overlap : from 0, the running sum over times of the events divided by the squared total of the hazards at risk
    """

    sets: RiskSets
    basis: Floats
    hazard: Floats
    mu: Floats
    overlap: Floats

    def over_time(self, rows: Ints, values: Floats, owners: Ints, columns: int, *, pairs: bool) -> Floats:
        """Return the covariance, over the events, of the columns' means among those at risk, times the events.

        The columns are sparse, with the column of each entry in `owners`. Unless `pairs`, only the diagonal is found.
        """
        half = np.zeros((columns, columns if pairs else 1))
        expected = np.zeros(columns)
        _sweep(rows, values, owners, self._steps, self.overlap, half, expected)
        expected /= np.sqrt(self.sets.events.sum())
        return half + half.T - np.outer(expected, expected) if pairs else 2 * half[:, 0] - expected**2

    @cached_property
    def _steps(self) -> Floats:
        """What the sweep needs of a person, side by side, so that it costs one visit to memory."""
        return np.column_stack([self.sets.last, self.sets.first, self.hazard, self.mu])


@kernel
def _sweep(
    rows: Ints, values: Floats, owners: Ints, steps: Floats, overlap: Floats, half: Floats, expected: Floats
) -> None:
    """Go back in time, through the steps that each column's total of dose x hazard takes as people join and leave.

    Two steps both last from the earlier of their times to the start. `half` gets each such pair once.
    """
    times, sizes = np.empty((len(rows), 2), np.int32), np.empty(len(rows))
    ends = np.zeros(len(overlap) + 1, np.int64)
    for entry in range(len(rows)):
        i = rows[entry]
        sizes[entry] = values[entry] * steps[i, 2]
        expected[owners[entry]] += values[entry] * steps[i, 3]
        for side in range(2):
            times[entry, side] = steps[i, side]
            if times[entry, side] > 0:
                ends[times[entry, side] + 1] += 1
    for time in range(len(overlap)):
        ends[time + 1] += ends[time]
    columns, changes = np.empty(ends[-1], np.int32), np.empty(ends[-1])
    for entry in range(len(rows)):
        for side in range(2):
            time = times[entry, side]
            if time > 0:
                columns[ends[time]], changes[ends[time]] = owners[entry], sizes[entry] * (1 - 2 * side)
                ends[time] += 1

    total, pairs = np.zeros(len(half)), half.shape[1] > 1
    for time in range(len(overlap) - 1, 0, -1):
        for step in range(ends[time - 1], ends[time]):
            j, weight = columns[step], changes[step] * overlap[time]
            total[j] += changes[step] / 2  # a step's pair with itself counts half
            if pairs:
                for k in range(len(total)):
                    half[j, k] += weight * total[k]
            else:
                half[j, 0] += weight * total[j]
            total[j] += changes[step] / 2
