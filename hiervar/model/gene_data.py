"""All that the hierarchical model needs to know about the data: curves and scores, gene by gene."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from hiervar.base.arrays import Floats, Ints
from hiervar.core.biallelic import PairBias
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.model.curves import Curves
from hiervar.model.marginal import integral_table
from hiervar.null.family import NullModel

BATCH_VARIANTS = 5000  # bounds the memory that draws x variants take


def gene_batches(starts: Ints, genes: Ints, size: int) -> list[Ints]:
    """Split these genes into runs of about so many variants."""
    batch_of = np.cumsum(np.diff(starts)[genes]) // size
    return np.split(genes, np.flatnonzero(np.diff(batch_of)) + 1) if len(genes) else []


@dataclass(frozen=True)
class GeneData:
    """Variants in genes. Gene g holds rows `starts[g]` to `starts[g + 1]` of `curves` and `design`.

    `linkage` (genes x 1 x 1, or genes x regimes x scales) is what the product of a gene's curves misses of its log
    likelihood ratio because variants share carriers. `copies` is the number of genes that each stands for, if not 1.
    """

    curves: Curves
    design: Floats
    starts: Ints
    linkage: Floats
    copies: Floats | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows(self, gene: int) -> slice:
        return slice(self.starts[gene], self.starts[gene + 1])

    def rows_of(self, genes: Ints) -> Ints:
        sizes = np.diff(self.starts)[genes]
        return np.arange(sizes.sum()) + np.repeat(self.starts[genes] - (np.cumsum(sizes) - sizes), sizes)

    def take(self, genes: Ints) -> Self:
        rows, starts = self.rows_of(genes), np.append(0, np.cumsum(np.diff(self.starts)[genes]))
        copies = None if self.copies is None else self.copies[genes]
        return type(self)(self.curves[rows], self.design[rows], starts, self.linkage[genes], copies)

    def batches(self, genes: Ints, size: int = BATCH_VARIANTS) -> list[Ints]:
        return gene_batches(self.starts, genes, size)

    @cached_property
    def _integrals(self) -> tuple[Floats, Floats]:
        return integral_table(self.curves)

    def data(self, states: tuple[int, int]) -> dict[str, Floats | Ints]:
        """Return the arrays that change with the genes, by their names in the PyMC model."""
        table, peak = self._integrals
        offset = np.add.reduceat(peak, self.starts[:-1])[:, None, None] + self.linkage + np.zeros(states)
        return {
            "scores": self.design,
            "table": table,
            "at_zero": np.exp(-peak),
            "offset": offset,
            "starts": self.starts,
            "copies": np.ones(len(self)) if self.copies is None else self.copies,
        }


class PairedCalls(NamedTuple):
    """What the mode of two alleles needs. After the gene's variants come the `founders`, which `null` allows for."""

    null: NullModel
    genotypes: Genotypes
    bias: PairBias
    founders: list[str]


class GeneCalls(NamedTuple):
    """A gene's null model, and the dosages, bias and site numbers of its variants.

    `outside` holds the dosages of variants nearby that show signal, but are neither in the fit nor covariates.
    Variants that are known to be `independent` gain nothing from the joint sampler. Only real people can be `paired`.
    """

    null: NullModel
    dosage: csc_array
    bias: Bias
    sites: Ints
    outside: csc_array
    independent: bool = False
    paired: Callable[[], PairedCalls] | None = None
