"""Weighted sums of Z scores turned into chi-squares (Zhang and Wu 2023), such as SKAT and Fisher's combination."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import chdtri

from hiervar.base.arrays import Floats
from hiervar.stats.chi2_mixture import mixture_log_p
from hiervar.stats.tails import chi2_log_p, p_from_log

SERIES_TERMS = 8
# Normal expectations are integrated this many standard deviations to each side.
REACH = 9.0


def to_chi2(z: Floats, degrees: int) -> Floats:
    """Return the chi-squares that have the same p-values as the two-sided `z`."""
    if degrees == 1:
        return z**2
    log_p = chi2_log_p(z**2)
    return -2 * log_p if degrees == 2 else chdtri(degrees, p_from_log(log_p))


@dataclass(frozen=True)
class Moments:
    """What is known of `to_chi2` of each of several normal variables.

    Attributes
    ----------
    mean, square : its first two moments about zero
    hermite : terms x variables; its coefficients on the orthonormal Hermite polynomials, from the first degree up
    """

    mean: Floats
    square: Floats
    hermite: Floats

    @classmethod
    def of(cls, degrees: int, centre: Floats, sd: Floats) -> Self:
        # The transform has a kink at 0, so each side of it gets its own quadrature.
        kink = np.clip(-centre / sd, -REACH, REACH)[:, None]
        nodes, weights = _unit_quadrature()
        u = np.hstack([kink + (edge - kink) * nodes for edge in (-REACH, REACH)])
        mass = np.hstack([np.abs(edge - kink) * weights for edge in (-REACH, REACH)])
        values = to_chi2(centre[:, None] + sd[:, None] * u, degrees)
        weighted = values * mass * np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi)
        hermite, previous, polynomial = np.empty((SERIES_TERMS, len(u))), np.ones_like(u), u
        for k in range(1, SERIES_TERMS + 1):
            hermite[k - 1] = (weighted * polynomial).sum(axis=1)
            previous, polynomial = polynomial, (u * polynomial - np.sqrt(k) * previous) / np.sqrt(k + 1)
        return cls(weighted.sum(axis=1), (weighted * values).sum(axis=1), hermite)

    def mixed(self, chance: Floats, other: "Moments") -> Self:
        """Return the moments of variables that have these moments with this chance, and otherwise the other."""
        pairs = ((self.mean, other.mean), (self.square, other.square), (self.hermite, other.hermite))
        return type(self)(*(chance * own + (1 - chance) * rest for own, rest in pairs))

    def covariance(self, corr: Floats) -> Floats:
        """Return the covariance matrix by Mehler's series, given the normal variables' correlations."""
        covariance = np.zeros_like(corr)
        for coefficients in self.hermite[::-1]:
            covariance += np.outer(coefficients, coefficients)
            covariance *= corr
        np.fill_diagonal(covariance, self.square - self.mean**2)
        return covariance


@cache
def null_moments(degrees: int) -> Moments:
    """Return the moments for a standard normal variable. They broadcast to any number of variables."""
    return Moments.of(degrees, np.zeros(1), np.ones(1))


@cache
def _unit_quadrature() -> tuple[Floats, Floats]:
    nodes, weights = leggauss(64)
    return (nodes + 1) / 2, weights / 2


def matching_corr(corr: Floats, degrees: int) -> Floats:
    """Return the correlations of normal variables whose squares are correlated as the chi-squares are."""
    if degrees == 1:
        return corr
    covariance = null_moments(degrees).covariance(corr)
    return np.sign(corr) * np.sqrt(covariance.clip(0) / covariance[0, 0])


def gfisher_log_p(chi2: Floats, weights: Floats, matching: Floats, degrees: int) -> float:
    """Return the log p-value of ``weights @ chi2``, given `matching_corr`. No weight is negative.

    The sum is taken as `degrees` independent copies of a quadratic form. That is exact for one degree of freedom and
    for independent scores, and otherwise has the right mean and variance.
    """
    used = np.flatnonzero(weights)
    root = np.sqrt(weights[used])
    spectrum = np.linalg.eigvalsh(root[:, None] * matching[np.ix_(used, used)] * root)
    # Strong linkage can leave negative eigenvalues. The statistic keeps its standard score when they are dropped.
    kept = spectrum.clip(0)
    excess = (weights @ chi2 - degrees * spectrum.sum()) * np.linalg.norm(kept) / np.linalg.norm(spectrum)
    return mixture_log_p(float(degrees * kept.sum() + excess), kept.repeat(degrees))
