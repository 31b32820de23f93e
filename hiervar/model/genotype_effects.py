"""Each variant's effect for the genotypes that the study has of it, over both modes of inheritance."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.biallelic import SINGLE_COPY
from hiervar.core.result_columns import PER_ALLELE
from hiervar.model.fitted import FittedModel

NEARLY_ALL = 0.9  # a share of carriers with two alleles, from which theirs is the main genotype
FEW_HOMOZYGOTES = 0.05  # the share of the carriers on X, up to which they are taken for females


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
            own, share = rows[here] - fitted.genes.starts[gene], modes.share[gene]
            first, second = modes.weighed[gene].additive[own], modes.weighed[gene].posterior
            mass[here] = first + share * (np.where(copies[here, None] == 1, second.one[own], second.two[own]) - first)
            causal[here] = (1 - share) * first.sum(axis=1, dtype=float) + share * second.two[own].sum(axis=1)
        return cls(mass, copies, np.minimum(causal, 1))


def main_mass(fitted: FittedModel) -> Floats:
    """Return the mass of all main genotypes. To spare a copy, the weighed genes are mixed into the fit's own."""
    mass, rows = fitted.solution().mass, fitted.genes.rows_of(np.array(sorted(fitted.modes().weighed), int))
    mass[rows] = GenotypeEffects.of(fitted, rows, main_copies(fitted, rows)).mass
    return mass


def main_copies(fitted: FittedModel, rows: Ints | slice = slice(None)) -> Ints:
    """Return the alleles in each variant's main genotype: one, unless its carriers have two."""
    return 1 + (_share_with_two(fitted.variants.iloc[rows]) >= NEARLY_ALL)


def genotype_names(fitted: FittedModel) -> pd.Series:
    variants, two = fitted.variants, main_copies(fitted) == 2
    on_x, on_y = (variants["chrom"].isin([chrom]).to_numpy() for chrom in SINGLE_COPY)
    has_males = _homozygotes(variants)[on_x].sum() > FEW_HOMOZYGOTES * variants["carriers"][on_x].sum()
    kinds = {
        "hemizygous": two & (on_y | on_x & has_males),
        "homozygous": two,
        "carrier": (on_x | on_y) & fitted.counted,
        PER_ALLELE: _sexes_averaged(fitted),
    }
    number = np.select(list(kinds.values()), range(len(kinds)), len(kinds))
    return pd.Series(pd.array([*kinds, "heterozygous"], dtype="str").take(number), variants.index)


def with_two_alleles(fitted: FittedModel) -> Ints:
    """Return the variants that have a homozygote, or a compound heterozygote in a gene that probably needs two."""
    found: Bools = (_homozygotes(fitted.variants) > 0) & ~(_sexes_averaged(fitted) & (main_copies(fitted) == 1))
    modes = fitted.modes()
    for gene, own in modes.weighed.items():
        found[fitted.genes.starts[gene] + own.paired] |= modes.share[gene] > 0.5
    return np.flatnonzero(found)


def _sexes_averaged(fitted: FittedModel) -> Bools:
    """Mark the variants on X and Y that may be in both sexes, in a fit that cannot tell their effects apart."""
    variants = fitted.variants
    if fitted.hints and fitted.hierarchy.sparse:
        return np.zeros(len(variants), bool)
    homozygotes = np.bincount(fitted.gene_of, _homozygotes(variants))[fitted.gene_of]
    carriers = np.bincount(fitted.gene_of, variants["carriers"].to_numpy(float, na_value=np.nan))[fitted.gene_of]
    return variants["chrom"].isin(SINGLE_COPY).to_numpy() & ~(homozygotes <= FEW_HOMOZYGOTES * carriers)


def _share_with_two(variants: pd.DataFrame) -> Floats:
    return _homozygotes(variants) / variants["carriers"].to_numpy(float, na_value=np.nan).clip(1)


def _homozygotes(variants: pd.DataFrame) -> Floats:
    return variants.reindex(columns=["homozygotes"])["homozygotes"].to_numpy(float, na_value=np.nan)
