"""GLOW's optimal weights, its burden, SKAT and Fisher tests under each, and their omnibus (Zhang et al. 2026)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np
from scipy.linalg import lapack

from hiervar.association.sets.gfisher import Moments, gfisher_log_p, matching_corr, null_moments, to_chi2
from hiervar.base.arrays import Floats, Ints
from hiervar.stats.tails import cauchy_log_p

# Each family's degrees of freedom. The burden test sums the Z scores themselves, and has none.
BURDEN = 0
FAMILIES = {"burden": BURDEN, "skat": 1, "fisher": 2}
SCHEMES = ("be", "ape", "be_sparse", "ape_sparse")
NEGATIVE_RULES = ("clip", "keep", "refit")
WORST_CONDITION = 1e10
# A smaller shift of a chi-square's mean is the rounding of its quadrature.
LEAST_SHIFT = 1e-12

OMNIBUS = "omnibus"
MAX_CORR = 0.9
# A column depends on the others if they leave less than this share of its variance.
DEPENDENT = 1e-8

type WeightFunction = Callable[[Floats, Floats, Floats], Floats]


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


@dataclass(frozen=True)
class GlowSet:
    """Columns as GLOW sees them.

    Attributes
    ----------
    z : each column's score, standard normal under the null
    single_log_p : each column's own test
    frequency : of two columns in strong linkage, the one with more of this is dropped
    burden_log_p : gives the test of the sum of the scores, standardised and then weighted
    """

    z: Floats
    single_log_p: Floats
    alternative: Alternative
    frequency: Floats
    burden_log_p: Callable[[Floats], float]


@dataclass(frozen=True)
class GlowTests:
    """Each test's and each combination's log p-value, and each test's weights on the `kept` columns."""

    log_p: dict[str, float]
    weights: dict[str, Floats]
    kept: Ints


def glow_tests(
    columns: GlowSet,
    families: Mapping[str, int] = FAMILIES,
    own_weights: Mapping[str, WeightFunction] = MappingProxyType({}),
) -> GlowTests:
    """Run every family with its optimal weights, equal weights and `own_weights`, and combine the results."""
    given = columns.alternative
    kept = distinct_columns(given.corr, columns.frequency)
    alternative = Alternative(given.b[kept], given.pi[kept], given.corr[np.ix_(kept, kept)])
    shared: dict[str, Floats] = {"equal": np.ones(len(kept))}
    shared |= {name: weigh(alternative.b, alternative.pi, alternative.corr) for name, weigh in own_weights.items()}

    weights, each, combined = dict[str, Floats](), dict[str, float](), dict[str, float]()
    for family, degrees in families.items():
        schemes = family_weights(alternative, degrees) | shared
        own = {f"{family}_{scheme}": scaled(values) for scheme, values in schemes.items()}
        log_p = _family_log_p(columns, kept, alternative.corr, degrees, list(own.values()))
        weights |= own
        each |= zip(own, log_p, strict=True)
        combined[family] = cauchy_log_p(np.array(log_p))
    combined["weighted"] = cauchy_log_p(np.array(list(each.values())))
    combined["single"] = cauchy_log_p(columns.single_log_p[kept])
    combined[OMNIBUS] = cauchy_log_p(np.array([*each.values(), combined["single"]]))
    return GlowTests(each | combined, weights, kept)


def _family_log_p(columns: GlowSet, kept: Ints, corr: Floats, degrees: int, weightings: list[Floats]) -> list[float]:
    if len(kept) == 1:
        return [float(columns.single_log_p[kept[0]])] * len(weightings)
    if degrees == BURDEN:
        return [columns.burden_log_p(np.bincount(kept, weights, len(columns.z))) for weights in weightings]
    chi2, matching = to_chi2(columns.z[kept], degrees), matching_corr(corr, degrees)
    return [gfisher_log_p(chi2, weights, matching, degrees) for weights in weightings]


def distinct_columns(corr: Floats, frequency: Floats) -> Ints:
    """Return the columns left once those in strong linkage, and those that the others determine, are dropped.

    Optimal weights would otherwise be huge and of opposite signs on columns that say the same thing.
    """
    linked = np.abs(corr) > MAX_CORR
    np.fill_diagonal(linked, False)
    partners, keep = linked.sum(axis=1), np.ones(len(corr), bool)
    while partners.max() > 0:
        tied = np.flatnonzero(partners == partners.max())
        dropped = tied[frequency[tied].argmax()]
        partners -= linked[dropped]
        partners[dropped], keep[dropped] = 0, False
    kept = np.flatnonzero(keep)
    _, order, rank, _ = lapack.dpstrf(corr[np.ix_(kept, kept)], tol=DEPENDENT)
    return kept[np.sort(order[:rank] - 1)]
