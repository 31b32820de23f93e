"""ROC, precision-recall and calibration curves, as tidy tables."""

from collections.abc import Callable, Mapping
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from hiervar.errors import InputError
from hiervar.evaluate.rankings import MethodScores, Ranking, rankings


def roc_curves(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Return each method's ROC curve. Join its points by straight lines.

    Parameters
    ----------
    scores, truth : as for `compare`. A method without any score has no curve.

    Returns
    -------
    `method`, `false_positive_rate` and `true_positive_rate`, from (0, 0) through each distinct score to (1, 1).
    """

    def curve(ranking: Ranking) -> pd.DataFrame:
        hits, misses = (np.r_[0, counts / counts[-1]] for counts in ranking.top_lists)
        return pd.DataFrame({"false_positive_rate": misses, "true_positive_rate": hits})

    return _by_method(rankings(scores, truth), curve)


def precision_recall_curves(scores: MethodScores, truth: ArrayLike) -> pd.DataFrame:
    """Return each method's precision-recall curve. Drawn as "steps-pre", its area is the average precision.

    Parameters
    ----------
    scores, truth : as for `compare`. A method without any score has no curve.

    Returns
    -------
    `method`, `recall` and `precision` at each distinct score, highest first, after a point at recall 0 that has the
    precision of the shortest list.
    """

    def curve(ranking: Ranking) -> pd.DataFrame:
        precision = ranking.precision
        return pd.DataFrame({"recall": np.r_[0, ranking.recall], "precision": np.r_[precision[0], precision]})

    return _by_method(rankings(scores, truth), curve)


def calibration(scores: MethodScores, truth: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """Set each method's probabilities against the share of variants that are causal.

    Parameters
    ----------
    scores, truth : as for `compare`. Missing scores are left out, and so is a method with scores outside 0 to 1.
    bins : the number of equally wide bins from 0 to 1

    Returns
    -------
    A row for each bin that is not empty: `method`, `predicted` (the mean probability), `observed` (the share causal),
    its Clopper-Pearson 95% limits `lower` and `upper`, and the number of `variants`.

    Raises
    ------
    InputError
        If no method gives probabilities.
    """
    if not (isinstance(bins, Integral) and bins >= 1):
        raise InputError(f"bins must be a whole number of 1 or more, but is {bins!r}.")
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
