"""What no effect looks like in people with two alleles.

Each allele has the background's shift, and a compound heterozygote needs a call at both sites. Cases from
consanguineous families are homozygous all over the genome, which would make a great many genes look recessive.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.sparse import csc_array

from hiervar.association.background import missing_shift
from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns
from hiervar.base.arrays import Floats, Ints
from hiervar.core.biallelic import SINGLE_COPY, PairBias
from hiervar.core.bias import Bias
from hiervar.core.genotypes import Genotypes
from hiervar.null.family import NullModel

EVIDENT = 3.0  # standard errors, with genes as the units; so it takes more than nine of them
LARGEST = 8.0
COMPARED = 6  # variants of a gene, whose missing calls show how far its gaps coincide


def pair_bias(
    null: NullModel, genotypes: Genotypes, variants: pd.DataFrame, bias: Bias, missing: Floats, autozygosity: float
) -> PairBias:
    """`variants` has each column's `gene` and `chrom`, and `missing` is the part of its shift due to missing calls."""
    second_site = np.zeros(len(missing))
    if missing.any():
        for columns in variants.groupby("gene", sort=False).indices.values():
            second_site[columns] = missing[columns] * _unshared_gaps(null, genotypes, np.asarray(columns), missing)
    diploid = ~variants["chrom"].isin(SINGLE_COPY).to_numpy()
    shift = bias.shift + diploid * (bias.shift - missing + second_site)
    return PairBias(Bias(shift, bias.inflation), diploid * (autozygosity - second_site), diploid)


def _unshared_gaps(null: NullModel, genotypes: Genotypes, columns: Ints, missing: Floats) -> float:
    """Return 0 if the same people lack calls at a gene's sites, and 1 if other people do at each."""
    columns = columns[missing[columns] != 0]
    if len(columns) < 2:
        return 1.0
    gaps = genotypes.missing[:, columns[np.argsort(-genotypes.mac[columns], kind="stable")[:COMPARED]]]
    alone, either = (missing_shift(null, own)[0] for own in (gaps, csc_array(gaps[:, 1:] + gaps[:, :-1])))
    mean = (alone[1:] + alone[:-1]) / 2
    return float(np.clip(either @ mean / (mean @ mean + 1e-300) - 1, 0, 1))


def homozygote_shift(null: NullModel, dosage: csc_array, gene: pd.Series, shift: Floats) -> float:
    """Return what the homozygotes of these variants show beyond their own `shift`, or 0 if that is not evident."""
    homozygous = csc_array(dosage > 1.5)
    seen = np.flatnonzero(np.diff(homozygous.indptr))
    if len(seen) <= EVIDENT**2:
        return 0.0
    scores, number = ScoreStatistics.of(null, Columns.of(homozygous[:, seen])), pd.factorize(gene)[0][seen]

    def by_gene(further: float) -> Floats:
        return null.unit * np.bincount(number, scores.score - scores.under_shift(shift[seen] + further)[0])

    excess, information = by_gene(0.0), null.unit**2 * np.nansum(scores.variance)
    if excess.sum() ** 2 <= EVIDENT**2 * np.maximum(excess @ excess, information):
        return 0.0
    end = np.copysign(LARGEST, excess.sum())
    return float(end if by_gene(end).sum() * end > 0 else brentq(lambda further: by_gene(further).sum(), 0, end))
