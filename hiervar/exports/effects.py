"""Effect sizes that agree with the reported p-values, for tools that recompute p from beta and its standard error."""

import numpy as np
import pandas as pd

from hiervar.arrays import Floats
from hiervar.association.tails import chi2_from_log_p

_WITH_SCORE = np.array([[1], [-1], [-1], [1]])  # how the score moves each cell of the table of alleles


def log_odds_ratios(variants: pd.DataFrame, case_share: float) -> tuple[Floats, Floats]:
    """Return each variant's log odds ratio and standard error, whose ratio is the z of its p-value.

    `score_beta` will not do: for one carrier who is a case, where 1% of people are, it is 100.
    """
    score_beta, score_se, maf, neg_log10_p = variants[["score_beta", "score_se", "maf", "neg_log10_p"]].to_numpy().T
    variance = score_se**-2
    # The 2 x 2 table of alleles that has this score and variance, and so is adjusted for the covariates. Its cells
    # are the minor allele in cases and in controls, then the major allele in each.
    expected = variance / np.array([f * share for f in (1 - maf, maf) for share in (1 - case_share, case_share)])
    shift = _WITH_SCORE * score_beta * variance
    # A cell that falls short may be empty. Padding its expectation too keeps the effect's sign that of the score.
    padding = 0.5 * (shift <= 0)
    observed = np.maximum(expected + shift, 0) + padding
    size = np.abs((_WITH_SCORE * np.log(observed / (expected + padding))).sum(axis=0))

    z = np.sqrt(chi2_from_log_p(-neg_log10_p * np.log(10)))
    # Exact tests often give p = 1, where size / z is infinite. There the effect gives way instead.
    widest = np.maximum(score_se, np.sqrt((1 / observed).sum(axis=0)))
    se = np.divide(size, z, out=widest.copy(), where=(size > 0) & (size < z * widest))
    return np.where(score_beta < 0, -z, z) * se + 0.0, se  # adding zero turns -0.0 into 0.0
