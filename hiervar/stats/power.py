"""Power, sample size and the smallest detectable odds ratio of a two-sided test of one variant."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from hiervar.base.arrays import Bools, Floats
from hiervar.base.checks import one_of
from hiervar.base.errors import InputError
from hiervar.stats.arguments import checked, for_each

MODELS = ("additive", "dominant", "recessive")

FEW_EXPECTED = 20
MOST_CASES = 2**32
LARGEST_LOG_ODDS_RATIO = 16
_NEGLIGIBLE = 1e-14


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

    If the smaller group expects under 20 copies without an effect, this is the power of Fisher's exact test, summed
    over the counts. Otherwise it is the normal approximation for two proportions.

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
    """Return the number of cases at which `study_power` reaches `power`, or infinity if four billion are too few.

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
        return _first(lambda cases: _power(draws, share, odds_ratio, cases, math.ceil(ratio * cases), alpha) >= power)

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

        # Small steps, because sums over counts grow with the odds ratio.
        enough = next((effect for effect in range(1, LARGEST_LOG_ODDS_RATIO + 1) if excess(effect) >= 0), None)
        return math.inf if enough is None else math.exp(brentq(excess, enough - 1, enough, xtol=1e-10))

    return for_each(solve, *arrays)


def sums_over_counts(frequency: Floats, cases: Floats, controls: Floats, model: str) -> Bools:
    """Say where `study_power` is that of Fisher's exact test."""
    draws, share = exposure(frequency, model)
    return _few(share, draws * cases, draws * controls)


def _design(frequency: ArrayLike, model: str, **others: ArrayLike) -> tuple[int, list[Floats]]:
    """Return the model's draws per person, then the share of draws exposed in controls and the other arguments."""
    frequencies, *rest = checked(frequency=frequency, **others)
    draws, share = exposure(frequencies, model)
    return draws, [share, *rest]


def _few(share: Floats | float, m1: Floats | float, m0: Floats | float) -> Bools:
    return np.minimum(share, 1 - share) * np.minimum(m1, m0) < FEW_EXPECTED


def _check_target(power: float, alpha: float) -> None:
    if not alpha < power < 1:
        raise InputError(f"The power wanted must be above alpha ({alpha:g}) and below 1, but is {power:g}.")


def _first(reached: Callable[[int], bool]) -> float:
    """Return a size that reaches the target while the size below does not."""
    low, high = 0, 1
    while not reached(high):
        if high >= MOST_CASES:
            return math.inf
        low, high = high, 2 * high
    return bisect_left(range(high), True, lo=low + 1, key=reached)


def _power(draws: int, q0: float, odds_ratio: float, cases: float, controls: float, alpha: float) -> float:
    m1, m0 = draws * cases, draws * controls
    q1 = q0 * odds_ratio / (1 - q0 + q0 * odds_ratio)
    if _few(q0, m1, m0):
        return _exact_power(q1, q0, int(m1), int(m0), alpha)
    pooled = (m1 * q1 + m0 * q0) / (m1 + m0)
    critical = -ndtri(alpha / 2) * math.sqrt(pooled * (1 - pooled) * (1 / m1 + 1 / m0))
    spread = math.sqrt(q1 * (1 - q1) / m1 + q0 * (1 - q0) / m0)
    return float(ndtr((q1 - q0 - critical) / spread) + ndtr((q0 - q1 - critical) / spread))


def _exact_power(q1: float, q0: float, m1: int, m0: int, alpha: float) -> float:
    """Take from 1 the chance of the tables in which both of Fisher's tails exceed alpha / 2."""
    from scipy.stats import binom, hypergeom  # slow to import

    fewest, most = np.add(binom.interval(1 - _NEGLIGIBLE, m1, q1), binom.interval(1 - _NEGLIGIBLE, m0, q0))
    totals = np.arange(fewest, most + 1)[:, None]
    # By Bernstein's inequality, the null distribution beyond this reach is negligible beside alpha.
    case_share, depth = m1 / (m1 + m0), 20 - math.log(alpha)
    variance = min(most, m1 + m0 - fewest) * case_share * (1 - case_share)
    reach = math.ceil(math.sqrt(2 * variance * depth) + 2 * depth / 3)
    in_cases = np.round(totals * case_share) + np.arange(-reach, reach + 1)
    null = np.exp(hypergeom.logpmf(in_cases, m1 + m0, m1, totals))  # far quicker than pmf
    accepted = np.minimum(null.cumsum(axis=1), null[:, ::-1].cumsum(axis=1)[:, ::-1]) > alpha / 2
    chances = binom.pmf(in_cases[accepted], m1, q1) * binom.pmf((totals - in_cases)[accepted], m0, q0)
    return max(1 - float(chances.sum()), 0.0)
