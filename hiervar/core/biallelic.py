"""Who has rare alleles on both copies of a gene: homozygotes, hemizygotes and compound heterozygotes.

Phase decides where all of a person's alleles in the gene are in one phase set. Otherwise two variants are taken to be
in trans, unless they nearly always travel together. So do a founder allele and a rarer one, in the cases of a recessive
disease. But then the founder allele also meets itself, and off X and Y its homozygotes show how often to expect that.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from hiervar.base.arrays import Bools, Floats, Ints, kernel
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes

TOGETHER = 0.7  # the share of the rarer variant's carriers who have the other, from which the two are in cis
BY_CHANCE = 1e-3  # unless pairing in trans would give so many with this probability
SINGLE_COPY = ("X", "Y")  # the chromosomes on which a dosage of 2 is mostly one allele


class Alleles(NamedTuple):
    """Minor alleles, in the order of their holders. A holder is one person in one gene.

    Two alleles of a holder are in trans if their `haplotype` differs. A homozygote has a row for each copy.
    """

    holder: Ints
    gene: Ints
    person: Ints
    variant: Ints
    haplotype: Ints
    homozygous: Bools

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)._make(values[chosen] for values in self)

    @property
    def starts(self) -> Ints:
        """Each holder's first row."""
        return np.flatnonzero(np.diff(self.holder, prepend=-1))

    def all_alike(self, values: Ints) -> Bools:
        """Tell for each row whether its holder's rows all have one value."""
        starts = self.starts
        alike = np.minimum.reduceat(values, starts) == np.maximum.reduceat(values, starts)
        return alike.repeat(np.diff(starts, append=len(values)))

    @property
    def on_both_copies(self) -> Bools:
        """Mark the rows of the holders who are biallelic."""
        return ~self.all_alike(self.haplotype)


class PairBias(NamedTuple):
    """What no effect looks like in people with two alleles: by variant, and the further shift of its homozygotes.

    The variants on X and Y are not `diploid`, and most of their homozygotes are males with one allele.
    """

    bias: Bias
    homozygote_shift: Floats
    diploid: Bools

    def take(self, variants: Ints | slice) -> Self:
        return type(self)(self.bias.take(variants), self.homozygote_shift[variants], self.diploid[variants])

    def of_groups(self, alleles: Alleles, group: Ints) -> Bias:
        """Return the bias of each group of holders, given each allele's group, numbered from 0 with no gaps."""
        own = self.take(alleles.variant)
        shift = own.bias.shift + alleles.homozygous * own.homozygote_shift
        return Bias(*(np.bincount(group, values) / np.bincount(group) for values in (shift, own.bias.inflation)))


def held_alleles(genotypes: Genotypes, gene: Ints, diploid: Bools, *, fewest: int = 2) -> Alleles:
    """List the alleles of those who have at least so many in a gene. `gene` numbers the columns, and never falls."""
    calls = genotypes.best_guess
    bounds = calls.indptr[np.append(np.flatnonzero(np.diff(gene, prepend=-1)), len(gene))]
    enough = np.empty(calls.nnz, bool)
    _mark_holders(bounds, calls.indices, calls.data, fewest, np.zeros(calls.shape[0], np.int32), enough)
    entries = np.flatnonzero(enough)
    variant, person = calls.indptr.searchsorted(entries, "right") - 1, calls.indices[entries]
    _, holder = np.unique(gene[variant].astype(np.int64) * calls.shape[0] + person, return_inverse=True)
    found = Alleles(holder, gene[variant], person, variant, variant, calls.data[entries] == 2)
    found = found._replace(haplotype=_travelling_together(found, np.diff(calls.indptr), diploid)[variant])

    rows = np.argsort(holder, kind="stable")
    rows = rows.repeat(1 + found.homozygous[rows])
    alleles = found.where(rows)
    haplotype = alleles.haplotype
    if genotypes.phase is not None and len(rows):
        phase = genotypes.phase[alleles.person, alleles.variant]
        haplotype = np.where(alleles.all_alike(np.abs(phase)) & (phase != 0), phase > 0, haplotype)
    second_copy = np.diff(rows, prepend=-1) == 0
    return alleles._replace(haplotype=np.where(alleles.homozygous, -1 - second_copy, haplotype))


def homozygote_counts(genotypes: Genotypes, groups: dict[str, Bools]) -> pd.DataFrame:
    """Count each variant's `homozygotes`, and those in each group, such as `case_homozygotes`."""
    calls = genotypes.best_guess
    entries = np.flatnonzero(calls.data == 2)
    variant, person = calls.indptr.searchsorted(entries, "right") - 1, calls.indices[entries]
    chosen = {"homozygotes": variant} | {f"{name}_homozygotes": variant[own[person]] for name, own in groups.items()}
    return pd.DataFrame({name: np.bincount(own, minlength=calls.shape[1]) for name, own in chosen.items()})


def _travelling_together(held: Alleles, carriers: Ints, diploid: Bools) -> Ints:
    """Give one number to the variants that are taken to share a haplotype. `held` has one row for a homozygote."""
    shape = held.holder.max(initial=0) + 1, len(carriers)
    carried, dosage = (
        csc_array((1.0 + twice, (held.holder, held.variant)), shape) for twice in (0 * held.homozygous, held.homozygous)
    )
    shared = coo_array(csc_array(carried.T @ carried).sorted_indices())
    both = shared.data.astype(int)
    certain = csc_array(dosage.T @ dosage).sorted_indices().data > both  # a homozygote for one has the other in cis
    commoner = np.where(carriers[shared.row] > carriers[shared.col], shared.row, shared.col)
    fewer = np.minimum(carriers[shared.row], carriers[shared.col])
    homozygotes = np.bincount(held.variant, held.homozygous, len(carriers)) * diploid
    meets_itself = 2 * homozygotes[commoner] / (carriers + homozygotes)[commoner]
    unlikely = bdtrc(both - 1, fewer, meets_itself) < BY_CHANCE
    shared.data = (both >= np.maximum(TOGETHER * fewer, 2)) & (unlikely | certain)
    shared.eliminate_zeros()
    return connected_components(shared, directed=False)[1]


@kernel
def _mark_holders(bounds: Ints, people: Ints, dosage: Ints, fewest: int, alleles: Ints, enough: Bools) -> None:
    for gene in range(len(bounds) - 1):
        for entry in range(bounds[gene], bounds[gene + 1]):
            alleles[people[entry]] += dosage[entry]
        for entry in range(bounds[gene], bounds[gene + 1]):
            enough[entry] = alleles[people[entry]] >= fewest
        for entry in range(bounds[gene], bounds[gene + 1]):
            alleles[people[entry]] = 0
