"""Variants that compete for a signal because they share many of their carriers."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.arrays import Floats, Ints

SMALLEST_R2 = 0.2
COVERAGE = 0.95


def find_rivals(dosage: csc_array) -> csr_array:
    """Return a symmetric variants x variants matrix that marks the rival pairs."""
    products = (dosage.T.astype(float) @ dosage.astype(float)).tocoo()
    size, (first, second) = products.diagonal(), products.coords
    rival = (first != second) & (products.data**2 >= SMALLEST_R2 * size[first] * size[second])
    return csr_array((rival[rival], (first[rival], second[rival])), shape=products.shape)


def _rivals_of(rivals: csr_array, variant: int) -> Ints:
    return rivals.indices[rivals.indptr[variant] : rivals.indptr[variant + 1]]


def rival_groups(rivals: csr_array, importance: Floats) -> tuple[Ints, Ints]:
    """Group each variant, the most important first, with its rivals that are still free. Returns starts and members."""
    leader = np.full(len(importance), -1)
    order = np.argsort(-importance, kind="stable")
    for rank, variant in enumerate(order):
        if leader[variant] < 0:
            members = np.append(_rivals_of(rivals, variant), variant)
            leader[members[leader[members] < 0]] = rank
    members = order[np.argsort(leader[order], kind="stable")]
    return np.append(np.flatnonzero(np.diff(leader[members], prepend=-1)), len(members)), members


def credible_sets(rivals: csr_array, causal: Ints, gene_probability: float) -> Ints:
    """Number the smallest sets of rivals that hold a causal variant with 95% probability; 0 is no set.

    `causal` is sweeps x variants, given that the gene matters.
    """
    labels, counts = np.zeros(causal.shape[1], int), causal.sum(axis=0)
    needed = COVERAGE * len(causal) / max(gene_probability, 1e-9)
    for lead in np.argsort(-counts.astype(int), kind="stable"):
        free = [variant for variant in _rivals_of(rivals, lead) if not labels[variant]]
        if labels[lead] or not free or counts[[lead, *free]].sum() < needed:
            continue
        members, covered = [lead], causal[:, lead] > 0
        while covered.sum() < needed and free:
            members.append(free.pop(int(causal[~covered][:, free].sum(axis=0).argmax())))
            covered |= causal[:, members[-1]] > 0
        if covered.sum() >= needed:
            labels[members] = labels.max() + 1
    return labels
