"""Find the common variants that a gene's model should be adjusted for, without fitting a model for each."""

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.sparse_columns import Columns
from hiervar.association.variant.table import variant_table
from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.genotypes import Genotypes
from hiervar.null.family import NullModel

# Signals in one region mostly repeat each other. One is added while it still has this p, given those before it.
STILL_INFORMATIVE = 1e-3
MOST_SIGNALS = 20
NEARLY_NORMAL = 100  # the variance of a score, in the null model's unit, from which its skew hardly matters
REPEATED = 1e-6  # the share of its variance that the signals before it must leave to a variant


def rough_p(scores: ScoreStatistics) -> Floats:
    """Return p-values that are good enough to choose covariates by. The exact tests are slow for common variants."""
    p, skewed = np.exp(scores.log_p()), np.flatnonzero(scores.variance * scores.null.dispersion < NEARLY_NORMAL)
    p[skewed] = variant_table(scores.take(skewed))["p"]
    return p


def independent_signals(scores: ScoreStatistics) -> list[int]:
    """Choose columns one at a time, the strongest first, by their scores given those before."""
    null, (rows, values) = scores.null, scores.doses.entries()
    starts = np.append(0, np.cumsum(scores.doses.stops - scores.doses.starts)).astype(np.int32)
    doses = csc_array((values, rows, starts), (len(null.y), len(scores.score)))
    score, variance, chosen = scores.score.copy(), np.nan_to_num(scores.variance), list[int]()
    shared = np.empty((0, len(score)))  # each column's covariance with what was new in each chosen one
    while len(chosen) < MOST_SIGNALS:
        chi2 = score**2 / np.where(variance > REPEATED * scores.variance, variance, np.inf)
        best = int(chi2.argmax())
        if chosen and chi2[best] < chdtri(1, STILL_INFORMATIVE):
            break
        chosen.append(best)
        if not chi2[best]:  # the covariates explain them all
            break
        weighted = doses[:, [best]].toarray()[:, 0] * null.weights
        covariance = weighted @ doses - scores.projection @ scores.projection[best] - shared[:, best] @ shared
        new = covariance / np.sqrt(covariance[best])
        score -= new * score[best] / new[best]
        variance, shared = variance - new**2, np.vstack([shared, new])
    return chosen


def acting_in_pairs(null: NullModel, candidates: Genotypes, has_rare: Bools) -> Ints:
    """Return the common variants whose carriers with a second allele differ from what the two would do by adding up.

    That allele is a second copy, a rare allele of the gene, or another of the variants that are returned.
    The test errs towards keeping a variant, which costs only time: a large additive effect, or few pairs, may pass it.
    """
    calls, found = candidates.best_guess, np.zeros(len(candidates.mac), bool)
    for _ in range(2):
        others = has_rare + calls @ found.astype(float)
        for j in np.flatnonzero(~found):
            found[j] = _is_more_than_additive(null, calls[:, [j]].toarray()[:, 0], others)
        if not found.any():
            break
    return np.flatnonzero(found)


def _is_more_than_additive(null: NullModel, own: Ints, others: Floats) -> bool:
    if not (paired := (own > 0) & (own + others >= 2)).any():
        return False
    scores = ScoreStatistics.of(null, Columns.of(csc_array(np.column_stack([own, others, paired]))))
    covariance = scores.covariance()
    contrast = np.append(-np.linalg.pinv(covariance[:2, :2]) @ covariance[:2, 2], 1)
    variance = contrast @ covariance @ contrast
    if variance < REPEATED * covariance[2, 2]:  # as when every carrier has two
        return True
    return bool((contrast @ scores.score) ** 2 > chdtri(1, STILL_INFORMATIVE) * variance)
