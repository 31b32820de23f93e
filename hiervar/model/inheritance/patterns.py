"""A gene's carriers, grouped by which variants they have on which copy, with a likelihood curve for each group.

A person is in one group only, so the groups' curves add, given the intercept and covariates.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.sparse import csc_array

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.biallelic import Alleles, PairBias
from hiervar.model.curves import LIMIT, Curves, genotype_curves
from hiervar.null.family import NullModel

STEP = 0.025
EFFECTS = np.linspace(-LIMIT, LIMIT, round(2 * LIMIT / STEP) + 1)
NEGLIGIBLE_MOVE = 0.2  # the squared distance by which the carriers move the coefficients, in standard errors


class Patterns(NamedTuple):
    """Pattern k has the alleles `starts[k]:starts[k + 1]` of `variant`, in the order of their `haplotype`.

    Attributes
    ----------
    log_ratio : patterns x EFFECTS
    touched_starts, touched : the patterns that each variant is in
    """

    starts: Ints
    variant: Ints
    haplotype: Ints
    log_ratio: Floats
    touched_starts: Ints
    touched: Ints


def find_patterns(null: NullModel, alleles: Alleles, bias: PairBias) -> tuple[Patterns, Ints, float]:
    """Return the patterns, the variants that they number, and the log likelihood ratio of no effect in any of them."""
    involved, variant = np.unique(alleles.variant, return_inverse=True)
    starts, numbers = alleles.starts, dict[tuple[tuple[int, int], ...], int]()
    pairs = list(zip(alleles.haplotype.tolist(), variant.tolist(), strict=True))
    spans = pairwise([*starts.tolist(), len(pairs)])
    pattern = np.array([numbers.setdefault(tuple(sorted(pairs[a:b])), len(numbers)) for a, b in spans])
    people = csc_array((np.ones(len(pattern)), (alleles.person[starts], pattern)), (len(null.y), len(numbers)))

    biallelic = np.zeros(len(numbers), bool)
    biallelic[pattern] = alleles.on_both_copies[starts]
    shift, inflation = bias.of_groups(alleles, pattern.repeat(np.diff(starts, append=len(pairs))))
    baseline, log_cost = _baseline(null, people, biallelic, shift)
    log_ratio = _tabulated(genotype_curves(baseline, people)) / inflation[:, None]

    haplotype, member = np.array([pair for key in numbers for pair in key], np.int64).T.copy()
    sizes = np.array([len(key) for key in numbers])
    touched = csc_array((np.ones(len(member)), (np.arange(len(sizes)).repeat(sizes), member)))
    layout = touched.indptr.astype(np.int64), touched.indices.astype(np.int64)
    return Patterns(np.append(0, sizes.cumsum()), member, haplotype, log_ratio, *layout), involved, log_cost


def _baseline(null: NullModel, people: csc_array, biallelic: Bools, shift: Floats) -> tuple[NullModel, float]:
    """Return a model with nothing left to fit, from which effects are measured, and its log likelihood ratio.

    The null model's risk includes the cases that the gene explains. Here it is fitted again, with one effect for those
    with two alleles and one for those with one.
    """
    family, doses = null.family, null.doses(people)
    start = null.eta + doses @ (null.unit * shift)
    without = eta = start
    kinds = csc_array(people @ csc_array(np.column_stack([own for own in (biallelic, biallelic == 0) if own.any()])))
    pull = (null.doses(kinds) * null.residual[:, None]).T @ null.basis
    if (pull**2).sum() > NEGLIGIBLE_MOVE:
        curves = genotype_curves(null, kinds)
        peaks = curves.nodes[np.arange(len(curves)), curves.log_ratio.argmax(axis=1)]
        offset = null.doses(kinds) @ peaks
        eta = null.refitted(null.eta + offset) - offset + start - null.eta
        without = null.refitted(start) if shift.any() else start
    log_cost = family.log_likelihood(null.y, eta, null.dispersion)
    log_cost -= family.log_likelihood(null.y, without, null.dispersion)
    mu = family.mean(eta)
    weights, residual = family.weights(mu, null.dispersion), (null.y - mu) / null.dispersion
    return replace(null, eta=eta, mu=mu, weights=weights, residual=residual, basis=null.basis[:, :0]), log_cost


def _tabulated(curves: Curves) -> Floats:
    table, (grids, which) = np.empty((len(curves), len(EFFECTS))), curves.grids()
    for number, nodes in enumerate(grids):
        table[which == number] = CubicSpline(nodes, curves.log_ratio[which == number], axis=1)(EFFECTS)
    return table - table[:, [len(EFFECTS) // 2]]
