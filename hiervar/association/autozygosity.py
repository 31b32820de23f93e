"""How far homozygotes for harmless rare alleles lie from the null model.

Cases from consanguineous families are homozygous all over the genome, which would make a great many genes look
recessive. The homozygotes of the sampled genes show how large that shift is.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.sparse import csc_array

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns
from hiervar.base.arrays import Floats
from hiervar.null.family import NullModel

EVIDENT = 3.0  # standard errors, with genes as the units; so it takes more than nine of them
LARGEST = 8.0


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
