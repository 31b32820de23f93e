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


def beta_weights(maf: Floats, shape: tuple[float, float] | None = None) -> Floats:
    """Return a Beta density; by default Beta(1, 25), the customary weights that favour the rarest variants."""
    if shape is None:
        return 25 * (1 - maf) ** 24
    return np.exp(xlogy(shape[0] - 1, maf) + xlog1py(shape[1] - 1, -maf) - betaln(*shape))


def phred_relevance(phred: Floats) -> Floats:
    """Return the share of variants that rank below each PHRED-scaled score."""
    return np.maximum(-np.expm1(phred * (-np.log(10) / 10)), LEAST_RELEVANCE)


@dataclass(frozen=True)
class Weighting:
    """How much each column of a set counts.

    Attributes
    ----------
    score : multiplies the column's score
    cauchy : the weight of its p-value in ACAT-V
    scarce : true if ACAT-V gives it no p-value of its own
    relevance : what one annotation says of it, from 0 to 1; only STAAR applies this
    """

    score: Floats
    cauchy: Floats
    scarce: Bools
    relevance: Floats

    @classmethod
    def of(cls, scores: Scores, weights: Floats | None = None) -> Self:
        maf = scores.maf
        weights = beta_weights(maf) if weights is None else weights
        return cls(weights, weights**2 * maf * (1 - maf), np.round(scores.total) <= SCARCE_MAC, np.ones(len(maf)))

    def take(self, columns: Ints) -> Self:
        return type(self)(self.score[columns], self.cauchy[columns], self.scarce[columns], self.relevance[columns])

    def flat(self) -> Self:
        """Return the weighting by Beta(1, 1)."""
        return replace(self, score=np.ones(len(self.score)), cauchy=self.cauchy / self.score**2)

    def annotated(self, power: float) -> Self:
        """Apply the relevance: to the scores at this power, and in full to the weights of ACAT-V."""
        return replace(self, score=self.score * self.relevance**power, cauchy=self.cauchy * self.relevance)
