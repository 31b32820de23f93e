"""What a QQ plot of discrete p-values looks like when nothing is there (Lee et al. 2016)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, betaincinv

from hiervar.association.variant.binomirare import outcome_p
from hiervar.base.arrays import Floats, Ints
from hiervar.base.checks import FRACTION, SIZE, as_probabilities, up_to


class Envelope(NamedTuple):
    """For each rank of the sorted p-values, smallest first: the null's median, and the ends of a pointwise band."""

    expected: Floats
    lower: Floats
    upper: Floats


def qq_envelope(minimum_p: ArrayLike, *, coverage: float = 0.95, ranks: ArrayLike | None = None) -> Envelope:
    """Return the exact envelope of independent p-values that are uniform, but never below their minimum.

    Parameters
    ----------
    minimum_p : each test's smallest attainable p-value, or 0 if it has none; NaN is left out
    coverage : the probability inside the band, at each rank
    ranks : only these, counted from 1; a plot of many tests needs few of them
    """
    floors = as_probabilities(minimum_p)
    floors = np.sort(floors[~np.isnan(floors)])
    wanted = np.arange(1, len(floors) + 1) if ranks is None else np.atleast_1d(ranks)
    up_to(len(floors), "whole numbers").check("ranks", wanted, missing=False)
    return Envelope(*(_quantile(floors, wanted.astype(np.int64), level) for level in _levels(coverage)))


def simulated_envelope(risks: Iterable[Floats], *, mid: bool, coverage: float, draws: int, seed: int) -> Envelope:
    """Return the envelope of BinomiRare's own outcomes, given each variant's carriers' risks."""
    SIZE.check_one("draws", draws)
    levels = _levels(coverage)
    rng, drawn = np.random.default_rng(seed), []
    for mu in risks:
        _, mass, p = outcome_p(mu, mid=mid)
        drawn.append(rng.choice(p, draws, p=mass))
    return Envelope(*np.quantile(np.sort(np.reshape(drawn, (-1, draws)), axis=0), levels, axis=1))


def _levels(coverage: float) -> tuple[float, float, float]:
    FRACTION.check_one("coverage", coverage)
    return 0.5, (1 - coverage) / 2, (1 + coverage) / 2


def _quantile(floors: Floats, ranks: Ints, level: float) -> Floats:
    """With k floors at or below x, a Binomial(k, x) number of p-values are too. Search for the k that is too few."""
    too_few, enough = ranks - 1, np.full(len(ranks), len(floors) + 1)
    while (enough - too_few > 1).any():
        searching = np.flatnonzero(enough - too_few > 1)
        k = (too_few[searching] + enough[searching]) // 2
        reached = bdtrc(ranks[searching] - 1, k, floors[k - 1]) >= level
        enough[searching[reached]], too_few[searching[~reached]] = k[reached], k[~reached]
    # Those tests reach the level by themselves, unless the next floor comes first.
    by_themselves = np.where(too_few < ranks, 1, betaincinv(ranks, too_few - ranks + 1, level))
    return np.fmin(by_themselves, np.r_[floors, 1][too_few])
