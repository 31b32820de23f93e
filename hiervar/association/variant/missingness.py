"""Whether a variant's missing calls fall evenly on cases and controls."""

import numpy as np
from scipy.special import bdtr

from hiervar.base.arrays import Floats
from hiervar.core.genotypes import Genotypes
from hiervar.null.family import NullModel
from hiervar.stats.tails import SMALLEST_P


def missingness_p(null: NullModel, genotypes: Genotypes) -> Floats:
    """Test whether missing calls fall on cases in proportion to their number. NaN for a quantitative trait.

    The binomial test is a cheap stand-in for Fisher's, and errs on the safe side when many calls are missing.
    """
    missing = np.diff(genotypes.missing.indptr)
    if "case" not in null.groups:
        return np.full(len(missing), np.nan)
    cases, share = (null.y @ genotypes.missing).astype(int), null.y.mean()
    if genotypes.absent is not None:  # those who lack the chromosome do not count
        absent_cases = (null.y @ genotypes.absent).astype(int)
        missing, cases = missing - genotypes.lacking, cases - absent_cases
        share = (null.cases - absent_cases) / np.maximum(len(null.y) - genotypes.lacking, 1)
    smaller_tail = np.minimum(bdtr(cases, missing, share), bdtr(missing - cases, missing, 1 - share))
    return np.clip(2 * smaller_tail, SMALLEST_P, 1)
