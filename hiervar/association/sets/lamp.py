"""LAMP (Terada et al. 2013): test every combination of features, and control the family-wise error rate."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from hiervar.base.arrays import Floats
from hiervar.base.checks import FRACTION
from hiervar.base.errors import InputError
from hiervar.stats.tails import SMALLEST_P


@dataclass(frozen=True)
class Lamp:
    """The outcome of LAMP.

    Attributes
    ----------
    combinations : the significant ones, best first. `combination` is a tuple of names, `support` counts the people who
        have all of them and `case_support` the cases among those; then `p` and `p_adjusted`.
    min_support : a combination that fewer people have could not be significant
    testable : the number of distinct sets of people with at least that support
    threshold : the level divided by `testable`
    """

    combinations: pd.DataFrame
    min_support: int
    testable: int
    threshold: float


class _Combination(NamedTuple):
    features: tuple[int, ...]
    people: list[int]


def lamp(features: Any, y: ArrayLike, *, alpha: float = 0.05, names: ArrayLike | None = None) -> Lamp:
    """Find the combinations of features that have an excess of cases, by one-sided Fisher tests without covariates.

    Combinations that the same people have are one test, named by the largest of them.

    Parameters
    ----------
    features : people x features, as an array, sparse array or DataFrame. A value above 0 is present; NaN is absent.
    y : 1 for a case and 0 for a control
    alpha : the family-wise error rate
    names : one per feature; by default a DataFrame's columns, or else the positions from 0
    """
    from scipy.stats import hypergeom  # slow to import

    FRACTION.check_one("alpha", alpha)
    matrix = features if issparse(features) else np.asarray(features, dtype=float)
    case = np.asarray(y, dtype=float)
    if matrix.ndim != 2 or case.shape != matrix.shape[:1]:
        raise InputError(f"features must have a row for each of the {case.size} people, but is {matrix.shape}.")
    if set(np.unique(case)) != {0, 1}:
        raise InputError("LAMP needs a binary trait of 0 and 1, with both cases and controls.")
    labels = np.asarray(getattr(features, "columns", range(matrix.shape[1])) if names is None else names)
    if labels.shape != matrix.shape[1:]:
        raise InputError(f"Give a name for each of the {matrix.shape[1]} features, not {labels.size}.")

    cases, drawn = int(case.sum()), np.arange(len(case))
    smallest_p = np.r_[1, np.where(drawn < cases, (cases - drawn) / (len(case) - drawn), 1).cumprod()]
    min_support, found = _search(csr_array(matrix > 0), smallest_p, alpha)
    support = np.array([len(each.people) for each in found], np.int64)
    case_support = np.array([case[each.people].sum() for each in found], np.int64)
    p = np.maximum(hypergeom.sf(case_support - 1, len(case), cases, support), SMALLEST_P)
    factor = max(len(found), 1)
    table = pd.DataFrame({"combination": [tuple(labels[list(each.features)].tolist()) for each in found]}, dtype=object)
    table = table.assign(support=support, case_support=case_support, p=p, p_adjusted=p * factor)
    significant = table[p <= alpha / factor].sort_values("p", kind="stable", ignore_index=True)
    return Lamp(significant, min_support, len(found), alpha / factor)


def _search(present: csr_array, smallest_p: Floats, alpha: float) -> tuple[int, list[_Combination]]:
    """Return the least support that counts, and every closed combination that has it.

    Each is reached once, from the combination of its earlier features (Uno et al. 2004). The least support rises as
    soon as enough combinations have been seen to show that it must, which prunes the rest of the search.
    """
    indices = present.indices.tolist()
    owned = [indices[start:stop] for start, stop in pairwise(present.indptr.tolist())]
    found: list[_Combination] = []
    supports: Counter[int] = Counter()
    min_support, testable = 1, 0
    waiting = [(_Combination((), list(range(len(owned)))), -1)]
    while waiting:
        (inherited, people), added = waiting.pop()
        if len(people) < min_support:
            continue
        holders = defaultdict(list)
        for person in people:
            for feature in owned[person]:
                holders[feature].append(person)
        shared = tuple(sorted(feature for feature, some in holders.items() if len(some) == len(people)))
        if min(set(shared).difference(inherited), default=added) < added:
            continue
        if shared:
            found.append(_Combination(shared, people))
            supports[len(people)] += 1
            testable += 1
            while (testable - supports[min_support]) * smallest_p[min_support] > alpha:
                testable -= supports[min_support]
                min_support += 1
        waiting += [
            (_Combination(shared, some), feature)
            for feature, some in holders.items()
            if feature > added and min_support <= len(some) < len(people)
        ]
    return min_support, [each for each in found if len(each.people) >= min_support]
