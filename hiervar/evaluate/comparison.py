"""How well methods' scores separate causal variants from the rest: AUC, ROC, precision-recall and calibration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import inf, nan, sqrt
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, expit, logit, ndtr

from hiervar.base.arrays import Bools, Floats
from hiervar.base.checks import SIZE, Range
from hiervar.base.errors import InputError
from hiervar.core.result_columns import DEFAULT_FDR
from hiervar.stats.tails import Z_95

type MethodScores = Mapping[str, Any] | pd.DataFrame  # array-like, or `Rankings`

_FDR = Range("at least 0 and below 1 (0.05 means 5%)", lambda x: (x >= 0) & (x < 1))
_MEASURES = ["auc", "average_precision", "auc_se", "auc_lower", "auc_upper", "recall_at_fdr"]
_DIFFERENCES = ["auc_difference", "se", "lower", "upper", "p", "average_precision_difference"]


@dataclass(frozen=True)
class Ranking:
    """One method's scores, NaN where it has none, for the variants whose truth is known."""

    scores: Floats
    causal: Bools

    @property
    def is_empty(self) -> bool:
        return bool(np.isnan(self.scores).all())

    @cached_property
    def ranks(self) -> Floats:
        """Mid-ranks, from 1 for the lowest score. Missing scores tie below all others."""
        return pd.Series(self.scores).rank(na_option="top").to_numpy(float)

    @cached_property
    def top_lists(self) -> pd.DataFrame:
        """The `recall` and `precision` of each top list, shortest first, after recall 0. No list splits a tie."""
        from sklearn.metrics import precision_recall_curve  # slow to import

        precision, recall, _ = precision_recall_curve(self.causal, self.ranks)
        precision[-1] = precision[-2]  # the empty list has no precision of its own
        return pd.DataFrame({"recall": recall[::-1], "precision": precision[::-1]})

    @property
    def average_precision(self) -> float:
        return float((self.top_lists["recall"].diff() * self.top_lists["precision"]).sum())

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """For each causal variant, and each other one, the share of its pairs that are in the right order."""
        causal, others = self.ranks[self.causal], self.ranks[~self.causal]
        among_causal, among_others = (pd.Series(own).rank().to_numpy() for own in (causal, others))
        return (causal - among_causal) / len(others), 1 - (others - among_others) / len(causal)


class Rankings(dict[str, Ranking]):
    """By method. They can stand for the scores, so that several measures share one sorting."""


def rankings(scores: MethodScores, truth: ArrayLike) -> Rankings:
    """Return each method's ranking of the variants whose truth is known."""
    if not isinstance(scores, Mapping | pd.DataFrame) or not len(scores.keys()):
        raise InputError('Give the scores of one method or more by name, as in {"hiervar": pip, "CADD": cadd}.')
    if isinstance(scores, Rankings):
        return scores
    labels = _column(truth, "The truth")
    known = labels.notna().to_numpy()
    found = set(labels[known].tolist())
    if found != {0, 1}:
        shown = sorted(found, key=str)[:5]
        raise InputError(f"The truth must hold both true and false (or 1 and 0) and nothing else, but holds {shown}.")
    causal = labels[known].to_numpy(bool)
    return Rankings({name: Ranking(_in_order_of(truth, own, name)[known], causal) for name, own in scores.items()})


def _column(values: ArrayLike, what: str) -> pd.Series:
    if np.ndim(values) > 1:
        raise InputError(f"{what} must have one value per variant, but has the shape {np.shape(values)}.")
    return pd.Series(values)


def _in_order_of(truth: ArrayLike, scores: ArrayLike, name: str) -> Floats:
    values, index = _column(scores, repr(name)), pd.Series(truth).index
    if len(values) != len(index):
        raise InputError(f"{name!r} has {len(values):,} scores, but the truth has {len(index):,} variants.")
    # A column of a sorted table keeps its row labels, and would be silently mismatched by position.
    labelled = isinstance(scores, pd.Series) and isinstance(truth, pd.Series)
    if labelled and not index.equals(values.index) and values.index.is_unique:
        places = values.index.get_indexer(index)
        values = values.iloc[places] if (places >= 0).all() else values
    try:
        return pd.to_numeric(values).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores of {name!r} must be numbers: {error}") from error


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
    _FDR.check_one("fdr", fdr)
    methods = rankings(scores, truth)
    rows = [_measures(ranking, fdr) for ranking in methods.values()]
    return pd.DataFrame(rows, index=pd.Index(list(methods), name="method"), columns=_MEASURES)


def paired_differences(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Compare each pair of methods on the same variants, by DeLong's test. The arguments are those of `compare`.

    Each pair has a row: `method`, `other`, `auc_difference` (the first minus the second) with its `se`, 95% limits
    `lower` and `upper` and two-sided `p`, and `average_precision_difference`.
    """
    pairs = combinations(rankings(scores, truth).items(), 2)
    rows = [[name, other, *_differences(first, second)] for (name, first), (other, second) in pairs]
    return pd.DataFrame(rows, columns=["method", "other", *_DIFFERENCES])


def _measures(ranking: Ranking, fdr: float) -> list[float]:
    if ranking.is_empty:
        return [nan] * len(_MEASURES)
    auc, se = _delong(*ranking.placements)
    # On the logit scale the limits stay between 0 and 1, and follow the skew of a high AUC.
    lower = upper = auc + se  # the AUC itself, or NaN
    if se > 0:
        lower, upper = expit(logit(auc) + np.array([-1, 1]) * Z_95 * se / (auc * (1 - auc)))
    allowed = ranking.top_lists["precision"] >= 1 - fdr - 1e-12  # a list that is false at exactly that rate counts
    return [auc, ranking.average_precision, se, lower, upper, ranking.top_lists["recall"].where(allowed, 0).max()]


def _differences(first: Ranking, second: Ranking) -> list[float]:
    if first.is_empty or second.is_empty:
        return [nan] * len(_DIFFERENCES)
    difference, se = _delong(*(a - b for a, b in zip(first.placements, second.placements, strict=True)))
    z = abs(difference) / se if se != 0 else inf if difference else 0.0
    limits = difference - Z_95 * se, difference + Z_95 * se
    return [difference, se, *limits, 2 * ndtr(-z), first.average_precision - second.average_precision]


def _delong(of_causal: Floats, of_others: Floats) -> tuple[float, float]:
    """Return the mean placement and its standard error (DeLong et al. 1988), which needs two variants of each kind."""
    variances = [values.var(ddof=1) / len(values) if len(values) > 1 else nan for values in (of_causal, of_others)]
    return float(of_causal.mean()), sqrt(sum(variances))


def roc_curves(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Return the ROC curve of each method that has any score. The arguments are those of `compare`.

    The points (`method`, `false_positive_rate`, `true_positive_rate`) go from (0, 0) through each distinct score to
    (1, 1). Join them by straight lines.
    """
    from sklearn.metrics import roc_curve  # slow to import

    def curve(ranking: Ranking) -> pd.DataFrame:
        misses, hits, _ = roc_curve(ranking.causal, ranking.ranks, drop_intermediate=False)
        return pd.DataFrame({"false_positive_rate": misses, "true_positive_rate": hits})

    return _by_method(rankings(scores, truth), curve)


def precision_recall_curves(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Return the precision-recall curve of each method that has any score. The arguments are those of `compare`.

    There is a point (`method`, `recall`, `precision`) at each distinct score, highest first, after one at recall 0 with
    the precision of the shortest list. Drawn as "steps-pre", the area is the average precision.
    """
    return _by_method(rankings(scores, truth), lambda ranking: ranking.top_lists)


def calibration(scores: MethodScores, truth: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """Set each method's probabilities against the share of variants that are causal. It is an error if none gives any.

    Parameters
    ----------
    scores, truth : as for `compare`. Missing scores are left out, and so is a method with scores outside 0 to 1.
    bins : the number of equally wide bins from 0 to 1

    Returns
    -------
    A row for each bin that is not empty: `method`, `predicted` (the mean probability), `observed` (the share causal),
    its Clopper-Pearson 95% limits `lower` and `upper`, and the number of `variants`.
    """
    SIZE.check_one("bins", bins)
    methods = {name: ranking for name, ranking in rankings(scores, truth).items() if are_probabilities(ranking.scores)}
    if not methods:
        raise InputError("Calibration needs probabilities, but no method's scores all lie between 0 and 1.")
    return _by_method(methods, lambda ranking: _binned(ranking, bins))


def are_probabilities(scores: ArrayLike) -> bool:
    """Say whether there are any scores, and all lie between 0 and 1."""
    present = pd.Series(scores).dropna()
    return bool(len(present) and present.between(0, 1).all())


def _binned(ranking: Ranking, bins: int) -> pd.DataFrame:
    table = pd.DataFrame({"score": ranking.scores, "causal": ranking.causal}).dropna()
    groups = table.groupby(np.minimum(np.floor(table["score"].to_numpy() * bins), bins - 1))
    variants, causal = groups.size(), groups["causal"].sum()
    columns = {
        "predicted": groups["score"].mean(),
        "observed": causal / variants,
        "lower": np.where(causal > 0, betaincinv(causal, variants - causal + 1, 0.025), 0.0),
        "upper": np.where(causal < variants, betaincinv(causal + 1, variants - causal, 0.975), 1.0),
        "variants": variants,
    }
    return pd.DataFrame(columns)


def _by_method(methods: Mapping[str, Ranking], curve: Callable[[Ranking], pd.DataFrame]) -> pd.DataFrame:
    curves = {name: curve(ranking) for name, ranking in methods.items() if not ranking.is_empty}
    if not curves:
        raise InputError("No method has a score for any variant whose truth is known.")
    return pd.concat(curves, names=["method"]).reset_index("method").reset_index(drop=True)
