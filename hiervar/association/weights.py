"""How much each variant counts in a set: by its frequency, by the user's weights, and by its annotations."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from hiervar.arrays import Bools, Floats, Ints
from hiervar.association.statistics import Scores

# ACAT-V tests variants with at most this many minor alleles together.
SCARCE_MAC = 10
# A set whose variants all have the lowest score is then weighted evenly, and not left without weights.
LEAST_RELEVANCE = 1e-12
# What GLOW assumes unless told: the rarest variants' log odds ratio, or effect in residual standard deviations.
USUAL_LOG_ODDS_RATIO, USUAL_STANDARD_EFFECT = 1.0, 0.5
USUAL_IMPORTANCE = 0.5


def beta_weights(maf: Floats, shape: tuple[float, float] | None = None) -> Floats:
    """Return a Beta density; by default Beta(1, 25), the customary weights that favour the rarest variants."""
    if shape is None:
        return 25 * (1 - maf) ** 24
    return np.exp(xlogy(shape[0] - 1, maf) + xlog1py(shape[1] - 1, -maf) - betaln(*shape))


def phred_relevance(phred: Floats) -> Floats:
    """Return the share of variants that rank below each PHRED-scaled score."""
    return np.maximum(-np.expm1(phred * (-np.log(10) / 10)), LEAST_RELEVANCE)


def glow_prior(scores: Scores, given: Floats) -> Floats:
    """Fill the gaps in one gene's rows of effect size and importance: by the mean of the rest, or else by stand-ins."""
    null, prior = scores.null, given.copy()
    largest = USUAL_LOG_ODDS_RATIO if null.binary else USUAL_STANDARD_EFFECT * np.sqrt(null.dispersion)
    stand_ins = (largest * beta_weights(scores.maf) / beta_weights(np.zeros(1)), USUAL_IMPORTANCE)
    for values, stand_in in zip(prior.T, stand_ins, strict=True):
        missing = np.isnan(values)
        values[missing] = stand_in if missing.all() else values[~missing].mean()
    return prior


@dataclass(frozen=True)
class Weighting:
    """How much each column of a set counts.

    Attributes
    ----------
    score : multiplies the column's score
    cauchy : the weight of its p-value in ACAT-V
    scarce : true if ACAT-V gives it no p-value of its own
    relevance : what one annotation says of it, from 0 to 1; only STAAR applies this
    prior : for GLOW, a row for each column: its effect size if it is causal, and the chance that it is
    """

    score: Floats
    cauchy: Floats
    scarce: Bools
    relevance: Floats
    prior: Floats | None = None

    @classmethod
    def of(cls, scores: Scores, weights: Floats | None = None) -> Self:
        maf = scores.maf
        weights = beta_weights(maf) if weights is None else weights
        return cls(weights, weights**2 * maf * (1 - maf), np.round(scores.total) <= SCARCE_MAC, np.ones(len(maf)))

    def take(self, columns: Ints) -> Self:
        each = (self.score[columns], self.cauchy[columns], self.scarce[columns], self.relevance[columns])
        return type(self)(*each, None if self.prior is None else self.prior[columns])

    def flat(self) -> Self:
        """Return the weighting by Beta(1, 1)."""
        return replace(self, score=np.ones(len(self.score)), cauchy=self.cauchy / self.score**2)

    def annotated(self, power: float) -> Self:
        """Apply the relevance: to the scores at this power, and in full to the weights of ACAT-V."""
        return replace(self, score=self.score * self.relevance**power, cauchy=self.cauchy * self.relevance)
