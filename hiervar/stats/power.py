"""Power, sample size and the smallest detectable odds ratio of Fisher's exact test of one variant."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from hiervar.base.arrays import Floats
from hiervar.base.checks import one_of
from hiervar.base.errors import InputError
from hiervar.stats.arguments import checked, for_each
from hiervar.stats.hypergeometric import critical_counts

MODELS = ("additive", "dominant", "recessive")

MOST_PEOPLE = 10**10  # in a group; the sums grow with its square root
LARGEST_LOG_ODDS_RATIO = 16
_SIZES_RECHECKED = 64


def exposure(frequency: Floats, model: str) -> tuple[int, Floats]:
    """Return n and u such that a person's coded genotype is Binomial(n, u)."""
    model = one_of(model, MODELS, "model")
    if model == "additive":
        return 2, frequency
    return 1, frequency * (2 - frequency) if model == "dominant" else frequency**2


def genotype_variance(frequency: Floats, model: str) -> Floats:
    """Return the variance of the coded genotype."""
    draws, share = exposure(frequency, model)
    return draws * share * (1 - share)


def study_power(
    odds_ratio: ArrayLike,
    frequency: ArrayLike,
    cases: ArrayLike,
    controls: ArrayLike,
    *,
    alpha: ArrayLike = 0.05,
    model: str = "additive",
) -> Floats:
    """Return the chance that a case-control comparison of one variant reaches p <= alpha.

    The test is Fisher's exact test, with twice the smaller tail as its p-value. It compares alleles if the model is
    additive, and otherwise people. The chance is summed over the counts at every frequency and sample size.

    Parameters
    ----------
    odds_ratio : per allele if additive, and otherwise of the genotypes at risk against the rest
    frequency : of the allele, in controls
    cases, controls : numbers of people
    alpha : the two-sided level
    model : "additive", "dominant" or "recessive"
    """
    draws, arrays = _design(frequency, model, odds_ratio=odds_ratio, cases=cases, controls=controls, alpha=alpha)
    return for_each(partial(_power, draws), *arrays)


def sample_size(
    odds_ratio: ArrayLike,
    frequency: ArrayLike,
    *,
    power: ArrayLike = 0.8,
    alpha: ArrayLike = 0.05,
    controls_per_case: ArrayLike = 1.0,
    model: str = "additive",
) -> Floats:
    """Return the number of cases at which `study_power` reaches `power`, or infinity if billions are too few.

    One case fewer falls short. Counts are whole, so in a small or very unbalanced study power can also dip with more.

    Parameters
    ----------
    odds_ratio, frequency, alpha, model : as in `study_power`
    power : the power wanted, above `alpha` and below 1
    controls_per_case : the controls are this many times the cases, rounded up
    """
    draws, arrays = _design(
        frequency, model, odds_ratio=odds_ratio, controls_per_case=controls_per_case, alpha=alpha, power=power
    )

    def solve(share: float, odds_ratio: float, ratio: float, alpha: float, power: float) -> float:
        _check_target(power, alpha)

        def reached(cases: int) -> bool:
            return _power(draws, share, odds_ratio, cases, math.ceil(ratio * cases), alpha) >= power

        return _first(reached, most=MOST_PEOPLE / max(ratio, 1))

    return for_each(solve, *arrays)


def detectable_odds_ratio(
    frequency: ArrayLike,
    cases: ArrayLike,
    controls: ArrayLike,
    *,
    power: ArrayLike = 0.8,
    alpha: ArrayLike = 0.05,
    model: str = "additive",
) -> Floats:
    """Return the smallest odds ratio above 1 at which `study_power` reaches `power`, or infinity if none does.

    Parameters
    ----------
    frequency, cases, controls, alpha, model : as in `study_power`
    power : the power wanted, above `alpha` and below 1
    """
    draws, arrays = _design(frequency, model, cases=cases, controls=controls, alpha=alpha, power=power)

    def solve(share: float, cases: float, controls: float, alpha: float, power: float) -> float:
        _check_target(power, alpha)

        def excess(effect: float) -> float:
            return _power(draws, share, math.exp(effect), cases, controls, alpha) - power

        if excess(LARGEST_LOG_ODDS_RATIO) < 0:
            return math.inf
        return math.exp(brentq(excess, 0, LARGEST_LOG_ODDS_RATIO, xtol=1e-10))

    return for_each(solve, *arrays)


def _design(frequency: ArrayLike, model: str, **others: ArrayLike) -> tuple[int, list[Floats]]:
    """Return the model's draws per person, then the share of draws exposed in controls and the other arguments."""
    frequencies, *rest = checked(frequency=frequency, **others)
    draws, share = exposure(frequencies, model)
    return draws, [share, *rest]


def _check_target(power: float, alpha: float) -> None:
    if not alpha < power < 1:
        raise InputError(f"The power wanted must be above alpha ({alpha:g}) and below 1, but is {power:g}.")


def _first(reached: Callable[[int], bool], most: float) -> float:
    """Return the first size found to reach the target. The size below it does not."""
    enough = 1
    while enough <= most and not reached(enough):
        enough *= 2
    if enough > most:
        return math.inf
    enough = bisect_left(range(enough), True, lo=enough // 2 + 1, key=reached)
    # Power rises in a sawtooth, so bisection may have passed over an earlier tooth that reaches the target.
    step = math.ceil(enough / 4 / _SIZES_RECHECKED)
    earlier = range(enough, 3 * enough // 4, -step)
    enough = next(size for size in reversed(earlier) if reached(size))
    return bisect_left(range(enough), True, lo=enough - step + 1, key=reached)


def _power(draws: int, q0: float, odds_ratio: float, cases: float, controls: float, alpha: float) -> float:
    """For each count in the larger group, add the chance that the smaller group's is significantly high or low."""
    if max(cases, controls) > MOST_PEOPLE:
        raise InputError(f"A group can have at most {MOST_PEOPLE:,} people, but one has {max(cases, controls):,.0f}.")
    odds = q0 / max(1 - q0, 1e-16)  # a dominant model's share can round to 1
    (m1, odds1), (m0, odds0) = sorted([(float(draws * cases), odds * odds_ratio), (float(draws * controls), odds)])
    a, a_chances = _likely_counts(m1, odds1, alpha)
    b, b_chances = _likely_counts(m0, odds0, alpha)
    high, high_unexposed = np.empty(len(b)), np.empty(len(b))
    critical_counts(b[0], m1, m0, alpha / 2, high)
    critical_counts(m0 - b[-1], m1, m0, alpha / 2, high_unexposed)
    low = m1 - high_unexposed[::-1]
    at_least = np.interp(high, a, a_chances[::-1].cumsum()[::-1], right=0)
    at_most = np.interp(low, a, a_chances.cumsum(), left=0)
    return min(float(b_chances @ (at_least + at_most)), 1.0)


def _likely_counts(draws: float, odds: float, alpha: float) -> tuple[Floats, Floats]:
    """Return a binomial's values and their chances, without tails that are negligible beside alpha."""
    odds = min(max(odds, 1e-100), 1e100)  # so that nothing overflows
    mean = draws * odds / (1 + odds)
    depth = 25 - math.log(alpha)
    reach = math.sqrt(2 * depth * mean / (1 + odds)) + 2 * depth / 3  # by Bernstein's inequality
    counts = np.arange(max(math.floor(mean - reach), 0), min(mean + reach, draws) + 0.5)
    # Ratios of neighbours keep their digits in the largest studies, where log factorials do not.
    log_chances = np.zeros(len(counts))
    log_chances[1:] = np.log(odds * (draws - counts[:-1]) / counts[1:]).cumsum()
    chances = np.exp(log_chances - log_chances.max())
    return counts, chances / chances.sum()
