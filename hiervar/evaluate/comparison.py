"""How well each method's scores separate causal variants from the rest."""

from collections.abc import Mapping
from math import nan

import pandas as pd
from numpy.typing import ArrayLike

from hiervar.errors import InputError


def compare(methods: Mapping[str, ArrayLike], truth: ArrayLike) -> pd.DataFrame:
    """Measure how well each method ranks the causal variants.

    Parameters
    ----------
    methods : by name, one score per variant; larger means more likely causal, and missing scores tie for last
    truth : true or 1 for a causal variant, in the same order. Variants whose truth is missing are left out.

    Returns
    -------
    One row per method, with `auc` (area under the ROC curve) and `average_precision`; NaN if it has no scores.

    Examples
    --------
    >>> compare({"mine": [0.9, 0.2, None]}, [True, False, False]).loc["mine"].to_dict()
    {'auc': 1.0, 'average_precision': 1.0}
    """
    from sklearn.metrics import average_precision_score, roc_auc_score  # slow to import

    labels = pd.Series(truth)
    known = labels.notna().to_numpy()
    if (found := set(labels[known].tolist())) != {0, 1}:
        shown = sorted(found, key=str)[:5]
        raise InputError(f"The truth must hold both true and false (or 1 and 0) and nothing else, but holds {shown}.")
    causal = labels[known].to_numpy(bool)
    rows = []
    for name, scores in methods.items():
        values = _in_order_of(truth, scores, name)
        ranks = values.rank(na_option="top").to_numpy(float)[known]
        measures = roc_auc_score(causal, ranks), average_precision_score(causal, ranks)
        rows.append(measures if values.count() else (nan, nan))
    return pd.DataFrame(rows, index=pd.Index(list(methods), name="method"), columns=["auc", "average_precision"])


def _in_order_of(truth: ArrayLike, scores: ArrayLike, name: str) -> pd.Series:
    values, index = pd.Series(scores), pd.Series(truth).index
    if len(values) != len(index):
        raise InputError(f"{name!r} has {len(values):,} scores, but the truth has {len(index):,} variants.")
    # A column of a sorted table keeps its row labels, and would be silently mismatched by position.
    labelled = isinstance(scores, pd.Series) and isinstance(truth, pd.Series)
    if labelled and values.index.is_unique and index.isin(values.index).all():
        values = values.loc[index]
    try:
        return pd.to_numeric(values)
    except ValueError as error:
        raise InputError(f"The scores of {name!r} must be numbers: {error}") from error
