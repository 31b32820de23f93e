"""Methods' scores, checked and lined up with the truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from hiervar.arrays import Bools, Floats
from hiervar.errors import InputError

type MethodScores = Mapping[str, ArrayLike] | pd.DataFrame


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
    def top_lists(self) -> tuple[Floats, Floats]:
        """The numbers of causal and of other variants in each top list, shortest first. No list splits a tie."""
        step = np.unique(-self.ranks, return_inverse=True)[1]
        return np.bincount(step, self.causal).cumsum(), np.bincount(step, ~self.causal).cumsum()

    @property
    def recall(self) -> Floats:
        return self.top_lists[0] / self.causal.sum()

    @property
    def precision(self) -> Floats:
        hits, misses = self.top_lists
        return hits / (hits + misses)

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """For each causal variant, and each other one, the share of its pairs that are in the right order."""
        causal, others = self.ranks[self.causal], self.ranks[~self.causal]
        return (causal - rankdata(causal)) / len(others), 1 - (others - rankdata(others)) / len(causal)


def rankings(scores: MethodScores, truth: ArrayLike) -> dict[str, Ranking]:
    """Return each method's ranking of the variants whose truth is known."""
    if not isinstance(scores, Mapping | pd.DataFrame) or not len(scores.keys()):
        raise InputError('Give the scores of one method or more by name, as in {"hiervar": pip, "CADD": cadd}.')
    labels = _column(truth, "The truth")
    known = labels.notna().to_numpy()
    if (found := set(labels[known].tolist())) != {0, 1}:
        shown = sorted(found, key=str)[:5]
        raise InputError(f"The truth must hold both true and false (or 1 and 0) and nothing else, but holds {shown}.")
    causal = labels[known].to_numpy(bool)
    return {name: Ranking(_in_order_of(truth, values, name)[known], causal) for name, values in scores.items()}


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
    if labelled and values.index.is_unique and index.isin(values.index).all():
        values = values.loc[index]
    try:
        return pd.to_numeric(values).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scores of {name!r} must be numbers: {error}") from error
