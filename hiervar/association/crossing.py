"""The chance that sorted null p-values cross a boundary, which is the p-value of higher criticism."""

import math

import numpy as np
from scipy.special import bdtrc

from hiervar.arrays import Floats, Ints, kernel
from hiervar.association.tails import SMALLEST_P

# Paths are dropped when they are this much less likely than a crossing at any one rank.
NEGLIGIBLE = 1e-18


def crossing_p(tests: int, ranks: Ints, bounds: Floats, spreads: Floats) -> float:
    """Return the chance that, at some rank, the p-value of that rank is at most its bound.

    Of the p-values under one bound, a beta-binomial number are also under the next. Only positive terms are added, so
    a tiny result keeps its digits.

    Parameters
    ----------
    ranks, bounds : both falling
    spreads : each step's overdispersion; 0 for independent tests
    """
    negligible = max(NEGLIGIBLE * float(bdtrc(ranks - 1, tests, bounds).max()), SMALLEST_P)
    staying = np.minimum(bounds / np.r_[1.0, bounds[:-1]], 1)
    return min(max(_follow_counts(tests, ranks, staying, spreads, negligible), SMALLEST_P), 1.0)


@kernel
def _follow_counts(tests: int, ranks: Ints, staying: Floats, spreads: Floats, negligible: float) -> float:
    mass, crossed, top = np.zeros(tests + 1), 0.0, tests
    mass[tests] = 1.0
    for step in range(len(ranks)):
        stay, spread, log_all_stay = staying[step], spreads[step], 0.0
        # Counts only fall, so going upward moves each one's mass once.
        for count in range(1, top + 1):
            # A negative spread defines a distribution only up to some count; from there on the step is binomial.
            if spread * (count - 1) < -min(stay, 1 - stay):
                spread, log_all_stay = 0.0, (count - 1) * math.log(stay)
            log_all_stay += math.log((stay + spread * (count - 1)) / (1 + spread * (count - 1)))
            chance, mass[count] = mass[count], 0.0
            if chance > negligible:
                _thin(mass, count, math.log(chance) + log_all_stay, stay, spread, negligible)
        crossed += mass[ranks[step] : top + 1].sum()
        top = min(top, ranks[step] - 1)
        while top > 0 and mass[top] <= negligible:
            mass[top], top = 0.0, top - 1
    return crossed


@kernel
def _thin(mass: Floats, count: int, log_term: float, stay: float, spread: float, negligible: float) -> None:
    """Share out one count's mass over the counts below it. `log_term` is the part that does not move."""
    term = math.exp(log_term)
    for left in range(count, 0, -1):
        mass[left] += term
        ratio = left * (1 - stay + spread * (count - left)) / ((count - left + 1) * (stay + spread * (left - 1)))
        # With a spread above `stay` the terms rise again toward 0.
        if term < negligible and ratio < 1 and spread <= stay:
            return
        if log_term < -700:  # still too small for a float
            log_term += math.log(ratio)
            term = math.exp(log_term)
        else:
            term *= ratio
    mass[0] += term
