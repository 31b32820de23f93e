"""The set tests, and their robust forms for binary traits (Zhao et al. 2020) and survival ones."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hiervar.association.method import Method
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.scores import EXPLAINED, Scores
from hiervar.association.sets.adaptive import NULL_SCORES, adaptive_log_p
from hiervar.association.sets.glow import OMNIBUS, Alternative, GlowSet, glow_tests
from hiervar.association.sets.skat_kernels import Kernel, kernel_columns, kernel_spectrum
from hiervar.association.sets.skato import skato_log_p
from hiervar.association.sets.weights import Weighting
from hiervar.association.sparse_columns import check_side
from hiervar.association.variant.binomirare import binomirare_log_p
from hiervar.association.variant.exact_dosage import effective_carriers
from hiervar.association.variant.poisson import likeliest_carriers_log_p, poisson_log_p
from hiervar.association.variant.saddlepoint import NORMAL_WITHIN, burden_spa_log_p, resampling_log_mid_p, spa_log_p
from hiervar.association.variant.table import SPA_FROM_CARRIERS
from hiervar.base.arrays import Floats, Ints
from hiervar.core.result_columns import SURVIVAL
from hiervar.stats.chi2_mixture import mixture_log_p
from hiervar.stats.tails import cauchy_log_p, chi2_from_log_p, chi2_log_p

# With fewer minor alleles than this, the robust tests enumerate a variant's outcomes.
ENUMERATE_BELOW = 10
# The saddlepoint test of survival needs more effective carriers if many small dosages help to make up their number.
UNCERTAIN_BELOW = 30


@dataclass(frozen=True)
class VariantSet:
    """Testable columns, with all that the set tests share.

    Attributes
    ----------
    single_log_p : each column's own test
    stretch : in the robust tests, the factor on each score's standard deviation that reproduces `single_log_p`
    exact : if false, shortcuts may move a p-value by a fraction of a percent
    seed : for the tests that draw random numbers
    kernel : for the kernel test
    annotated : for STAAR, the same variants once for each annotation, whose relevance is in their weighting
    strict : hold the level however few the cases are, and not match the SKAT package
    """

    scores: Scores
    covariance: Floats
    weighting: Weighting
    single_log_p: Floats
    stretch: Floats
    robust: bool
    exact: bool
    seed: tuple[int, ...] = (1,)
    kernel: Kernel = "linear"
    annotated: tuple["VariantSet", ...] = ()
    strict: bool = False

    @classmethod
    def of(cls, scores: Scores, weighting: Weighting, *, robust: bool, exact: bool) -> Self:
        log_p = scores.plain_log_p()
        stretch = np.ones(len(log_p))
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
        if self.shrinks:
            weights = self.weighting.score
            return weights * self.scores.score / self.stretch, weights[:, None] * self.covariance * weights
        scale = self.weighting.score * self.stretch
        covariance = scale[:, None] * self.covariance * scale
        if self.robust and _has_burden(covariance):
            covariance *= max(1, self._calibrated_burden_variance(self.weighting.score) / covariance.sum())
        return self.weighting.score * self.scores.score, covariance

    @property
    def shrinks(self) -> bool:
        """Whether each score is shrunk to its calibrated size, in place of stretching its variance.

        A stretched column outweighs the rest, so that its set has nearly its own p-value and pays nothing for the other
        columns. That is the SKAT package's way, and with few cases it rejects up to four times too often.
        """
        return self.robust and (self.strict or self.scores.family.name == SURVIVAL)

    @cached_property
    def burden_moments(self) -> tuple[float, float]:
        """Return the sum of the weighted scores, and its variance."""
        score, covariance = self.weighted
        if not _has_burden(covariance):
            return math.nan, math.nan
        if not self.shrinks:
            return float(score.sum()), float(covariance.sum())
        weights = self.weighting.score
        return float(weights @ self.scores.score), self._calibrated_burden_variance(weights)

    def for_glow(self) -> GlowSet:
        """Return the standardised columns. A robust set's Z scores and burden tests are the calibrated ones."""
        check_side(len(self.covariance), "variants")
        assert self.weighting.prior is not None
        (effect, importance), sd = self.weighting.prior.T, np.sqrt(self.scores.variance)
        corr = self.covariance / sd / sd[:, None]
        np.fill_diagonal(corr, 1)

        def burden_log_p(standard_weights: Floats) -> float:
            weights = standard_weights / sd
            variance = self._calibrated_burden_variance(weights) if self.robust else weights @ self.covariance @ weights
            return float(chi2_log_p(float((weights @ self.scores.score) ** 2 / variance)))

        alternative = Alternative(effect * sd, importance, corr)
        return GlowSet(self.scores.z / self.stretch, self.single_log_p, alternative, self.scores.total, burden_log_p)

    def _calibrated_burden_variance(self, weights: Floats) -> float:
        """Return the variance under which the normal tail of the burden score is its saddlepoint tail."""
        scores = self.scores
        score, variance = float(weights @ scores.score), float(weights @ self.covariance @ weights)
        if score**2 < NORMAL_WITHIN**2 * variance or variance <= EXPLAINED * (weights**2 @ scores.variance):
            return variance
        log_p = math.nan
        if not (self.shrinks and _rests_on_few(scores, weights, ENUMERATE_BELOW)):
            log_p = burden_spa_log_p(scores, weights, score, variance, exact=self.exact)
        if math.isnan(log_p):
            log_p = _counted_log_p(scores.pooled(np.empty(0, int), [np.flatnonzero(weights)]))
        return score**2 / _calibrated_chi2(log_p)


def _robust_single_log_p(one: Scores, exact: bool) -> float:
    log_p = math.nan
    if one.family.name == SURVIVAL and _rests_on_few(one, np.ones(1), SPA_FROM_CARRIERS):
        return _counted_log_p(one)
    if one.total[0] < ENUMERATE_BELOW:
        log_p = resampling_log_mid_p(one)
    if math.isnan(log_p):
        log_p = spa_log_p(one, exact=exact)[0]
    return _counted_log_p(one) if math.isnan(log_p) else log_p


def _rests_on_few(scores: Scores, weights: Floats, alleles: int) -> bool:
    """Tell whether the columns have fewer alleles than this, or their weighted sum rests on a few uncertain dosages."""
    if scores.total.sum() < alleles:
        return True
    if scores.countable.all() or not isinstance(scores, ScoreStatistics):
        return False
    return effective_carriers(scores.columns.weighted_sum(weights)[1]) < max(alleles, UNCERTAIN_BELOW)


def _counted_log_p(one: Scores) -> float:
    """The exact test, which serves even for a score at the edge of what is possible."""
    if one.countable[0]:
        return float((poisson_log_p(one) if one.family.name == SURVIVAL else binomirare_log_p(one)[0])[0])
    if one.family.name == SURVIVAL and isinstance(one, ScoreStatistics) and not np.isnan(one.variance[0]):
        return likeliest_carriers_log_p(one)
    return float(one.log_p()[0])


def _calibrated_chi2(log_p: float) -> float:
    # A p-value of 1 would call for an infinite variance.
    return max(float(chi2_from_log_p(log_p)), 1e-4)


def _has_burden(covariance: Floats) -> bool:
    """Tell whether the covariates leave any variance in the sum of the scores."""
    return bool(covariance.sum() > EXPLAINED * covariance.trace())


def burden(variants: VariantSet) -> float:
    """Return the log p-value of the sum of the weighted scores."""
    score, variance = variants.burden_moments
    return float(chi2_log_p(float(score**2 / variance)))


def skat(variants: VariantSet) -> float:
    """Return the log p-value of the sum of the squared weighted scores."""
    score, covariance = variants.weighted
    return mixture_log_p(float(score @ score), np.linalg.eigvalsh(covariance))


def skato(variants: VariantSet) -> float:
    """Return the log p-value of the best blend of burden and SKAT."""
    score, covariance = variants.weighted
    if not variants.shrinks:
        return skato_log_p(score, covariance, exact=variants.exact)
    # Only large scores are shrunk, and most of those are positive, so the sum needs a calibration of its own.
    total, variance = variants.burden_moments
    burden_score = total * math.sqrt(max(float(covariance.sum()), 0.0) / variance)
    return skato_log_p(score, covariance, exact=variants.exact, burden_score=burden_score)


def acatv(variants: VariantSet) -> float:
    """Return the log Cauchy combination of each variant's test, with one burden test for the scarce variants."""
    scarce, weights = variants.weighting.scarce, variants.weighting.cauchy
    log_p, shares = variants.single_log_p[~scarce], weights[~scarce]
    if scarce.any():
        log_p = np.append(log_p, burden(variants if scarce.all() else variants.take(np.flatnonzero(scarce))))
        shares = np.append(shares, weights[scarce].mean())
    return cauchy_log_p(log_p, shares)


def staar(variants: VariantSet) -> float:
    """Return the log p-value of STAAR's omnibus (Li et al. 2020): ACAT-O, plain and under each annotation.

    An annotation multiplies a variant's weight by ``1 - 10 ** (-score / 10)`` for a PHRED score, by its mid-rank as a
    share of the study's variants for any other, and by 0.5 if it is missing. SKAT takes that factor's square root.
    """
    check_side(len(variants.covariance), "variants")
    log_p = []
    for view in (variants, *variants.annotated):
        for weighting in (view.weighting, view.weighting.flat()):
            summed, squared = (replace(view, weighting=weighting.annotated(power)) for power in (1, 0.5))
            log_p += [burden(summed), skat(squared), acatv(summed)]
    return cauchy_log_p(np.array(log_p))


def acato(variants: VariantSet) -> float:
    """Return the log Cauchy combination of burden, SKAT and ACAT-V, each with the set's weights and with equal ones."""
    return staar(replace(variants, annotated=()))


def adaptive(variants: VariantSet) -> float:
    """Return the log p-value of the burden test that lets each variant's score choose its sign."""
    check_side(len(variants.covariance), "variants")
    assert isinstance(variants.scores, ScoreStatistics)
    return adaptive_log_p(variants.scores, variants.covariance, variants.weighting.score, variants.seed)


def kernel_skat(variants: VariantSet) -> float:
    """Return the log p-value of SKAT with the set's kernel. The robust form calibrates the kernel's own columns."""
    assert isinstance(variants.scores, ScoreStatistics)
    columns, between = kernel_columns(variants.kernel, variants.scores.columns, variants.weighting.score)
    scores = variants.scores.like(columns)
    kept = np.flatnonzero(~np.isnan(scores.variance))
    if not len(kept):
        return math.nan
    scores, between = scores.take(kept), between[kept] if between.ndim == 1 else between[kept[:, None], kept]
    weighting = Weighting.of(scores, np.sqrt(between) if between.ndim == 1 else np.ones(len(kept)))
    features = VariantSet.of(scores, weighting, robust=variants.robust, exact=variants.exact)
    if between.ndim == 1:
        return skat(features)
    score, covariance = features.weighted
    spectrum = kernel_spectrum(between, covariance)
    return mixture_log_p(float(score @ between @ score), spectrum) if spectrum[-1] > 0 else math.nan


def glow(variants: VariantSet) -> float:
    """Return the log p-value of GLOW's omnibus, whose weights follow from each column's effect size and importance."""
    return glow_tests(variants.for_glow()).log_p[OMNIBUS]


# Each test here can be named in the screen's options, and gets a column `p_<name>`.
SET_TESTS: dict[str, Method[VariantSet, float]] = {
    "burden": Method("The burden test", burden),
    "skat": Method("SKAT", skat),
    "skato": Method("SKAT-O", skato),
    "acatv": Method("ACAT-V", acatv),
    "acato": Method("ACAT-O", acato),
    "staar": Method("STAAR", staar),
    "adaptive": Method("The adaptive burden test", adaptive, NULL_SCORES, needs_people=True),
    "kernel": Method("The kernel test", kernel_skat, needs_people=True),
    "glow": Method("GLOW", glow),
}
