"""The saddlepoint tails of a weighted sum of Bernoulli or Poisson outcomes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from hiervar.base.arrays import Floats, inner_kernel, kernel
from hiervar.null.family import POISSON
from hiervar.stats.simd import decay


class Terms(NamedTuple):
    """The sum of g (y - mu), over so many `people` of each kind, and a normal term of variance `rest`."""

    likelihood: int  # the family's `kernel_code`
    g: Floats
    mu: Floats
    people: Floats
    rest: float


def both_tails(terms: Terms, score: float, variance: float) -> tuple[float, float]:
    """Return log p, and the mean cube of the two tails' tilts, weighted by their probabilities."""
    facing = terms.g if score > 0 else -terms.g
    deviate, tilt = _upper_tail(terms.likelihood, facing, *terms[2:], abs(score), variance)
    if not math.isfinite(deviate):
        return math.nan, math.nan
    mirror_deviate, mirror_tilt = _upper_tail(terms.likelihood, -facing, *terms[2:], abs(score), variance)
    observed, mirror = log_ndtr(-deviate), log_ndtr(-mirror_deviate)
    if math.isnan(mirror):
        return math.nan, math.nan
    log_p = float(np.logaddexp(observed, mirror))
    return min(log_p, 0.0), math.exp(observed - log_p) * tilt**3 + math.exp(mirror - log_p) * mirror_tilt**3


@kernel
def _upper_tail(
    likelihood: int, g: Floats, mu: Floats, people: Floats, rest: float, x: float, variance: float
) -> tuple[float, float]:
    """Return the normal deviate with the same upper tail as x > 0, and the saddlepoint.

    The deviate is infinite if x is not inside the sum's support, and NaN if the search fails.
    """
    if rest == 0 and x >= _largest_sum(likelihood, g, mu, people) * (1 - 1e-9):
        return math.inf, 0.0
    t, low, high = x / variance, 0.0, math.inf
    size = float(g.max()) if likelihood == POISSON and len(g) else 0.0
    if size > 0:
        t = math.log1p(t * size) / size  # which is exact for one carrier
    for _ in range(300):
        slope, curvature = _derivatives(likelihood, g, mu, people, t)
        slope, curvature = slope + rest * t, curvature + rest
        step = (x - slope) / curvature
        if abs(step) < 1e-9 * t or high - low < 1e-9 * t:
            break
        low, high = (t, high) if slope < x else (low, t)
        # The slope is nearly a step function for a rare variant, so Newton's method needs its bracket.
        # From far above, it would also creep down an exponential.
        ceiling = high if high < math.inf else 20 * t
        t = t + step if low < t + step < ceiling and slope < 10 * x else (low + ceiling) / 2
    else:
        return math.nan, 0.0
    w = math.sqrt(2 * (t * x - rest * t * t / 2 - _cumulant(likelihood, g, mu, people, t)))
    return w + math.log(t * math.sqrt(curvature) / w) / w, t


@inner_kernel
def _largest_sum(likelihood: int, g: Floats, mu: Floats, people: Floats) -> float:
    largest = 0.0
    for i in range(len(g)):
        if likelihood == POISSON and g[i] > 0:
            return math.inf
        largest += people[i] * g[i] * ((g[i] > 0) - mu[i])
    return largest


@inner_kernel
def _derivatives(likelihood: int, g: Floats, mu: Floats, people: Floats, t: float) -> tuple[float, float]:
    """Return the first two derivatives of `_cumulant`."""
    slope = curvature = 0.0
    if likelihood == POISSON:
        for i in range(len(g)):
            term, growth = people[i] * g[i] * mu[i], math.exp(t * g[i])
            slope += term * (growth - 1)
            curvature += term * g[i] * growth
        return slope, curvature
    for i in range(len(g)):
        # `gains` is the chance of the outcome that the tilt favours. Only negative exponents occur.
        size, gains = abs(g[i]), mu[i] if g[i] > 0 else 1 - mu[i]
        lost = decay(min(t * size, 600.0))
        scale = 1 / (gains + (1 - gains) * lost)
        term = people[i] * size * gains * (1 - gains) * scale
        slope += term * (1 - lost)
        curvature += term * size * lost * scale
    return slope, curvature


@inner_kernel
def _cumulant(likelihood: int, g: Floats, mu: Floats, people: Floats, t: float) -> float:
    """Return the cumulant generating function, without the normal term."""
    total = 0.0
    for i in range(len(g)):
        if likelihood == POISSON:
            total += people[i] * mu[i] * (math.expm1(t * g[i]) - t * g[i])
        else:
            size, gains = abs(g[i]), mu[i] if g[i] > 0 else 1 - mu[i]
            total += people[i] * (t * size * (1 - gains) + math.log(gains + (1 - gains) * math.exp(-t * size)))
    return total
