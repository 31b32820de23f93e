"""The tests on plain arrays, without the screen's shortcuts.

`genotypes` is people x variants, in the order of the null model's people: an array, sparse array or DataFrame of 0, 1,
2 and NaN, or `Genotypes`. Alleles are flipped to the minor one and missing calls get the variant's mean. What cannot be
tested gives NaN. A p-value is never 0; with ``log=True`` its natural log is returned, which is not floored.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Floats
from hiervar.association import sets
from hiervar.association.binomirare import binomirare_log_p
from hiervar.association.mixture import mixture_log_p
from hiervar.association.null import NullModel
from hiervar.association.resampling import resampling_log_mid_p
from hiervar.association.saddlepoint import spa_log_p
from hiervar.association.statistics import Scores
from hiervar.association.tails import CAUCHY_CAP, SMALLEST_P, cauchy_log_p, p_from_log
from hiervar.errors import InputError
from hiervar.genotypes import Genotypes
from hiervar.inputs.matrix import as_matrix, matrix_genotypes


def score_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's score test. With few carriers and an unbalanced binary trait it is far too liberal."""
    return _p(_scores(null, genotypes).log_p(), log)


def t_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's least-squares test, for a quantitative trait."""
    _require(null, "The t-test", binary=False)
    return _p(_scores(null, genotypes).t_test_log_p(), log)


def spa_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's score test by the full saddlepoint approximation (Dey et al. 2017).

    A score at the very edge of what is possible has no saddlepoint and gives NaN; use `binomirare_test` there.
    """
    _require(null, "SPA", binary=True)
    return _p(spa_log_p(_scores(null, genotypes), exact=True), log)


def binomirare_test(null: NullModel, genotypes: Any, *, mid: bool = False, log: bool = False) -> Floats:
    """Return each variant's exact test of how many carriers are cases (Sofer 2017).

    Parameters
    ----------
    mid : count only half of the observed outcome. This has more power, but can exceed its level.
    """
    _require(null, "BinomiRare", binary=True)
    scores = _scores(null, genotypes)
    return _p(np.where(np.isnan(scores.variance), np.nan, binomirare_log_p(null, scores.columns)[mid]), log)


def resampling_test(null: NullModel, genotypes: Any, *, log: bool = False) -> Floats:
    """Return each variant's mid-p-value by efficient resampling (Lee et al. 2016); NaN above 16 carriers."""
    _require(null, "Efficient resampling", binary=True)
    scores = _scores(null, genotypes)
    log_p = np.full(len(scores.score), np.nan)
    for j in np.flatnonzero(~np.isnan(scores.variance)).tolist():
        log_p[j] = resampling_log_mid_p(null, *scores.columns.column(j))
    return _p(log_p, log)


def burden_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the weighted sum of the variants, leaving out those with 15% or more of calls missing.

    Parameters
    ----------
    weights : one per variant, not negative; by default the Beta(1, 25) density at its minor allele frequency
    robust : calibrate for an unbalanced binary trait (Zhao et al. 2020), as the screen does
    """
    return _set_test(sets.burden, null, genotypes, weights, robust, log)


def skat_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by SKAT with a linear kernel (Wu et al. 2011). The arguments are those of `burden_test`."""
    return _set_test(sets.skat, null, genotypes, weights, robust, log)


def skato_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by SKAT-O (Lee et al. 2012). The arguments are those of `burden_test`."""
    return _set_test(sets.skato, null, genotypes, weights, robust, log)


def acatv_test(
    null: NullModel, genotypes: Any, *, weights: ArrayLike | None = None, robust: bool = False, log: bool = False
) -> float:
    """Test the variants by ACAT-V (Liu et al. 2019). The arguments are those of `burden_test`."""
    return _set_test(sets.acatv, null, genotypes, weights, robust, log)


def acat(p: ArrayLike, *, weights: ArrayLike | None = None, cap: float = CAUCHY_CAP, log: bool = False) -> float:
    """Combine p-values, dependent or not, by the Cauchy method (Liu et al. 2019). NaN is left out.

    Parameters
    ----------
    weights : one per p-value, not negative; equal by default
    cap : larger p-values count as this, because a single 1 would erase any signal
    """
    values = np.asarray(p, dtype=float).ravel()
    if (outside := (values < 0) | (values > 1)).any():
        raise InputError(f"p-values lie between 0 and 1, but one is {values[outside][0]:g}.")
    shares = None if weights is None else _weights(weights, len(values))
    return float(_p(cauchy_log_p(np.log(np.maximum(values, SMALLEST_P)), shares, cap=cap), log))


def chi2_mixture_tail(q: float, weights: ArrayLike, *, log: bool = False) -> float:
    """Return the chance that a weighted sum of independent chi-squares, of one degree of freedom each, exceeds `q`."""
    if not np.isfinite(q):
        raise InputError(f"q must be a finite number, but is {q}.")
    return float(_p(mixture_log_p(float(q), _weights(weights, np.size(np.asarray(weights)))), log))


def _p(log_p: Floats | float, log: bool) -> Floats:
    return np.asarray(log_p) if log else p_from_log(log_p)


def _require(null: NullModel, test: str, *, binary: bool) -> None:
    if null.binary != binary:
        kinds = ("quantitative", "binary")
        raise InputError(f"{test} needs a {kinds[binary]} trait, but the null model's is {kinds[null.binary]}.")


def _weights(weights: ArrayLike, count: int) -> Floats:
    values = np.array(weights, dtype=float, ndmin=1)
    if values.shape != (count,) or not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise InputError(f"weights must be {count} finite numbers, none negative and not all 0, but are {values}.")
    return values


def _sparse(genotypes: Any) -> Genotypes:
    if isinstance(genotypes, Genotypes):
        return genotypes
    matrix = as_matrix(genotypes)
    if matrix.ndim != 2:
        matrix = matrix.reshape(matrix.shape[0], -1)
    return matrix_genotypes(matrix, np.arange(matrix.shape[0]))


def _scores(null: NullModel, genotypes: Any) -> Scores:
    return Scores.of_genotypes(null, _sparse(genotypes))


def _set_test(
    test: Callable[[sets.VariantSet], float],
    null: NullModel,
    genotypes: Any,
    weights: ArrayLike | None,
    robust: bool,
    log: bool,
) -> float:
    if robust:
        _require(null, "A robust test", binary=True)
    calls = _sparse(genotypes)
    scores = Scores.of_genotypes(null, calls)
    weighting = sets.Weighting.of(scores, None if weights is None else _weights(weights, len(scores.score)))
    usable = ~np.isnan(scores.variance) & (calls.missing_share < sets.MAX_MISSING_SHARE) & (weighting.score > 0)
    if not len(kept := np.flatnonzero(usable)):
        return np.nan
    return float(_p(test(sets.VariantSet.of(scores.take(kept), weighting.take(kept), robust=robust, exact=True)), log))
