"""Burden, SKAT, SKAT-O and ACAT-V, and their robust forms for binary traits (Zhao et al. 2020)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiervar.arrays import Bools, Floats, Ints
from hiervar.association.binomirare import binomirare_log_p
from hiervar.association.mixture import mixture_log_p
from hiervar.association.resampling import resampling_log_mid_p
from hiervar.association.saddlepoint import NORMAL_WITHIN, dosage_log_p, spa_log_p
from hiervar.association.skato import skato_log_p
from hiervar.association.statistics import EXPLAINED, Scores
from hiervar.association.tails import cauchy_log_p, chi2_from_log_p, chi2_log_p

MAX_MISSING_SHARE = 0.15
# With fewer minor alleles than this, the robust tests enumerate a variant's outcomes.
ENUMERATE_BELOW = 10
# ACAT-V tests variants with at most this many minor alleles together.
SCARCE_MAC = 10


def beta_weights(maf: Floats) -> Floats:
    """Return the Beta(1, 25) density, the customary weights that favour the rarest variants."""
    return 25 * (1 - maf) ** 24


@dataclass(frozen=True)
class Weighting:
    """How much each column of a set counts.

    Attributes
    ----------
    score : multiplies the column's score
    cauchy : the weight of its p-value in ACAT-V
    scarce : true if ACAT-V gives it no p-value of its own
    """

    score: Floats
    cauchy: Floats
    scarce: Bools

    @classmethod
    def of(cls, scores: Scores, weights: Floats | None = None) -> Self:
        maf = scores.maf
        weights = beta_weights(maf) if weights is None else weights
        return cls(weights, weights**2 * maf * (1 - maf), np.round(scores.total) <= SCARCE_MAC)

    def take(self, columns: Ints) -> Self:
        return type(self)(self.score[columns], self.cauchy[columns], self.scarce[columns])


@dataclass(frozen=True)
class VariantSet:
    """Testable columns, with all that the set tests share.

    Attributes
    ----------
    single_log_p : each column's own test
    stretch : in the robust tests, the factor on each score's standard deviation that reproduces `single_log_p`
    exact : if false, shortcuts may move a p-value by a fraction of a percent
    """

    scores: Scores
    covariance: Floats
    weighting: Weighting
    single_log_p: Floats
    stretch: Floats
    robust: bool
    exact: bool

    @classmethod
    def of(cls, scores: Scores, weighting: Weighting, *, robust: bool, exact: bool) -> Self:
        log_p, stretch = scores.log_p() if scores.null.binary else scores.t_test_log_p(), np.ones(len(scores.score))
        if robust:
            for j in np.flatnonzero(np.abs(scores.z) > NORMAL_WITHIN):
                log_p[j] = _robust_single_log_p(scores.take(np.array([j])), exact)
                stretch[j] = math.sqrt(scores.score[j] ** 2 / _calibrated_chi2(log_p[j]) / scores.variance[j])
        return cls(scores, scores.covariance(), weighting, log_p, stretch, robust, exact)

    def take(self, columns: Ints) -> Self:
        return replace(
            self,
            scores=self.scores.take(columns),
            covariance=self.covariance[columns[:, None], columns],
            weighting=self.weighting.take(columns),
            single_log_p=self.single_log_p[columns],
            stretch=self.stretch[columns],
        )

    @cached_property
    def weighted(self) -> tuple[Floats, Floats]:
        """The weighted scores and their covariance. The robust covariance depends on the trait; do not reuse it."""
        scale = self.weighting.score * self.stretch
        covariance = scale[:, None] * self.covariance * scale
        if self.robust and _has_burden(covariance):
            covariance *= max(1, self._calibrated_burden_variance() / covariance.sum())
        return self.weighting.score * self.scores.score, covariance

    def _calibrated_burden_variance(self) -> float:
        """Return the variance under which the normal tail of the burden score is its saddlepoint tail."""
        weights, scores = self.weighting.score, self.scores
        score, variance = float(weights @ scores.score), float(weights @ self.covariance @ weights)
        if score**2 < NORMAL_WITHIN**2 * variance or variance <= EXPLAINED * (weights**2 @ scores.variance):
            return variance
        dosage = scores.columns.weighted_sum(weights)
        log_p = dosage_log_p(scores.null, *dosage, weights @ scores.projection, score, variance, exact=self.exact)
        if math.isnan(log_p):
            log_p = binomirare_log_p(scores.null, scores.columns.pool())[0][0]
        return score**2 / _calibrated_chi2(log_p)


def _robust_single_log_p(one: Scores, exact: bool) -> float:
    log_p = math.nan
    if one.total[0] < ENUMERATE_BELOW:
        log_p = resampling_log_mid_p(one.null, *one.columns.column(0))
    if math.isnan(log_p):
        log_p = spa_log_p(one, exact=exact)[0]
    return binomirare_log_p(one.null, one.columns)[0][0] if math.isnan(log_p) else log_p


def _calibrated_chi2(log_p: float) -> float:
    # A p-value of 1 would call for an infinite variance.
    return max(float(chi2_from_log_p(log_p)), 1e-4)


def _has_burden(covariance: Floats) -> bool:
    """Tell whether the covariates leave any variance in the sum of the scores."""
    return bool(covariance.sum() > EXPLAINED * covariance.trace())


def burden(variants: VariantSet) -> float:
    """Return the log p-value of the sum of the weighted scores."""
    score, covariance = variants.weighted
    return float(chi2_log_p(float(score.sum() ** 2 / covariance.sum()))) if _has_burden(covariance) else math.nan


def skat(variants: VariantSet) -> float:
    """Return the log p-value of the sum of the squared weighted scores."""
    score, covariance = variants.weighted
    return mixture_log_p(float(score @ score), np.linalg.eigvalsh(covariance))


def skato(variants: VariantSet) -> float:
    """Return the log p-value of the best blend of burden and SKAT."""
    return skato_log_p(*variants.weighted, exact=variants.exact)


def acatv(variants: VariantSet) -> float:
    """Return the log Cauchy combination of each variant's test, with one burden test for the scarce variants."""
    scarce, weights = variants.weighting.scarce, variants.weighting.cauchy
    log_p, shares = variants.single_log_p[~scarce], weights[~scarce]
    if scarce.any():
        log_p = np.append(log_p, burden(variants if scarce.all() else variants.take(np.flatnonzero(scarce))))
        shares = np.append(shares, weights[scarce].mean())
    return cauchy_log_p(log_p, shares)


# Each test here can be named in the screen's options, and gets a column `p_<name>`.
SET_TESTS: dict[str, Callable[[VariantSet], float]] = {"burden": burden, "skat": skat, "skato": skato, "acatv": acatv}
