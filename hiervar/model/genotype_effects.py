"""Each variant's effect for the genotypes that the study has of it, over both modes of inheritance."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.biallelic import SINGLE_COPY
from hiervar.model.fitted import FittedModel


class GenotypeEffects(NamedTuple):
    """For some variants, given that their genes matter.

    Attributes
    ----------
    mass : variants x nodes, the probability of being causal with this effect per allele, and not with none
    copies : the alleles in the genotype, by which the nodes are multiplied
    causal : the probability of being causal, in this genotype or another
    """

    mass: Floats
    copies: Ints
    causal: Floats

    @classmethod
    def of(cls, fitted: FittedModel, rows: Ints, copies: Ints) -> Self:
        """`rows` must ascend."""
        mass, modes = fitted.solution().mass[rows], fitted.modes()
        causal, gene_of = mass.sum(axis=1, dtype=float), fitted.gene_of[rows]
        for gene in modes.weighed.keys() & np.unique(gene_of).tolist():
            here = slice(*gene_of.searchsorted([gene, gene + 1]))
            second, own, share = (
                modes.weighed[gene].posterior,
                rows[here] - fitted.genes.starts[gene],
                modes.share[gene],
            )
            mass[here] += share * (np.where(copies[here, None] == 1, second.one[own], second.two[own]) - mass[here])
            causal[here] += share * (second.two[own].sum(axis=1) - causal[here])
        return cls(mass, copies, np.minimum(causal, 1))


def main_copies(variants: pd.DataFrame) -> Ints:
    """Return the alleles in each variant's main genotype: one, unless every carrier has two."""
    return 1 + (_homozygotes(variants) >= variants["carriers"].to_numpy(float, na_value=np.nan).clip(1))


def genotype_names(variants: pd.DataFrame) -> pd.Series:
    """Name each variant's main genotype. Counts and statistics may not say whether a carrier on X is male."""
    two, single = main_copies(variants) == 2, variants["chrom"].isin(SINGLE_COPY).to_numpy()
    number = np.select([two & single, two, single & np.isnan(_homozygotes(variants))], [1, 2, 3])
    names = pd.array(["heterozygous", "hemizygous", "homozygous", "one allele"], dtype="str")
    return pd.Series(names.take(number), variants.index)


def with_two_alleles(fitted: FittedModel) -> Ints:
    """Return the variants that have a homozygote, or a compound heterozygote in a gene that probably needs two."""
    found: Bools = _homozygotes(fitted.variants) > 0
    modes = fitted.modes()
    for gene, own in modes.weighed.items():
        found[fitted.genes.starts[gene] + own.paired] |= modes.share[gene] > 0.5
    return np.flatnonzero(found)


def _homozygotes(variants: pd.DataFrame) -> Floats:
    return variants.reindex(columns=["homozygotes"])["homozygotes"].to_numpy(float, na_value=np.nan)
