"""A log-concave likelihood ratio, integrated against one component of a prior."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from hiervar.base.arrays import Floats

type LogRatios = Callable[[Floats, Floats], None]  # given effects, it fills its second argument
type Height = Callable[[Floats], Floats]

_DROP = 22  # the integrand is negligible this far below its peak, in logs
_SEARCH = np.linspace(0, 1, 13)
_NODE_COUNTS = (26, 34, 64, 128, 256, 512)
_AGREEMENT = 1e-7
_legendre = cache(leggauss)


def log_integral(log_ratios: LogRatios, mean: float, sd: float, risk_only: float) -> float:
    """Return the log of the ratio's mean under Normal(mean, sd) or, if `risk_only`, under that normal's upper half.

    The nodes are Gauss-Legendre's, over the span of the posterior. Gauss-Hermite's would assume a bell, but a cut
    prior gives part of one, as does a wide prior with carriers in one group alone.
    """

    def height(z: Floats) -> Floats:
        values = np.empty(len(z))
        log_ratios(mean + sd * z, values)
        return values - z**2 / 2

    if sd == 0:
        return float(height(np.zeros(1))[0])
    low, high = _posterior_span(height, 0.0 if risk_only else -math.inf)
    half_width, area = (high - low) / 2, math.inf
    for count in _NODE_COUNTS:
        nodes, weights = _legendre(count)
        rougher, area = area, np.logaddexp.reduce(height(low + half_width * (nodes + 1)) + np.log(weights))
        if abs(area - rougher) < _AGREEMENT:
            break
    prior_mass = 0.5 if risk_only else 1.0
    return float(area) + math.log(half_width / math.sqrt(2 * math.pi) / prior_mass)


def _posterior_span(height: Height, floor: float) -> tuple[float, float]:
    """Return limits above `floor`, in the prior's SDs, that hold the posterior with little to spare."""
    steps = len(_SEARCH) - 1

    def search(low: float, high: float) -> tuple[Floats, int, int]:
        z = low + (high - low) * _SEARCH
        heights = height(z)
        (notable,) = (heights >= heights.max() - _DROP).nonzero()
        return z, notable[0], notable[-1]

    z, first, last = search(max(-9.0, floor), 9.0)
    while last == steps or (first == 0 and z[0] > floor):  # the data pull the posterior into the prior's tail
        z, first, last = search(2 * z[0], 2 * z[-1])
    while True:
        low, high = z[max(first - 1, 0)], z[min(last + 1, steps)]
        if last - first >= steps // 2:
            return low, high
        z, first, last = search(low, high)
