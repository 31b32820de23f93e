"""An exact test of the sum of the cases' dosages, for variants that rest on a few people who may not be carriers.

Counting carriers would miss them, and the saddlepoint can halve the p-value of one case with a large dosage. Dosages
are rounded to `STEPS` of the variant's largest. That costs little power, and the test of the rounded ones is exact.
"""

import numpy as np

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import Scores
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
    if not isinstance(scores, ScoreStatistics) or scores.family.name not in _TAILS:
        return log_p
    null, shift = scores.null, scores.shift
    for j in np.flatnonzero(~scores.countable & (np.abs(scores.z) >= NORMAL_WITHIN)).tolist():
        rows, dosage = scores.columns.column(j)
        if (dosage**2).sum() ** 2 >= most_carriers * (dosage**4).sum():
            continue
        steps = np.rint(STEPS * dosage / dosage.max()).astype(np.int64)
        kept = steps > 0
        rows, dosage, steps = rows[kept], dosage[kept], steps[kept]
        means = null.family.mean(null.eta[rows] + shift[j] * dosage)
        p = _TAILS[scores.family.name](steps, means, int(steps @ null.y[rows]))
        log_p[j] = np.log(min(p, 1)) if p > SMALLEST else np.nan
    return scores.deflated(log_p)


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


@kernel
def _poisson_tails(steps: Ints, expected: Floats, observed: int) -> float:
    """The same for events, by Panjer's recursion. It gives 0 if so many are expected that it underflows."""
    pull = np.bincount(steps, steps * expected, STEPS + 1)
    mean = pull.sum()
    distance = abs(observed - mean) - 1e-9
    latest = np.zeros(STEPS + 1)  # the chances of this sum and of those just below it
    latest[0], total, p = np.exp(-expected.sum()), 0, 0.0
    while total < mean + distance or latest.max() > 1e-12 * p:
        p += latest[0] * (abs(total - mean) >= distance)
        total += 1
        latest = np.roll(latest, 1)
        latest[0] = (pull * latest).sum() / total
    return p


_TAILS = {BINARY: _binomial_tails, SURVIVAL: _poisson_tails}
