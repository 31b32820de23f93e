"""Kinship coefficients, as a symmetric sparse matrix over people with nothing on its diagonal."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array, diags_array, eye_array, triu

from hiervar.base.arrays import Floats, Ints
from hiervar.base.checks import Range
from hiervar.base.errors import InputError

SMALLEST_KINSHIP = 0.02  # below fourth-degree relatives, where estimates are mostly noise
DUPLICATES = 0.354  # KING's limit between first-degree relatives and two samples of one genome
# Estimates for duplicates and in inbred families pass 0.5 a little.
KINSHIP = Range("a kinship coefficient, 0.25 for siblings and 0.5 for twins (halve a GRM's values)", lambda x: x <= 0.7)
_GENERATIONS = 6  # a common ancestor further back adds less than SMALLEST_KINSHIP


def from_pairs(first: Ints, second: Ints, kinship: Floats, people: int) -> csr_array:
    """Return the matrix of these pairs. One that is listed twice counts once, and a person numbered -1 not at all."""
    kept = (kinship >= SMALLEST_KINSHIP) & (first != second) & (np.minimum(first, second) >= 0)
    pairs = pd.DataFrame({"low": np.minimum(first, second), "high": np.maximum(first, second), "kinship": kinship})
    pairs = pairs[kept].groupby(["low", "high"], as_index=False).mean()
    upper = coo_array((pairs["kinship"].clip(upper=0.5), (pairs["low"], pairs["high"])), (people, people))
    return csr_array(upper + upper.T)


def as_pairs(kinship: csr_array, ids: Any) -> pd.DataFrame:
    """Return `id1`, `id2` and `kinship`, with each pair once."""
    upper = triu(kinship, 1, "csr").tocoo()
    return pd.DataFrame({"id1": ids[upper.row], "id2": ids[upper.col], "kinship": upper.data})


def kinship_matrix(given: Any, people: int) -> csr_array:
    """Check a dense or sparse matrix, of which one triangle is enough."""
    if np.shape(given) != (people, people):
        raise InputError(f"kinship must be {people:,} x {people:,}, one row a person, but is {np.shape(given)}.")
    entries = coo_array(given)
    return from_pairs(entries.row, entries.col, KINSHIP.check("kinship", entries.data), people)


def from_pedigree(fathers: Ints, mothers: Ints) -> csr_array:
    """Return the kinship of people with these parents, who are -1 if unknown. Parents are taken not to be inbred."""
    people, parents = len(fathers), np.concatenate([fathers, mothers])
    children = np.tile(np.arange(people), 2)[parents >= 0]
    inherits = csr_array((np.full(len(children), 0.5), (children, parents[parents >= 0])), (people, people))
    # Each person's genome is their ancestors' own contributions, halved in every generation.
    share = eye_array(people, format="csr")
    for _ in range(_GENERATIONS):
        share = eye_array(people) + inherits @ share
    own_variance = 1 - 0.25 * np.bincount(children, minlength=people)
    relationship = triu(share @ diags_array(own_variance) @ share.T, 1)
    return from_pairs(relationship.row, relationship.col, relationship.data / 2, people)
