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

    def over_time(self, starts: Ints, stops: Ints, rows: Ints, values: Floats, *, pairs: bool) -> Floats:
        """Return the covariance, over the events, of the columns' means among those at risk, times the events.

        Column j is ``starts[j]:stops[j]`` of `rows` and `values`. Unless `pairs`, only the diagonal is found.
        """
        half = np.zeros((len(starts), len(starts) if pairs else 1))
        expected = np.zeros(len(starts))
        _sweep(starts, stops, rows, values, self._steps, self.overlap, half, expected)
        expected /= np.sqrt(self.sets.events.sum())
        return half + half.T - np.outer(expected, expected) if pairs else 2 * half[:, 0] - expected**2

    @cached_property
    def _steps(self) -> Floats:
        """What the sweep needs of a person, side by side, so that it costs one visit to memory."""
        return np.column_stack([self.sets.last, self.sets.first, self.hazard, self.mu])


@kernel
def _sweep(
    starts: Ints,
    stops: Ints,
    rows: Ints,
    values: Floats,
    steps: Floats,
    overlap: Floats,
    half: Floats,
    expected: Floats,
) -> None:
    """Go back in time, through the steps that each column's total of dose x hazard takes as people join and leave.

    Two steps both last from the earlier of their times to the start. `half` gets each such pair once.
    """
    room, count = 2 * (stops - starts).sum(), 0
    # The steps of each time are chained, counting from 1, which sorts them at no cost.
    latest, earlier = np.zeros(len(overlap), np.int64), np.empty(room, np.int64)
    columns, changes = np.empty(room, np.int32), np.empty(room)
    total, pairs = np.zeros(len(half)), half.shape[1] > 1
    for last in range(len(starts)):
        for entry in range(starts[last], stops[last]):
            i = rows[entry]
            expected[last] += values[entry] * steps[i, 3]
            for side in range(2):
                time = int(steps[i, side])
                if time > 0:
                    columns[count], changes[count] = last, values[entry] * steps[i, 2] * (1 - 2 * side)
                    earlier[count], latest[time] = latest[time], count + 1
                    count += 1
        # Columns that are not paired go a few at a time, so that their steps stay in the processor's cache.
        if last + 1 < len(starts) and (pairs or count < 4 * len(overlap)):
            continue
        for time in range(len(overlap) - 1, 0, -1):
            step, latest[time] = latest[time], 0
            while step > 0:
                j, change = columns[step - 1], changes[step - 1]
                total[j] += change / 2  # a step's pair with itself counts half
                for k in range(half.shape[1]):
                    half[j, k] += change * overlap[time] * total[k if pairs else j]
                total[j] += change / 2
                step = earlier[step - 1]
        count = 0
