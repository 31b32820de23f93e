"""An exact test of the number of events among carriers, against what the null model expects in their time at risk.

With one carrier, p is the chance of an event by the time at which theirs came.
"""

import math

import numpy as np

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores
from hiervar.association.variant.binomirare import TIE
from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel


def poisson_log_p(scores: Scores) -> Floats:
    """Return each column's log p-value: the chance of a number of events that is no more likely than its own."""
    counts = scores.carrier_counts()
    owners = np.arange(len(scores.score)).repeat(counts["carriers"])
    expected = np.bincount(owners, np.exp(scores.carrier_log_odds()), len(scores.score))
    return scores.deflated(two_sided_log_p(counts["case_carriers"], expected))


def likeliest_carriers_log_p(one: ScoreStatistics) -> float:
    """Test one column of uncertain dosages, by the group of its largest ones that correlates best with it.

    A sum of dosages has no exact test, since each person's time at risk ends with their event. A count has.
    """
    rows, dosage = one.columns.column(0)
    ranked = np.sort(dosage)[::-1]
    kept = dosage >= ranked[np.argmax(ranked.cumsum() ** 2 / np.arange(1, len(ranked) + 1))]
    events = one.null.y[rows[kept]].sum(keepdims=True)
    expected = np.exp(one.null.eta[rows[kept]] + one.shift[0] * dosage[kept]).sum(keepdims=True)
    return float(one.deflated(two_sided_log_p(events, expected))[0])


def two_sided_log_p(events: Ints, expected: Floats) -> Floats:
    log_p = np.zeros(len(events))
    _sum_tails(events.astype(np.int64), expected.astype(float), log_p)
    return log_p


@kernel
def _sum_tails(events: Ints, expected: Floats, log_p: Floats) -> None:
    for j in range(len(events)):
        mean = expected[j]
        if mean > 0:
            observed, side = _log_mass(events[j], mean), 1 if events[j] > mean else -1
            mirror = events[j] - side
            while mirror >= 0 and _log_mass(mirror, mean) > observed + TIE:
                mirror -= side
            total = _tail(events[j], side, mean, observed) + _tail(mirror, -side, mean, observed)
            log_p[j] = min(observed + math.log(total), 0.0)


@inner_kernel
def _log_mass(count: int, mean: float) -> float:
    return count * math.log(mean) - mean - math.lgamma(count + 1)


@inner_kernel
def _tail(count: int, side: int, mean: float, log_unit: float) -> float:
    """Return the chance of this count or one further to this side, divided by exp(`log_unit`)."""
    if count < 0:
        return 0.0
    total, term = 0.0, math.exp(_log_mass(count, mean) - log_unit)
    while term > 1e-17 * total:
        total += term
        term *= mean / (count + 1) if side > 0 else count / mean
        count += side
    return total
