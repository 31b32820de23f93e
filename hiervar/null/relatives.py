"""Covariance among relatives, factored one person at a time so that its cost follows the size of their families.

Each person is conditioned on relatives who come before them. In a family of up to WHOLE_FAMILY that is all of them, and
the factor is Cholesky's. In a larger one it is the closest (Vecchia 1988), which keeps the factor sparse at any size.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array, eye_array
from scipy.sparse.csgraph import connected_components

from hiervar.base.arrays import Floats, Ints, inner_kernel, kernel

WHOLE_FAMILY, CLOSEST = 100, 40
LARGEST_HERITABILITY = 0.9
# Estimated kinship need not be positive definite. It is shrunk until it is, once this is added to the diagonal.
SLACK = 0.05


class Neighbourhoods(NamedTuple):
    """The k-th related person is the last of `people[starts[k]:starts[k + 1]]`, after those they are conditioned on.

    The first `shared[k]` of these made up the previous list. `relationship` holds, list after list, the lower triangle
    of twice the kinship, from row `shared[k]` on.
    """

    starts: Ints
    people: Ints
    shared: Ints
    relationship: Floats


class Factor(NamedTuple):
    """The inverse of a covariance, as ``filter.T @ diag(1 / variance) @ filter``, and its trace with `relationship`."""

    filter: csc_array
    variance: Floats
    trace: float


@dataclass(frozen=True)
class Relatives:
    """`relationship` is twice the kinship, people x people, with a unit diagonal."""

    relationship: csr_array
    near: Neighbourhoods

    @classmethod
    def of(cls, kinship: csr_array, rank: Ints | None = None) -> Self:
        """`kinship` is symmetric, with nothing on its diagonal. People come in the order of `rank` in their family."""
        n = kinship.shape[0]
        relationship = csr_array(2 * kinship + eye_array(n)).sorted_indices()
        family = connected_components(kinship, directed=False)[1]
        size = np.bincount(family)[family]
        order = np.lexsort((np.arange(n) if rank is None else rank, family))
        order = order[size[order] > 1]
        starts, people, shared = _neighbourhoods(relationship, order, family[order], size[order] <= WHOLE_FAMILY)
        lengths = np.diff(starts)
        cells = np.empty((lengths * (lengths + 1) - shared * (shared + 1)).sum() // 2)
        near = Neighbourhoods(starts, people, shared, cells)
        _gather(near, relationship.indptr, relationship.indices, relationship.data)
        return cls(relationship, near)

    def factor(self, genetic: float, own: Floats) -> Factor:
        """Factor ``genetic * relationship + diag(own)``."""
        weights, variance, along = np.empty(len(self.near.people)), genetic + own, np.ones(len(own))
        _factor(self.near, genetic, own, weights, variance, along)
        return Factor(self.filter(weights), variance, float((along / variance).sum()))

    def filter(self, weights: Floats) -> csc_array:
        """Return the matrix with these weights on each related person's neighbourhood, and 1 for anyone else."""
        starts, people = self.near.starts, self.near.people
        alone = np.flatnonzero(np.diff(self.relationship.indptr) == 1)
        rows = np.append(people[starts[1:] - 1].repeat(np.diff(starts)), alone)
        entries = np.append(weights, np.ones(len(alone))), (rows, np.append(people, alone))
        return csc_array(entries, self.relationship.shape)


def _neighbourhoods(relationship: csr_array, order: Ints, family: Ints, whole: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the first three fields of `Neighbourhoods`. The other arguments are by place in `order`."""
    places = np.arange(len(order))
    shared = np.where(whole, places - np.searchsorted(family, family), 0)
    owner = places.repeat(shared + 1)
    member = np.arange(len(owner)) - (np.cumsum(shared + 1) - 1 - places)[owner]
    large = np.flatnonzero(~whole)
    pairs = relationship[order[large]][:, order[large]].tocoo()
    later, earlier, closeness = (part[pairs.row > pairs.col] for part in (pairs.row, pairs.col, pairs.data))
    ranked = np.lexsort((earlier, -closeness, later))
    closest = ranked[np.arange(len(ranked)) - np.searchsorted(later[ranked], later[ranked]) < CLOSEST]
    owner, member = np.append(owner, large[later[closest]]), np.append(member, large[earlier[closest]])
    starts = np.append(0, np.cumsum(np.bincount(owner, minlength=len(order))))
    return starts, order[member[np.lexsort((member, owner))]], shared


@inner_kernel
def _add_row(root: Floats, row: int, covariances: Floats, scale: float) -> float:
    """Fill a row of a Cholesky factor up to its diagonal. Returns the variance that the earlier rows explain."""
    explained = 0.0
    for j in range(row):
        value = scale * covariances[j]
        for k in range(j):
            value -= root[row, k] * root[j, k]
        root[row, j] = value / root[j, j]
        explained += root[row, j] ** 2
    return explained


@kernel
def _gather(near: Neighbourhoods, indptr: Ints, indices: Ints, values: Floats) -> None:
    """Fill `near.relationship` from a sparse matrix, shrinking any row that the rows before it contradict."""
    root, at = np.empty((WHOLE_FAMILY, WHOLE_FAMILY)), 0
    for k in range(len(near.shared)):
        people = near.people[near.starts[k] : near.starts[k + 1]]
        for row in range(near.shared[k], len(people)):
            first, last = indptr[people[row]], indptr[people[row] + 1]
            cells = near.relationship[at : at + row + 1]
            for j in range(row + 1):
                place = first + np.searchsorted(indices[first:last], people[j])
                cells[j] = values[place] if place < last and indices[place] == people[j] else 0.0
            explained = _add_row(root, row, cells, 1.0)
            for j in range(row if explained > 1 else 0):
                cells[j] /= math.sqrt(explained)
                root[row, j] /= math.sqrt(explained)
            root[row, row] = math.sqrt(1 + SLACK - min(explained, 1.0))
            at += row + 1


@inner_kernel
def condition(
    near: Neighbourhoods, k: int, at: int, genetic: float, own: Floats, work: Floats, weights: Floats
) -> tuple[float, int]:
    """Condition the k-th related person, whose relationships start `at`, under ``genetic * relationship + diag(own)``.

    Fills the person's row of the filter in `weights`, and returns their variance and where the next person starts.
    `work` carries the Cholesky factor and the relationships from one person to the next.
    """
    people, root = near.people[near.starts[k] : near.starts[k + 1]], work[0]
    last = len(people) - 1
    for row in range(max(near.shared[k] - 1, 0), last + 1):  # the previous person's `own` may have changed since
        if row >= near.shared[k]:
            for j in range(row + 1):
                work[1, row, j] = near.relationship[at + j]
            at += row + 1
        root[row, row] = math.sqrt(genetic + own[people[row]] - _add_row(root, row, work[1, row], genetic))
    mine = weights[near.starts[k] : near.starts[k + 1]]
    mine[last] = 1.0
    for j in range(last - 1, -1, -1):
        value = 0.0
        for row in range(j + 1, last + 1):
            value -= root[row, j] * mine[row]
        mine[j] = value / root[j, j]
    return root[last, last] ** 2, at


@kernel
def _factor(
    near: Neighbourhoods, genetic: float, own: Floats, weights: Floats, variance: Floats, along: Floats
) -> None:
    """Fill the filter's `weights`, and for each related person their `variance` and their row's f'Af in `along`."""
    work, at = np.empty((2, WHOLE_FAMILY, WHOLE_FAMILY)), 0
    for k in range(len(near.shared)):
        person, mine = near.people[near.starts[k + 1] - 1], weights[near.starts[k] : near.starts[k + 1]]
        variance[person], at = condition(near, k, at, genetic, own, work, weights)
        total = 0.0
        for row in range(len(mine)):
            total += mine[row] ** 2
            for j in range(row):
                total += 2 * mine[row] * mine[j] * work[1, row, j]
        along[person] = total
