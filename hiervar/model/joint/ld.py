"""Variants in linkage disequilibrium (LD), which compete for a signal because they share many carriers."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from hiervar.base.arrays import Bools, Floats, Ints

LINKED, CLOSE, IDENTICAL = 0.2, 0.45, 0.999  # squared correlations
COVERAGE = 0.95


def ld_pairs(dosage: csc_array, least: float = LINKED) -> csr_array:
    """Return a symmetric variants x variants matrix with the squared correlation of each pair in LD."""
    counts = dosage.astype(float)
    products, mean = (counts.T @ counts).tocoo(), counts.sum(axis=0) / np.sqrt(dosage.shape[0])
    variance, (first, second) = products.diagonal() - mean**2, products.coords
    correlation = (products.data - mean[first] * mean[second]) / np.sqrt(variance[first] * variance[second] + 1e-12)
    linked = (first != second) & (correlation >= np.sqrt(least))
    return csr_array((correlation[linked] ** 2, (first[linked], second[linked])), shape=products.shape)


def _linked_to(ld: csr_array, variant: int) -> Ints:
    return ld.indices[ld.indptr[variant] : ld.indptr[variant + 1]]


def ld_groups(ld: csr_array, importance: Floats) -> tuple[Ints, Ints]:
    """Group each variant, the most important first, with the free ones in LD with it. Returns starts and members."""
    leader = np.full(len(importance), -1)
    order = np.argsort(-importance, kind="stable")
    for rank, variant in enumerate(order):
        if leader[variant] < 0:
            members = np.append(_linked_to(ld, variant), variant)
            leader[members[leader[members] < 0]] = rank
    members = order[np.argsort(leader[order], kind="stable")]
    return np.append(np.flatnonzero(np.diff(leader[members], prepend=-1)), len(members)), members


def proxies(ld: csr_array, log_bf: Floats, log_prior: Floats | float) -> Bools:
    """Mark the variants that nearly repeat another's signal. A lack of signal does count once for each variant."""
    starts, members = ld_groups(ld >= CLOSE, log_bf + log_prior)
    leader = np.empty(len(members), int)
    leader[members] = np.repeat(members[starts[:-1]], np.diff(starts))
    return (leader != np.arange(len(leader))) & (log_bf[leader] > 0)


def credible_sets(ld: csr_array, causal: Ints, gene_probability: float) -> Ints:
    """Number the smallest sets in LD that hold a causal variant with 95% probability; 0 is no set.

    A set also takes in any variant that is identical to a member and over half as probable. `causal` is sweeps x
    variants, given that the gene matters.
    """
    labels, counts = np.zeros(causal.shape[1], int), causal.sum(axis=0)
    identical = ld >= IDENTICAL
    needed = COVERAGE * len(causal) / max(gene_probability, 1e-9)
    for lead in np.argsort(-counts.astype(int), kind="stable"):
        free = [variant for variant in _linked_to(ld, lead) if not labels[variant]]
        if labels[lead] or not free or counts[[lead, *free]].sum() < needed:
            continue
        members, covered = [lead], causal[:, lead] > 0
        while covered.sum() < needed and free:
            members.append(free.pop(int(causal[~covered][:, free].sum(axis=0).argmax())))
            covered |= causal[:, members[-1]] > 0
        if covered.sum() >= needed:
            # Which of several equal twins would be left out is mere chance, so none is.
            twins = [twin for one in members for twin in _linked_to(identical, one) if counts[twin] > counts[one] / 2]
            labels[[*members, *(twin for twin in twins if not labels[twin])]] = labels.max() + 1
    return labels
