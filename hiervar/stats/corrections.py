"""Corrections for testing many genes or variants. A missing p-value stays missing and is not counted as a test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.arrays import Bools, Floats
from hiervar.base.checks import FRACTION, as_probabilities, one_of
from hiervar.base.errors import InputError

ADJUSTMENTS = ("bonferroni", "holm", "hochberg", "bh", "by")
CORRECTIONS = (*ADJUSTMENTS, "tarone")
_IN_STATSMODELS = {"hochberg": "simes-hochberg", "by": "fdr_by"}

# Tarone's factor depends on the level, so its adjusted p-values are to be compared with this one.
TARONE_LEVEL = 0.05


@dataclass(frozen=True)
class Tarone:
    """The outcome of Tarone's correction.

    Attributes
    ----------
    factor : takes the place of the number of tests in Bonferroni's correction
    threshold : the level divided by `factor`
    rejected : true where the p-value is at most `threshold`
    """

    factor: int
    threshold: float
    rejected: Bools


def adjust_p(p: ArrayLike, method: str) -> Floats:
    """Return p-values adjusted for their number.

    Parameters
    ----------
    method : "bonferroni", "holm" or "hochberg" for the family-wise error rate; "bh" (Benjamini-Hochberg) or "by"
        (Benjamini-Yekutieli) for the false discovery rate. "hochberg" and "bh" assume independence or positive
        dependence.
    """
    method = one_of(method, ADJUSTMENTS, "method")
    if method == "bh":
        return false_discovery_q(p)
    from statsmodels.stats.multitest import multipletests  # slow to import

    adjusted = as_probabilities(p)
    tested = ~np.isnan(adjusted)
    if tested.any():
        adjusted[tested] = multipletests(adjusted[tested], method=_IN_STATSMODELS.get(method, method))[1]
    return adjusted


def false_discovery_q(p: ArrayLike) -> Floats:
    """Return Benjamini-Hochberg adjusted p-values. Every screen needs them, so they do without statsmodels."""
    q = as_probabilities(p)
    falling = np.argsort(q, axis=None)[: np.count_nonzero(~np.isnan(q))][::-1]
    q.flat[falling] = np.minimum.accumulate(q.flat[falling] * len(falling) / np.arange(len(falling), 0, -1))
    return q


def tarone(p: ArrayLike, minimum_p: ArrayLike, *, alpha: float = 0.05) -> Tarone:
    """Control the family-wise error rate, counting only the tests that could be significant (Tarone 1990).

    Parameters
    ----------
    p : valid p-values, not mid-p-values
    minimum_p : the smallest p-value that each test could give; 0 or NaN if that is not known
    alpha : the family-wise error rate
    """
    FRACTION.check_one("alpha", alpha)
    values, floors = as_probabilities(p), np.nan_to_num(as_probabilities(minimum_p))
    if values.shape != floors.shape:
        raise InputError(f"Give one minimum for each of the {values.size} p-values, not {floors.size}.")
    floors = np.sort(floors[~np.isnan(values)])
    factors = np.arange(1, len(floors) + 2)
    factor = int(factors[np.argmax(floors.searchsorted(alpha / factors, side="right") <= factors)])
    return Tarone(factor, alpha / factor, values <= alpha / factor)


def add_adjusted_p(table: pd.DataFrame, key: str, correction: str) -> None:
    """Insert `p_adjusted`. Rows with the same `key`, such as a variant in two genes, are one test."""
    tests = table.drop_duplicates(key)
    p, floors = tests["p"].to_numpy(), np.zeros(len(tests))
    if "p_minimum" in tests:
        # Only BinomiRare's own p-value is valid and has this floor. For Tarone, every other test counts in full.
        floors = tests["p_minimum"].where(tests["test"] == "binomirare", 0).to_numpy()
    if correction == "tarone":
        adjusted = np.minimum(p * tarone(p, floors, alpha=TARONE_LEVEL).factor, 1)
    else:
        adjusted = adjust_p(p, correction)
    by_key = pd.Series(adjusted, tests[key])
    table.insert(table.columns.get_loc("neg_log10_p") + 1, "p_adjusted", table[key].map(by_key))
