"""How well each method's scores separate causal variants from the rest."""

from itertools import combinations
from math import inf, nan, sqrt
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, ndtri

from hiervar.arrays import Floats
from hiervar.columns import DEFAULT_FDR
from hiervar.errors import InputError
from hiervar.evaluate.rankings import MethodScores, Ranking, rankings

_Z_95 = float(ndtri(0.975))
_MEASURES = ["auc", "average_precision", "auc_se", "auc_lower", "auc_upper", "recall_at_fdr"]
_DIFFERENCES = ["auc_difference", "se", "lower", "upper", "p", "average_precision_difference"]


def compare(scores: MethodScores, truth: ArrayLike, *, fdr: float = DEFAULT_FDR) -> pd.DataFrame:
    """Measure how well each method ranks the causal variants.

    Parameters
    ----------
    scores : by method, one score per variant; larger means more likely causal, and missing scores tie for last
    truth : true or 1 for a causal variant, in the same order. Variants whose truth is missing are left out.
    fdr : the share of a top list that may be false, for `recall_at_fdr`

    Returns
    -------
    One row per method, NaN if it has no scores: `auc` (area under the ROC curve), `average_precision`, DeLong's
    `auc_se`, the 95% limits `auc_lower` and `auc_upper`, and `recall_at_fdr`, the share of the causal variants in the
    longest top list that is false at most at that rate.

    Examples
    --------
    >>> float(compare({"mine": [0.9, 0.2, None]}, [True, False, False]).loc["mine", "auc"])
    1.0
    """
    if not (isinstance(fdr, Real) and 0 <= fdr < 1):
        raise InputError(f"fdr must be at least 0 and below 1 (0.05 means 5%), but is {fdr!r}.")
    methods = rankings(scores, truth)
    rows = [_measures(ranking, fdr) for ranking in methods.values()]
    return pd.DataFrame(rows, index=pd.Index(list(methods), name="method"), columns=_MEASURES)


def paired_differences(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Compare each pair of methods on the same variants, by DeLong's test.

    Parameters
    ----------
    scores, truth : as for `compare`

    Returns
    -------
    One row per pair: `method`, `other`, `auc_difference` (the first minus the second) with its `se`, 95% limits `lower`
    and `upper` and two-sided `p`, and `average_precision_difference`.
    """
    pairs = combinations(rankings(scores, truth).items(), 2)
    rows = [[name, other, *_differences(first, second)] for (name, first), (other, second) in pairs]
    return pd.DataFrame(rows, columns=["method", "other", *_DIFFERENCES])


def _measures(ranking: Ranking, fdr: float) -> list[float]:
    if ranking.is_empty:
        return [nan] * len(_MEASURES)
    auc, se = _delong(*ranking.placements)
    # On the logit scale the limits stay between 0 and 1, and follow the skew of a high AUC.
    lower, upper = expit(logit(auc) + np.array([-1, 1]) * _Z_95 * se / (auc * (1 - auc))) if se > 0 else [auc + se] * 2
    hits, misses = ranking.top_lists
    recall = float(ranking.recall[misses / (hits + misses) <= fdr].max(initial=0))
    return [auc, _average_precision(ranking), se, lower, upper, recall]


def _differences(first: Ranking, second: Ranking) -> list[float]:
    if first.is_empty or second.is_empty:
        return [nan] * len(_DIFFERENCES)
    difference, se = _delong(*(a - b for a, b in zip(first.placements, second.placements, strict=True)))
    z = abs(difference) / se if se != 0 else inf if difference else 0.0
    limits = difference - _Z_95 * se, difference + _Z_95 * se
    return [difference, se, *limits, 2 * ndtr(-z), _average_precision(first) - _average_precision(second)]


def _delong(of_causal: Floats, of_others: Floats) -> tuple[float, float]:
    """Return the mean placement and its standard error (DeLong et al. 1988), which needs two variants of each kind."""
    variance = sum(values.var(ddof=1) / len(values) if len(values) > 1 else nan for values in (of_causal, of_others))
    return float(of_causal.mean()), sqrt(variance)


def _average_precision(ranking: Ranking) -> float:
    return float(np.diff(ranking.top_lists[0], prepend=0) @ ranking.precision / ranking.causal.sum())
