"""BinomiRare (Sofer 2017), an exact test of how many carriers are cases, and its power."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logit

from hiervar.association.scores import Scores
from hiervar.base.arrays import Floats, Ints, kernel
from hiervar.base.checks import POSITIVE, SIZE, Range, as_probabilities, up_to
from hiervar.base.errors import InputError

TIE = 1e-9
# Probabilities below NEGLIGIBLE are dropped as the convolution goes, which leaves those above TRUSTED accurate.
NEGLIGIBLE = 1e-30
TRUSTED = 1e-17
# Longer lists of carriers are halved, which makes the cost nearly linear in their number.
BLOCK = 2048
_LEVEL = Range(f"at least {TRUSTED:g} and below 1", lambda x: (x >= TRUSTED) & (x < 1))


def binomirare_log_p(scores: Scores) -> tuple[Floats, Floats]:
    """Return each column's log p-value and log mid-p-value."""
    counts = scores.carrier_counts()
    cases, edges = counts["case_carriers"], np.append(0, np.cumsum(counts["carriers"]))
    risks, p = expit(scores.carrier_log_odds()), np.full((len(cases), 2), np.nan)
    _test_short_columns(edges, risks, cases, _workspace(), p)
    log_p = np.log(p)
    for j in np.flatnonzero(np.isnan(p[:, 0])):
        log_p[j] = _long_or_extreme(risks[edges[j] : edges[j + 1]], cases[j])
    return scores.deflated(np.minimum(log_p[:, 0], 0)), scores.deflated(log_p[:, 1])


def minimum_log_p(scores: Scores) -> Floats:
    """Return the log of the smallest p-value that each column could give: all its carriers are cases, or none is."""
    log_p, columns = np.full(len(scores.score), np.nan), np.flatnonzero(scores.countable)
    scores = scores.take(columns)
    eta, owners = scores.carrier_log_odds(), np.arange(len(columns)).repeat(scores.carrier_counts()["carriers"])
    every, none = (np.bincount(owners, log_expit(side * eta), len(columns)) for side in (1, -1))
    tied = np.abs(every - none) <= TIE
    log_p[columns] = scores.deflated(np.minimum(np.minimum(every, none) + math.log(2) * tied, 0))
    return log_p


def outcome_p(mu: Floats, *, mid: bool) -> tuple[int, Floats, Floats]:
    """Return what `poisson_binomial` does, and the p-value of each of those numbers of cases."""
    first, mass = poisson_binomial(mu)
    return first, mass, np.minimum([_no_more_likely(mass, chance)[mid] for chance in mass], 1)


def poisson_binomial(mu: Floats) -> tuple[int, Floats]:
    """Return the smallest number of cases that is not negligible, and the probabilities from that number on."""
    if len(mu) <= BLOCK:
        return _convolve(mu, _workspace())
    first, left = poisson_binomial(mu[: len(mu) // 2])
    second, right = poisson_binomial(mu[len(mu) // 2 :])
    mass = np.convolve(left, right)
    kept = np.flatnonzero(mass >= NEGLIGIBLE)
    return first + second + int(kept[0]), mass[kept[0] : kept[-1] + 1]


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
    _LEVEL.check_one("alpha", alpha)
    POSITIVE.check_one("odds_ratio", odds_ratio)
    mu = as_probabilities(risks, "Risks").ravel()
    if not len(mu) or np.isnan(mu).any():
        raise InputError("Give one risk or more, none of them missing.")
    if carriers is None:
        return _power(mu, odds_ratio, alpha, mid)
    up_to(len(mu)).check_one("carriers", carriers)
    SIZE.check_one("draws", draws)
    rng = np.random.default_rng(seed)
    return sum(_power(rng.choice(mu, carriers, replace=False), odds_ratio, alpha, mid) for _ in range(draws)) / draws


def _power(mu: Floats, odds_ratio: float, alpha: float, mid: bool) -> float:
    first, _, p = outcome_p(mu, mid=mid)
    start, chances = poisson_binomial(odds_ratio * mu / (1 - mu + odds_ratio * mu))
    accepted = np.isin(start + np.arange(len(chances)), first + np.flatnonzero(p > alpha))
    return min(float(chances[~accepted].sum()), 1.0)


def _workspace() -> Floats:
    return np.empty((2, BLOCK + 16))


def _long_or_extreme(mu: Floats, cases: int) -> Floats:
    first, mass = poisson_binomial(mu)
    if 0 <= cases - first < len(mass) and mass[cases - first] > TRUSTED:
        return np.log(_no_more_likely(mass, mass[cases - first]))
    # Tilt the distribution to the observed count, and again to the equally unlikely count on the other side.
    eta, side = logit(mu), 1 if cases > mu.sum() else -1
    counts, log_mass = _tilted_mass(eta, side, count=cases)
    observed = float(log_mass[counts == cases][0])
    mirror_counts, mirror = _tilted_mass(eta, -side, log_chance=observed)
    both = np.concatenate([log_mass[side * (counts - mu.sum()) > 0], mirror[side * (mirror_counts - mu.sum()) < 0]])
    return observed + np.log(_no_more_likely(np.exp(np.minimum(both - observed, 1)), 1.0))


def _tilted_mass(eta: Floats, side: int, *, count: int = -1, log_chance: float = -math.inf) -> tuple[Ints, Floats]:
    """Return counts and their log probabilities on one side of the mean, around a count or a log probability."""
    target = np.clip(count if count >= 0 else len(eta) * (side > 0), 0.5, len(eta) - 0.5)
    untilted, near, far = np.logaddexp(0, eta).sum(), 0.0, side * 100.0
    for _ in range(20):
        tilt = (near + far) / 2
        mu, log_scale = expit(eta + tilt), np.logaddexp(0, eta + tilt).sum() - untilted
        short = side * (target - mu.sum()) > 0 and log_scale - tilt * mu.sum() > log_chance
        near, far = (tilt, far) if short else (near, tilt)
    first, mass = poisson_binomial(mu)
    counts = first + np.arange(len(mass))
    return counts, np.log(mass) + log_scale - tilt * counts


@kernel
def _test_short_columns(edges: Ints, mu: Floats, cases: Ints, work: Floats, p: Floats) -> None:
    for j in range(len(cases)):
        if edges[j + 1] - edges[j] <= BLOCK:
            first, mass = _convolve(mu[edges[j] : edges[j + 1]], work)
            if 0 <= cases[j] - first < len(mass) and mass[cases[j] - first] > TRUSTED:
                p[j, 0], p[j, 1] = _no_more_likely(mass, mass[cases[j] - first])


@kernel
def _convolve(mu: Floats, work: Floats) -> tuple[int, Floats]:
    """Add four carriers at a time. Every term is positive, so small probabilities keep their relative accuracy."""
    work[:, :9], work[0, 4] = 0.0, 1.0  # the probabilities have four zeros on either side
    now, first, size = 0, 0, 1
    for step in range(0, len(mu), 4):
        c0, c1, c2, c3, c4 = 1.0, 0.0, 0.0, 0.0, 0.0
        for n in range(step, min(step + 4, len(mu))):
            p, q = mu[n], 1 - mu[n]
            c0, c1, c2, c3, c4 = c0 * q, c1 * q + c0 * p, c2 * q + c1 * p, c3 * q + c2 * p, c3 * p
        mass, grown, now, size = work[now, first:], work[1 - now, first + 4 :], 1 - now, size + 4
        for d in range(size):
            grown[d] = c0 * mass[d + 4] + c1 * mass[d + 3] + c2 * mass[d + 2] + c3 * mass[d + 1] + c4 * mass[d]
        while work[now, first + 4] < NEGLIGIBLE:
            first, size = first + 1, size - 1
        while work[now, first + size + 3] < NEGLIGIBLE:
            size -= 1
        for d in range(4):
            work[now, first + d] = work[now, first + size + 4 + d] = 0.0
    return first, work[now, first + 4 : first + 4 + size]


@kernel
def _no_more_likely(mass: Floats, observed: float) -> tuple[float, float]:
    """Sum the outcomes that are no more likely than the observed one: in full, and with half of the ties."""
    below = tied = 0.0
    for d in range(len(mass)):
        if mass[d] < observed * (1 - TIE):
            below += mass[d]
        elif mass[d] <= observed * (1 + TIE):
            tied += mass[d]
    return below + tied, below + tied / 2
