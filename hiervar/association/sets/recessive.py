"""The test of two alleles: whether people with a mask's variants on both copies of the gene differ from the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import indicator_columns
from hiervar.association.variant.table import variant_table
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.biallelic import PairBias, held_alleles
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.null.family import NullModel
from hiervar.stats.tails import cauchy_log_p, p_from_log

WEIGHT = 0.2  # of this test in a gene's omnibus
CAP = 0.9  # on the p-values that are combined, since an exact test of a few people often gives 1


@dataclass(frozen=True)
class RecessiveTest:
    """`null` is the model's, in which one outlier of a quantitative trait cannot make a gene significant."""

    null: NullModel
    genotypes: Genotypes
    bias: PairBias

    def __call__(self, genes: Sequence[Ints], members: Bools) -> tuple[pd.DataFrame, Floats]:
        """Return a row for each mask of each gene, and each gene's log p. `members` is masks x columns."""
        size, used = len(genes) * len(members), members.any(axis=0)
        genes = [own[used[own]] for own in genes]
        columns = np.concatenate([np.empty(0, int), *genes])
        gene = np.arange(len(genes)).repeat([len(own) for own in genes])
        bias = self.bias.take(columns)
        alleles = held_alleles(self.genotypes.take(columns), gene, bias.diploid)

        rows, people, sizes, biases = [], [], [], []
        for number, mask in enumerate(members[:, columns]):
            own = alleles.where(mask[alleles.variant])
            own = own.where(own.on_both_copies)
            present, group = np.unique(own.gene, return_inverse=True)
            rows.append(present * len(members) + number)
            people.append(own.person[own.starts])
            sizes.append(np.bincount(group[own.starts]))
            biases.append(bias.of_groups(own, group))
        row, shifted = np.concatenate(rows), Bias.join(biases)
        scores = ScoreStatistics.of(self.null, indicator_columns(np.concatenate(people), np.concatenate(sizes)))
        scores = _against(scores, shifted)

        log_p = np.full(size, np.nan)
        log_p[row] = -np.log(10) * variant_table(scores)["neg_log10_p"]
        counts = pd.DataFrame(scores.carrier_counts(), row).reindex(range(size), fill_value=0)
        table = counts.rename(columns=lambda name: name.replace("carriers", "biallelic"))
        by_gene = [cauchy_log_p(own, cap=CAP) for own in log_p.reshape(-1, len(members))]
        return table.assign(p_recessive=p_from_log(log_p)), np.array(by_gene, float)


def _against(scores: ScoreStatistics, bias: Bias) -> ScoreStatistics:
    """A shift is measured from the fitted null, so the covariates take no part of it, however many people have it."""
    if not bias.shift.any() and (bias.inflation == 1).all():
        return scores
    taken = scores.under_shift(bias.shift)[0] * (scores.projection**2).sum(axis=1) / scores.variance
    return replace(scores, score=scores.score - taken).against(bias)


def with_recessive(log_p: Floats, recessive: Floats) -> Floats:
    """Take the test of two alleles into each gene's omnibus."""
    weights, capped = np.array([1 - WEIGHT, WEIGHT]), np.minimum(recessive, np.log(CAP))
    both = [cauchy_log_p(pair, weights) for pair in np.column_stack([log_p, capped])]
    return np.where(np.isnan(log_p), recessive, both)
