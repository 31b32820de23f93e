"""The figures by which a ranking of variants is judged."""

import numpy as np
import pandas as pd

import hiervar as hv


def measure(values: pd.Series, causal: pd.Series, *, probabilities: bool = True) -> dict[str, float]:
    """`found` counts the causal variants in the longest top list that is at least 80% right. No result ranks last."""
    auc, precision = hv.compare({"method": values}, causal).loc["method", ["auc", "average_precision"]]
    hits = np.cumsum(causal.to_numpy()[np.argsort(-values.fillna(-np.inf).to_numpy(), kind="stable")])
    found = {"AUC": auc, "AP": precision, "found": hits[hits >= 0.8 * np.arange(1, len(hits) + 1)].max(initial=0)}
    if probabilities:
        confident = values > 0.9
        found |= {
            "sum": values.sum() / causal.sum(),
            "above 0.9": confident.sum(),
            "of them causal": causal[confident].sum(),
        }
    return found
