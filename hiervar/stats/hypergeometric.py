"""Two-by-two tables given their margins: `a` exposed among `m1` in one group, and `b` among `m0` in the other.

The sums here visit only the tables that matter, so they stay exact and quick for counts in the millions.
"""

import math

import numpy as np

from hiervar.base.arrays import Floats, inner_kernel, kernel

_NEGLIGIBLE = 1e-13  # a term's share of the sum so far
_TIE = 1e-9  # so that rounding does not lift a p-value above the level that it equals


@inner_kernel
def _log_ways(a: float, b: float, m1: float, m0: float) -> float:
    """Return the log of a table's probability, but for a term that depends on the margins alone."""
    return -(math.lgamma(a + 1) + math.lgamma(m1 - a + 1) + math.lgamma(b + 1) + math.lgamma(m0 - b + 1))


@inner_kernel
def _log_probability(a: float, b: float, m1: float, m0: float) -> float:
    margins = math.lgamma(m1 + 1) + math.lgamma(m0 + 1) + math.lgamma(a + b + 1) + math.lgamma(m1 + m0 - a - b + 1)
    return _log_ways(a, b, m1, m0) + margins - math.lgamma(m1 + m0 + 1)


@inner_kernel
def _tail_over_probability(a: float, b: float, m1: float, m0: float) -> float:
    """Return the probability of `a` or more over that of `a`, which must be above its mean."""
    total, term = 1.0, 1.0
    while term > _NEGLIGIBLE * total:
        term *= (m1 - a) * b / ((a + 1) * (m0 - b + 1))
        total += term
        a, b = a + 1, b - 1
    return total


@inner_kernel
def _critical_count(b: float, m1: float, m0: float, level: float) -> float:
    """Return the least `a` whose upper tail is within a level below one half, or m1 + 1 if there is none."""
    too_few, enough = np.floor(b * m1 / m0), m1 + 1  # up to the mean, the tail is at least one half
    while enough - too_few > 1:
        a = np.floor((too_few + enough) / 2)
        log_tail = _log_probability(a, b, m1, m0) + math.log(_tail_over_probability(a, b, m1, m0))
        if log_tail <= math.log(level) + _TIE:
            enough = a
        else:
            too_few = a
    return enough


@kernel
def critical_counts(b: float, m1: float, m0: float, level: float, counts: Floats) -> None:
    """Fill `counts` with the least `a` at which Fisher's one-sided p-value is within `level`, for b, b + 1 and so on.

    It is m1 + 1 where there is none. The counts never fall as `b` rises, so one walk along the edge of the rejection
    region finds them all, and each step changes the tail by a single term.
    """
    for k in range(len(counts)):
        counts[k] = m1 + 1
    a = _critical_count(b, m1, m0, level)
    if a > m1:
        return
    # Both are multiples of the level, so they do not underflow however small it is.
    probability = math.exp(_log_probability(a, b, m1, m0) - math.log(level))
    tail = probability * _tail_over_probability(a, b, m1, m0)
    k = 0
    while k < len(counts) and a <= m1 and b < m0:
        unexposed = m1 + m0 - a - b
        if tail <= 1 + _TIE:
            counts[k] = a
            tail += probability * a * (m0 - b) / ((b + 1) * unexposed)
            probability *= (m0 - b) * (a + b + 1) / ((b + 1) * unexposed)
            b, k = b + 1, k + 1
        else:
            tail -= probability * (m0 - b) / unexposed
            probability *= (m1 - a) * (a + b + 1) / ((a + 1) * unexposed)
            a += 1


@inner_kernel
def _typical_count(exposed: float, m1: float, m0: float, effect: float) -> float:
    """Return the `a` whose table has these margins and the log odds ratio `effect`, which must not be positive."""
    ratio = math.exp(effect)
    linear = m0 - exposed + ratio * (m1 + exposed)
    root = math.sqrt(max(linear**2 + 4 * (1 - ratio) * ratio * m1 * exposed, 0.0))
    # Of the quadratic formula's two forms, this takes the one that subtracts nothing.
    return 2 * ratio * m1 * exposed / (linear + root) if linear > 0 else (root - linear) / (2 * (1 - ratio))


@inner_kernel
def _log_normaliser(a: float, b: float, m1: float, m0: float, effect: float) -> float:
    """Return the log of the sum of ways(x) exp(effect (x - a)), over the counts x that these margins allow."""
    if effect > 0:
        a, b, m1, m0, effect = b, a, m0, m1, -effect
    exposed = a + b
    fewest, most = max(0.0, exposed - m0), min(exposed, m1)
    centre = min(max(np.floor(_typical_count(exposed, m1, m0, effect) + 0.5), fewest), most)
    precision = 1 / (centre + 1) + 1 / (m1 - centre + 1) + 1 / (exposed - centre + 1) + 1 / (m0 - exposed + centre + 1)
    # The terms form a smooth bell, which three of them to every two standard deviations sum to eight digits or more.
    stride = max(np.floor(1 / math.sqrt(precision) / 1.6), 1.0)
    at_centre = _log_ways(centre, exposed - centre, m1, m0)
    total = 1.0
    for step in (-stride, stride):
        x, term = centre + step, 1.0
        while fewest <= x <= most and term > _NEGLIGIBLE * total:
            term = math.exp(_log_ways(x, exposed - x, m1, m0) - at_centre + effect * (x - centre))
            total += term
            x += step
    return at_centre + effect * (centre - a) + math.log(stride * total)


@kernel
def conditional_log_ratios(a: float, b: float, m1: float, m0: float, effects: Floats, log_ratios: Floats) -> None:
    """Fill `log_ratios` with the table's log likelihood at each log odds ratio, less that at 0."""
    at_null = _log_normaliser(a, b, m1, m0, 0.0)
    for k in range(len(effects)):
        log_ratios[k] = at_null - _log_normaliser(a, b, m1, m0, effects[k])
