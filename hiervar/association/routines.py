"""The tests on plain arrays, without the screen's shortcuts.

`genotypes` is people x variants, in the order of the null model's people: an array, sparse array or DataFrame of calls
or dosages from 0 to 2 and NaN, or `Genotypes`. Alleles are flipped to the minor one and missing calls get the variant's
mean. Tests that count carriers take those with a dosage above 0.5. What cannot be tested gives NaN. A p-value is never
0; with ``log=True`` its natural log is returned, which is not floored.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.association.method import Method
from hiervar.association.pooled_studies import Studies
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sets import standard
from hiervar.association.sets.criticism import Criticism, variant_criticism
from hiervar.association.sets.skat_kernels import Kernel, check_kernel
from hiervar.association.sets.weights import Weighting, phred_relevance
from hiervar.association.variant.binomirare import binomirare_log_p, minimum_log_p
from hiervar.association.variant.firth import firth_fits
from hiervar.association.variant.qq_envelope import Envelope, simulated_envelope
from hiervar.association.variant.saddlepoint import resampling_tests, spa_log_p
from hiervar.association.variant.table import VARIANT_TESTS, variant_table
from hiervar.base.arrays import Bools, Floats
from hiervar.base.checks import as_probabilities
from hiervar.base.errors import InputError
from hiervar.core.genotypes import MAX_MISSING_SHARE, Genotypes
from hiervar.core.matrices import as_matrix, matrix_genotypes
from hiervar.core.result_columns import QUANTITATIVE
from hiervar.null.family import NullModel
from hiervar.stats.chi2_mixture import mixture_log_p
from hiervar.stats.tails import CAUCHY_CAP, SMALLEST_P, cauchy_log_p, p_from_log

_T_TEST = Method("The t-test", ScoreStatistics.plain_log_p, [QUANTITATIVE])


def score_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's score test. With few carriers and an unbalanced binary trait it is far too liberal."""
    return _p(_scores(null.mixed or null, genotypes).log_p(), log)


def t_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's least-squares test, for a quantitative trait."""
    _T_TEST.require(null)
    return _p(_T_TEST.run(_scores(null, genotypes)), log)


def spa_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's score test by the full saddlepoint approximation (Dey et al. 2017).

    A score at the very edge of what is possible has no saddlepoint and gives NaN; use `binomirare_test` there.
    """
    VARIANT_TESTS["spa"].require(null)
    return _p(spa_log_p(_scores(null, genotypes), exact=True), log)


def binomirare_test(null: NullModel, genotypes: Any, *, mid: bool = False, log: bool = False) -> Floats:
    """Return each variant's exact test of how many carriers are cases (Sofer 2017).

    Parameters
    ----------
    mid : count only half of the observed outcome. This has more power, but can exceed its level.
    """
    VARIANT_TESTS["binomirare"].require(null)
    scores = _scores(null.mixed or null, genotypes)
    return _p(np.where(np.isnan(scores.variance), np.nan, binomirare_log_p(scores)[mid]), log)


def resampling_test(null: NullModel, genotypes: Any, *, fallback: bool = False, log: bool = False) -> Floats:
    """Return each variant's mid-p-value by efficient resampling (Lee et al. 2016).

    Parameters
    ----------
    fallback : above 16 carriers give SPA, or BinomiRare's mid-p where there is no saddlepoint, instead of NaN
    """
    VARIANT_TESTS["er"].require(null)
    log_p, methods = resampling_tests(_scores(null, genotypes), exact=True)
    return _p(np.where(fallback | (methods == "enumerated"), log_p, np.nan), log)


def firth_test(null: NullModel, genotypes: Any, *, log: bool = False) -> pd.DataFrame:
    """Fit each variant with the covariates by Firth's penalised logistic regression (Heinze and Schemper 2002).

    Returns
    -------
    A row per variant: `beta` per minor allele, its `se`, the penalised likelihood-ratio `p`, and `by_penalty`, which
    is true if the carriers are all cases or all controls, so that only the penalty keeps `beta` finite.
    """
    VARIANT_TESTS["firth"].require(null)
    beta, se, log_p, by_penalty = firth_fits(_scores(null, genotypes), exact=True)
    return pd.DataFrame({"beta": beta, "se": se, "p": _p(log_p, log), "by_penalty": by_penalty})


def burden_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the weighted sum of the variants, leaving out those with 15% or more of calls missing.

    Parameters
    ----------
    weights : one per variant, not negative; by default the Beta(1, 25) density at its minor allele frequency
    robust : calibrate for an unbalanced binary trait (Zhao et al. 2020), as the screen does
    """
    return _set_test(standard.burden, null, genotypes, weights, robust, log)


def skat_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by SKAT with a linear kernel (Wu et al. 2011). The arguments are those of `burden_test`."""
    return _set_test(standard.skat, null, genotypes, weights, robust, log)


def skato_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by SKAT-O (Lee et al. 2012). The arguments are those of `burden_test`."""
    return _set_test(standard.skato, null, genotypes, weights, robust, log)


def acatv_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by ACAT-V (Liu et al. 2019). The arguments are those of `burden_test`."""
    return _set_test(standard.acatv, null, genotypes, weights, robust, log)


def acato_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Combine burden, SKAT and ACAT-V, with `weights` and with equal ones. The arguments are those of `burden_test`."""
    return _set_test(standard.acato, null, genotypes, weights, robust, log)


def staar_test(
    null: NullModel,
    genotypes: Any,
    annotations: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    robust: bool = False,
    log: bool = False,
) -> float:
    """Test the variants by STAAR's annotation-weighted omnibus (Li et al. 2020).

    Parameters
    ----------
    annotations : variants x annotations, on the PHRED scale

    The other parameters are those of `burden_test`.
    """
    calls, phred = as_genotypes(genotypes), np.asarray(annotations, dtype=float)
    phred = phred[:, None] if phred.ndim == 1 else phred
    if phred.ndim != 2 or len(phred) != len(calls.mac) or not (phred >= 0).all():
        raise InputError(
            f"annotations must hold a row of PHRED scores, none missing or negative, for each of {len(calls.mac)} "
            f"variants. These have the shape {phred.shape} and the lowest value {phred.min(initial=np.inf):g}."
        )
    return _set_test(standard.staar, null, calls, weights, robust, log, phred_relevance(phred.T))


def kernel_test(
    null: NullModel,
    genotypes: Any,
    kernel: Kernel,
    *,
    weights: ArrayLike | None = None,
    robust: bool = False,
    log: bool = False,
) -> float:
    """Test the variants by SKAT with any kernel (Wu et al. 2011), without a people x people matrix.

    Parameters
    ----------
    kernel : "linear", "ibs", "ibs_weighted", "quadratic", "gaussian", or a function that takes two matrices of genotype
        rows and returns the kernel between each row of the first and each row of the second
    weights : as for `burden_test`. Only "ibs_weighted" uses their size, but 0 always leaves a variant out.
    robust : calibrate approximately for an unbalanced binary trait
    """
    check_kernel(kernel)
    return _set_test(
        lambda found: standard.kernel_skat(replace(found, kernel=kernel)), null, genotypes, weights, robust, log
    )


def adaptive_burden_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, seed: int = 1, log: bool = False
) -> float:
    """Test the weighted sum in which variants that look protective count with the opposite sign (Han and Pan 2010).

    Parameters
    ----------
    weights : as for `burden_test`
    seed : for the simulation that gives the p-value, which is good to about 10% and never below 1e-6
    """
    return _set_test(
        lambda found: standard.adaptive(replace(found, seed=(seed,))), null, genotypes, weights, False, log
    )


def hc_test(null: NullModel, genotypes: Any) -> Criticism:
    """Test the variants by generalised higher criticism, on the p-values that the screen gives each of them.

    Identical variants count once, and those with 15% or more of calls missing are left out.
    """
    calls = as_genotypes(genotypes)
    scores = ScoreStatistics.of_genotypes(null, calls)
    selected = fit_for_sets(scores, calls)
    scores = scores.take(kept := np.flatnonzero(selected))
    found = variant_criticism(scores, variant_table(scores)["neg_log10_p"].to_numpy())
    selected[kept] = found.selected
    return replace(found, selected=selected)


def minimum_p(null: NullModel, genotypes: Any, *, mid: bool = False, log: bool = False) -> Floats:
    """Return the smallest p-value, or with `mid` the smallest mid-p-value, that BinomiRare could give each variant."""
    VARIANT_TESTS["binomirare"].require(null)
    return _p(minimum_log_p(_scores(null, genotypes)) - mid * np.log(2), log)


def binomirare_envelope(
    null: NullModel, genotypes: Any, *, mid: bool = False, coverage: float = 0.95, draws: int = 500, seed: int = 1
) -> Envelope:
    """Return the QQ envelope of `binomirare_test` for the testable variants, taken to be independent.

    Parameters
    ----------
    mid : for the mid-p-values
    coverage : the probability inside the band, at each rank
    draws, seed : the simulation, which holds `draws` numbers for each variant
    """
    VARIANT_TESTS["binomirare"].require(null)
    scores = _scores(null, genotypes)
    columns = scores.columns.take(np.flatnonzero(~np.isnan(scores.variance)))
    risks = (null.mu[columns.column(j)[0][:count]] for j, count in enumerate(columns.carriers))
    return simulated_envelope(risks, mid=mid, coverage=coverage, draws=draws, seed=seed)


def study_carriers(genotypes: Any, studies: ArrayLike, y: ArrayLike | None = None) -> pd.DataFrame:
    """Return a row per variant, with `carriers_in_<study>` and, given a binary `y`, `case_carriers_in_<study>`.

    Parameters
    ----------
    studies : each person's study
    """
    if y is not None and (np.shape(y) != (np.size(studies),) or not np.isin(y, (0, 1)).all()):
        raise InputError(f"y must be 0 or 1 for each of the {np.size(studies)} people with a study label.")
    return Studies.of(studies, None if y is None else np.asarray(y) == 1).carriers(as_genotypes(genotypes))


def acat(p: ArrayLike, *, weights: ArrayLike | None = None, cap: float = CAUCHY_CAP, log: bool = False) -> float:
    """Combine p-values, dependent or not, by the Cauchy method (Liu et al. 2019). NaN is left out.

    Parameters
    ----------
    weights : one per p-value, not negative; equal by default
    cap : larger p-values count as this, because a single 1 would erase any signal
    """
    values = as_probabilities(p).ravel()
    shares = None if weights is None else _weights(weights, len(values))
    return float(_p(cauchy_log_p(np.log(np.maximum(values, SMALLEST_P)), shares, cap=cap), log))


def chi2_mixture_tail(q: float, weights: ArrayLike, *, log: bool = False) -> float:
    """Return the chance that a weighted sum of independent chi-squares, of one degree of freedom each, exceeds `q`."""
    if not np.isfinite(q):
        raise InputError(f"q must be a finite number, but is {q}.")
    return float(_p(mixture_log_p(float(q), _weights(weights, np.size(np.asarray(weights)))), log))


def _p(log_p: Floats | float, log: bool) -> Floats:
    return np.asarray(log_p) if log else p_from_log(log_p)


def _weights(weights: ArrayLike, count: int) -> Floats:
    values = np.array(weights, dtype=float, ndmin=1)
    if values.shape != (count,) or not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise InputError(f"weights must be {count} finite numbers, none negative and not all 0, but are {values}.")
    return values


def as_genotypes(genotypes: Any) -> Genotypes:
    """Return any of the accepted forms of genotypes as sparse minor-allele counts."""
    if isinstance(genotypes, Genotypes):
        return genotypes
    matrix = as_matrix(genotypes)
    if matrix.ndim != 2:
        matrix = matrix.reshape(matrix.shape[0], -1)
    return matrix_genotypes(matrix, np.arange(matrix.shape[0]))


def _scores(null: NullModel, genotypes: Any) -> ScoreStatistics:
    return ScoreStatistics.of_genotypes(null, as_genotypes(genotypes))


def fit_for_sets(scores: ScoreStatistics, calls: Genotypes) -> Bools:
    """Tell which variants are testable and called often enough for a set test."""
    return ~np.isnan(scores.variance) & (calls.missing_share < MAX_MISSING_SHARE)


def _set_test(
    test: Callable[[standard.VariantSet], float],
    null: NullModel,
    genotypes: Any,
    weights: ArrayLike | None,
    robust: bool,
    log: bool,
    relevances: Floats | None = None,
) -> float:
    if robust:
        VARIANT_TESTS["spa"].require(null)
    calls = as_genotypes(genotypes)
    # The mixed model gives U and V, but not the distribution of the trait, which the other tests need.
    plain = not robust and test in (standard.burden, standard.skat, standard.skato)
    scores = ScoreStatistics.of_genotypes((null.mixed or null) if plain else null, calls)
    weighting = Weighting.of(scores, None if weights is None else _weights(weights, len(scores.score)))
    usable = fit_for_sets(scores, calls) & (weighting.score > 0)
    if not len(kept := np.flatnonzero(usable)):
        return np.nan
    found = standard.VariantSet.of(scores.take(kept), weighting.take(kept), robust=robust, exact=True)
    if relevances is not None:
        views = (replace(found, weighting=replace(found.weighting, relevance=row[kept])) for row in relevances)
        found = replace(found, annotated=tuple(views))
    return float(_p(test(found), log))
