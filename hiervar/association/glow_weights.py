"""GLOW's optimal weights (Zhang et al. 2026): the inverse covariance of a statistic's terms times their mean shift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from hiervar.arrays import Floats
from hiervar.association.gfisher import Moments, null_moments

# Each family's degrees of freedom. The burden test sums the Z scores themselves, and has none.
BURDEN = 0
FAMILIES = {"burden": BURDEN, "skat": 1, "fisher": 2}
SCHEMES = ("be", "ape", "be_sparse", "ape_sparse")
NEGATIVE_RULES = ("clip", "keep", "refit")
WORST_CONDITION = 1e10
# A smaller shift of a chi-square's mean is the rounding of its quadrature.
LEAST_SHIFT = 1e-12


@dataclass(frozen=True)
class Alternative:
    """Z ~ N(corr @ theta, corr), where each theta is `b` with probability `pi` and otherwise 0."""

    b: Floats
    pi: Floats
    corr: Floats

    @property
    def mean(self) -> Floats:
        return self.b * self.pi

    @property
    def variance(self) -> Floats:
        return self.b**2 * self.pi * (1 - self.pi)

    @cached_property
    def as_normal(self) -> tuple[Floats, Floats, Floats]:
        """The means, standard deviations and correlations of Z."""
        covariance = self.corr + (self.corr * self.variance) @ self.corr
        sd = np.sqrt(covariance.diagonal())
        return self.corr @ self.mean, sd, covariance / sd / sd[:, None]


def schemes_of(degrees: int) -> tuple[str, ...]:
    """Return a family's schemes. The burden test's moments are exact, so it needs no sparse approximation."""
    return SCHEMES[:2] if degrees == BURDEN else SCHEMES


def family_weights(alternative: Alternative, degrees: int, negative: str = "clip") -> dict[str, Floats]:
    """Return each scheme's weights, on no particular scale. All of a scheme's weights may be 0."""
    if degrees == BURDEN:
        return _burden_weights(alternative, negative)
    corr = alternative.corr
    null, (centre, sd, normal_corr) = null_moments(degrees), alternative.as_normal
    normal = Moments.of(degrees, centre, sd)
    sparse = Moments.of(degrees, alternative.b, np.ones(len(corr))).mixed(alternative.pi, null)
    weights, null_covariance = [], null.covariance(corr)
    for moments, own_corr in ((normal, normal_corr), (sparse, corr)):
        shift = moments.mean - null.mean
        shift[shift < LEAST_SHIFT] = 0
        weights += [_best_weights(sigma, shift, negative) for sigma in (null_covariance, moments.covariance(own_corr))]
    return dict(zip(SCHEMES, weights, strict=True))


def scaled(weights: Floats) -> Floats:
    """Return weights of mean size 1, and equal ones if all are 0."""
    return weights / np.abs(weights).mean() if weights.any() else np.ones(len(weights))


def _burden_weights(alternative: Alternative, negative: str) -> dict[str, Floats]:
    # The shift is corr @ mean, and the covariance corr @ factor. Cancelling corr is exact even where it is singular.
    corr, mean, identity = alternative.corr, alternative.mean, np.eye(len(alternative.corr))
    factors = {"be": identity, "ape": identity + alternative.variance[:, None] * corr}
    if negative == "refit":
        return {scheme: _best_weights(corr @ factor, corr @ mean, negative) for scheme, factor in factors.items()}
    weights = {"be": mean, "ape": np.linalg.solve(factors["ape"], mean)}
    return {scheme: values.clip(0) if negative == "clip" else values for scheme, values in weights.items()}


def _best_weights(covariance: Floats, shift: Floats, negative: str) -> Floats:
    # Variances can differ by many orders of magnitude, which alone does not make the system hard.
    sd = np.sqrt(covariance.diagonal())
    root, shift = _cholesky(covariance / sd / sd[:, None]), shift / sd
    if negative == "refit":
        from scipy.optimize import nnls  # slow to import

        return nnls(root, lapack.dtrtrs(root, shift, trans=1)[0])[0] / sd
    weights = lapack.dpotrs(root, shift)[0] / sd
    return weights.clip(0) if negative == "clip" else weights


def _cholesky(matrix: Floats) -> Floats:
    """Return the upper factor of the matrix or, if that is nearly singular, of the nearest one that is not."""
    root, failed = lapack.dpotrf(matrix)
    if not failed and lapack.dpocon(root, np.abs(matrix).sum(axis=0).max())[0] > 1 / WORST_CONDITION:
        return root
    values, vectors = np.linalg.eigh(matrix)
    return np.linalg.cholesky((vectors * values.clip(values[-1] / WORST_CONDITION)) @ vectors.T).T
