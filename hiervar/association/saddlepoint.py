"""The saddlepoint approximation (SPA) to a binary trait's score test (Dey et al. 2017)."""

import math

import numpy as np
from scipy.special import log_ndtr

from hiervar.arrays import Floats, Ints, kernel
from hiervar.association.null import NullModel
from hiervar.association.statistics import Scores

# Nearer the mean than this many standard deviations, the normal approximation stands.
NORMAL_WITHIN = 2.0
# The fast form is kept when its estimated relative error is below this.
FAST_FORM_ERROR = 1e-3
# In a smaller sample that estimate is unreliable, and the full form is cheap.
FAST_FORM_PEOPLE = 1000


def spa_log_p(scores: Scores, *, exact: bool) -> Floats:
    """Return each column's log p-value, or NaN where its score lies at the edge of what is possible."""
    log_p = scores.log_p()
    for j in np.flatnonzero(np.abs(scores.z) >= NORMAL_WITHIN).tolist():
        moments = (scores.projection[j], scores.score[j], scores.variance[j])
        log_p[j] = dosage_log_p(scores.null, *scores.columns.column(j), *moments, exact=exact)
    return log_p


def dosage_log_p(
    null: NullModel, rows: Ints, values: Floats, projection: Floats, score: float, variance: float, *, exact: bool
) -> float:
    """Return the SPA log p-value of one sparse dosage, given its `Scores` entries.

    Unless `exact`, people with dosage zero are first taken to add a normal term, which costs nothing per person.
    Everyone is visited only if that term's neglected skewness could matter.
    """
    if not exact and len(null.y) >= FAST_FORM_PEOPLE:
        adjusted = values - null.basis[rows] @ projection
        rest = max(float(variance - null.weights[rows] @ adjusted**2), 0.0)
        third_cumulant = rest * math.sqrt(rest / (null.mean_weight * len(null.y)))
        log_p, tilt_cubed = _both_tails(adjusted, null.mu[rows], rest, score, variance)
        if third_cumulant * tilt_cubed / 6 < FAST_FORM_ERROR:
            return log_p
    adjusted = null.basis @ -projection
    adjusted[rows] += values
    return _both_tails(adjusted, null.mu, 0.0, score, variance)[0]


def _both_tails(adjusted: Floats, mu: Floats, rest: float, score: float, variance: float) -> tuple[float, float]:
    """Return log p, and the mean cube of the two tails' tilts, weighted by their probabilities."""
    facing = adjusted if score > 0 else -adjusted
    deviate, tilt = _upper_tail(facing, mu, rest, abs(score), variance)
    if not math.isfinite(deviate):
        return math.nan, math.nan
    mirror_deviate, mirror_tilt = _upper_tail(-facing, mu, rest, abs(score), variance)
    observed, mirror = log_ndtr(-deviate), log_ndtr(-mirror_deviate)
    if math.isnan(mirror):
        return math.nan, math.nan
    log_p = float(np.logaddexp(observed, mirror))
    return min(log_p, 0.0), math.exp(observed - log_p) * tilt**3 + math.exp(mirror - log_p) * mirror_tilt**3


@kernel
def _upper_tail(g: Floats, mu: Floats, rest: float, x: float, variance: float) -> tuple[float, float]:
    """Return the normal deviate with the same upper tail as x > 0, and the saddlepoint.

    The variable is the sum of g (y - mu) and a normal term of variance `rest`. The deviate is infinite if x is not
    inside its support, and NaN if the search fails.
    """
    if rest == 0:
        largest = 0.0
        for i in range(len(g)):
            largest += g[i] * ((g[i] > 0) - mu[i])
        if x >= largest * (1 - 1e-9):
            return math.inf, 0.0
    t, low, high = x / variance, 0.0, math.inf
    for _ in range(300):
        slope, curvature = rest * t, rest
        for i in range(len(g)):
            # `gains` is the chance of the outcome that the tilt favours. Only negative exponents occur.
            size, gains = abs(g[i]), mu[i] if g[i] > 0 else 1 - mu[i]
            decay = math.exp(-t * size)
            scale = 1 / (gains + (1 - gains) * decay)
            term = size * gains * (1 - gains) * scale
            slope += term * (1 - decay)
            curvature += term * size * decay * scale
        step = (x - slope) / curvature
        if abs(step) < 1e-9 * t or high - low < 1e-9 * t:
            break
        low, high = (t, high) if slope < x else (low, t)
        # The slope is nearly a step function for a rare variant, so Newton's method needs its bracket.
        ceiling = high if high < math.inf else 20 * t
        t = t + step if low < t + step < ceiling else (low + ceiling) / 2
    else:
        return math.nan, 0.0
    rate = t * x - rest * t * t / 2
    for i in range(len(g)):
        size, gains = abs(g[i]), mu[i] if g[i] > 0 else 1 - mu[i]
        rate -= t * size * (1 - gains) + math.log(gains + (1 - gains) * math.exp(-t * size))
    w = math.sqrt(2 * rate)
    return w + math.log(t * math.sqrt(curvature) / w) / w, t
