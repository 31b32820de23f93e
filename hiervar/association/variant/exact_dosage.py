"""An exact test of the sum of the cases' dosages, for variants that rest on a few people who may not be carriers.

Counting carriers would miss them, and the saddlepoint can halve the p-value of one case with a large dosage. Dosages
are rounded to `STEPS` of the variant's largest. That costs little power, and the test of the rounded ones is exact.
A survival trait counts the events of the likeliest carriers instead.
"""

import numpy as np

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores
from hiervar.association.variant.poisson import likeliest_carriers_log_p
from hiervar.association.variant.saddlepoint import NORMAL_WITHIN
from hiervar.base.arrays import Floats, Ints, kernel
from hiervar.core.result_columns import BINARY, SURVIVAL

EXACT_DOSAGE = "exact_dosage"
STEPS = 16
SMALLEST = 1e-280  # below this the convolution underflows


def exact_dosage_log_p(scores: Scores, most_carriers: int) -> Floats:
    """Return the log p-values of the columns that need this test, and NaN for the others.

    Those are not `countable`, lie beyond the range of the normal approximation, and vary as would fewer than
    `most_carriers` people with equal dosages.
    """
    log_p = np.full(len(scores.score), np.nan)
    if not isinstance(scores, ScoreStatistics) or scores.family.name not in _TESTS:
        return log_p
    for j in np.flatnonzero(~scores.countable & (np.abs(scores.z) >= NORMAL_WITHIN)).tolist():
        if effective_carriers(scores.columns.column(j)[1]) < most_carriers:
            log_p[j] = _TESTS[scores.family.name](scores.take(np.array([j])))
    return log_p


def effective_carriers(dosage: Floats) -> float:
    """Return the number of people with equal dosages whose score would have as heavy tails."""
    return float((dosage**2).sum() ** 2 / (dosage**4).sum())


def _summed_dosage_log_p(one: ScoreStatistics) -> float:
    null, (rows, dosage) = one.null, one.columns.column(0)
    steps = np.rint(STEPS * dosage / dosage.max()).astype(np.int64)
    kept = steps > 0
    rows, dosage, steps = rows[kept], dosage[kept], steps[kept]
    risk = null.family.mean(null.eta[rows] + one.shift[0] * dosage)
    p = _binomial_tails(steps, risk, int(steps @ null.y[rows]))
    return float(one.deflated(np.log([min(p, 1)]))[0]) if p > SMALLEST else np.nan


@kernel
def _binomial_tails(steps: Ints, risk: Floats, observed: int) -> float:
    """Return the chance that the cases' steps add up to at least as far from their mean as those observed."""
    mean = (steps * risk).sum()
    distance = abs(observed - mean) - 1e-9
    top = max(int(np.ceil(mean + distance)), 1)
    # Sums never fall, so those that reach `top` need not be told apart.
    mass, grown, beyond = np.zeros(top), np.empty(top), 0.0
    mass[0] = 1.0
    for i in range(len(steps)):
        step = min(steps[i], top)
        beyond += risk[i] * mass[top - step :].sum()
        for total in range(step):
            grown[total] = mass[total] * (1 - risk[i])
        for total in range(top - step):
            grown[total + step] = mass[total + step] * (1 - risk[i]) + mass[total] * risk[i]
        mass, grown = grown, mass
    return float(beyond + mass[: max(int(np.floor(mean - distance)) + 1, 0)].sum())


_TESTS = {BINARY: _summed_dosage_log_p, SURVIVAL: likeliest_carriers_log_p}
