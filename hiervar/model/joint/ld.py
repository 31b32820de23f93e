"""Variants in linkage disequilibrium (LD), which compete for a signal because they share many carriers."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.base.arrays import Bools, Floats, Ints

RIVAL, CLOSE, IDENTICAL = 0.2, 0.45, 0.999  # squared correlations
COVERAGE = 0.95


def find_rivals(dosage: csc_array) -> csr_array:
    """Return a symmetric variants x variants matrix with the squared correlation of each rival pair."""
    counts = dosage.astype(float)
    products, mean = (counts.T @ counts).tocoo(), counts.sum(axis=0) / np.sqrt(dosage.shape[0])
    variance, (first, second) = products.diagonal() - mean**2, products.coords
    correlation = (products.data - mean[first] * mean[second]) / np.sqrt(variance[first] * variance[second] + 1e-12)
    rival = (first != second) & (correlation >= np.sqrt(RIVAL))
    return csr_array((correlation[rival] ** 2, (first[rival], second[rival])), shape=products.shape)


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


def followers(rivals: csr_array, log_bf: Floats) -> Bools:
    """Mark the variants that nearly repeat another's signal. A lack of signal does count once for each variant."""
    starts, members = rival_groups(rivals >= CLOSE, log_bf)
    leader = np.empty(len(members), int)
    leader[members] = np.repeat(members[starts[:-1]], np.diff(starts))
    return (leader != np.arange(len(leader))) & (log_bf[leader] > 0)


def credible_sets(rivals: csr_array, causal: Ints, gene_probability: float) -> Ints:
    """Number the smallest sets of rivals that hold a causal variant with 95% probability; 0 is no set.

    `causal` is sweeps x variants, given that the gene matters.
    """
    labels, counts = np.zeros(causal.shape[1], int), causal.sum(axis=0)
    identical = rivals >= IDENTICAL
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
            # Which of several equal twins would be left out is mere chance, so none is.
            twins = [twin for one in members for twin in _rivals_of(identical, one) if counts[twin] > counts[one] / 2]
            labels[[*members, *(twin for twin in twins if not labels[twin])]] = labels.max() + 1
    return labels
