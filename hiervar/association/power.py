"""The power of BinomiRare."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Floats
from hiervar.association.binomirare import TRUSTED, outcome_p, poisson_binomial
from hiervar.association.multiple import as_probabilities, check_level
from hiervar.errors import InputError


def binomirare_power(
    risks: ArrayLike,
    odds_ratio: float,
    *,
    alpha: float = 0.05,
    mid: bool = False,
    carriers: int | None = None,
    draws: int = 500,
    seed: int = 1,
) -> float:
    """Return the chance that BinomiRare rejects. It is exact if the carriers are known.

    Parameters
    ----------
    risks : each carrier's probability of being a case without the variant; with `carriers`, everyone's (``null.mu``)
    odds_ratio : the variant's effect
    alpha : the level of the test, at least 1e-17
    mid : use the mid-p-value
    carriers, draws, seed : average over `draws` random sets of this many people
    """
    check_level(alpha)
    if alpha < TRUSTED:
        raise InputError(f"Power is computed for levels down to {TRUSTED:g}, but alpha is {alpha:g}.")
    if not (isinstance(odds_ratio, Real) and 0 < odds_ratio < math.inf):
        raise InputError(f"odds_ratio must be a finite number above 0, but is {odds_ratio!r}.")
    mu = as_probabilities(risks, "Risks").ravel()
    if not len(mu) or np.isnan(mu).any():
        raise InputError("Give one risk or more, none of them missing.")
    if carriers is None:
        return _power(mu, odds_ratio, alpha, mid)
    if not (isinstance(carriers, Integral) and 1 <= carriers <= len(mu) and draws >= 1):
        raise InputError(f"carriers must be from 1 to {len(mu)} and draws 1 or more, but are {carriers} and {draws}.")
    rng = np.random.default_rng(seed)
    return sum(_power(rng.choice(mu, carriers, replace=False), odds_ratio, alpha, mid) for _ in range(draws)) / draws


def _power(mu: Floats, odds_ratio: float, alpha: float, mid: bool) -> float:
    first, _, p = outcome_p(mu, mid=mid)
    start, chances = poisson_binomial(odds_ratio * mu / (1 - mu + odds_ratio * mu))
    accepted = np.isin(start + np.arange(len(chances)), first + np.flatnonzero(p > alpha))
    return min(float(chances[~accepted].sum()), 1.0)
