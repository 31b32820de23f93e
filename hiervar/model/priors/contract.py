"""What a prior is: a PyMC function from `Scores` to `Effects`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.model.priors.features import Feature
from hiervar.null.family import Family

type Tensor = Any  # a PyTensor variable, a NumPy array or a number

# A handful of genes are expected to matter, however many there are: the log odds fall by this times the log of that.
RARITY = 0.85


class GeneCount(NamedTuple):
    """How many genes are fitted, how many they were chosen from, and any `gene_prior` that the user gave."""

    fitted: int
    in_input: int
    given_prior: float | None = None

    @property
    def lone_prior(self) -> float:
        """The probability that a gene matters, when no other gene is fitted to learn it from."""
        return self.given_prior or 1 / (1 + self.in_input**RARITY)


class Scores:
    """The variants' scores, as data of the PyMC model under construction.

    Attributes
    ----------
    values : variants x features, standardised so that larger is more damaging, and 0 where missing.
        The model's dimension "score" runs over the features.
    names : the features' names; `scores["cadd"]` is one column
    expected, trusted, spread, known : one number per feature, see `Feature`
    truncating, missense : 1 or 0. Any variant that is not known to be truncating or synonymous counts as missense.
    frequency : log((carriers + 2) / 4.5)
    prominence : near 0 below about 7 carriers. It sums to nearly 1 over a gene's commoner missense variants.
    share : 1, or less if other variants have the same carriers. Every prior's `causal` is multiplied by it.
    size : GLOW's effect size B over its geometric mean, or 1. Every prior's `mean` and `sd` are multiplied by it.
    typical_effect : of a causal variant; 1 for a log odds ratio, and less for a quantitative trait
    n_genes, n_in_input : the number of genes in the fit, and in the input
    gene_prior : the probability that a gene matters, or 0 if it is to be learned
    """

    def __init__(self, design: Floats, features: Sequence[Feature], genes: GeneCount, family: Family) -> None:
        def per_feature(field: str) -> Tensor:
            return pm.Data(f"score_{field}", np.array([getattr(f, field) for f in features], float), dims="score")

        self.names = [feature.name for feature in features]
        pm.modelcontext(None).add_coord("score", np.array(self.names, dtype=str))
        self.design = pm.Data("scores", design)
        self.values = self.design[:, :-6]
        self.truncating, self.missense, self.frequency, self.prominence = (self.design[:, k] for k in range(-6, -2))
        self.share, self.size = self.design[:, -2], self.design[:, -1]
        self.expected, self.trusted = per_feature("expected"), per_feature("trusted")
        self.spread, self.known = per_feature("spread"), per_feature("known")
        self.n_genes = pm.Data("n_genes", np.array(float(genes.fitted)))
        self.n_in_input = pm.Data("n_genes_in_input", np.array(float(genes.in_input)))
        self.gene_prior = pm.Data("gene_prior_as_given", np.array(genes.given_prior or 0.0))
        self.typical_effect = pm.Data("typical_effect", np.array(family.typical_effect))

    def __getitem__(self, name: str) -> Tensor:
        if name not in self.names:
            raise InputError(
                f"The prior asks for {name!r}, which is not a score in use. {suggestion(name, self.names)}"
            )
        return self.values[:, self.names.index(name)]


@dataclass(frozen=True, kw_only=True)
class Effects:
    """The distribution of the variants' effects. Each variant's may depend on its own scores and on shared parameters.

    Attributes
    ----------
    mean, sd : of a causal variant's normal effect; one number, or one per variant
    causal : the probability that a variant is causal, in a gene that matters. None means that every variant of every
        gene has an effect. A matrix, regimes x variants, lets each gene follow one of several regimes.
    opposite : the share of causal variants whose effect has the other sign; shaped like `causal`
    regime_weights, regime_names : proportional to the regimes' probabilities, equal by default; and their mechanisms
    scales, scale_weights : fixed non-zero numbers, and their weights. Each gene multiplies all its effects by one.
        The weights may have a row for each regime.
    gene : the probability that a gene matters; by default it is learned
    """

    mean: Tensor
    sd: Tensor
    causal: Tensor | None = None
    opposite: Tensor | None = None
    regime_weights: Tensor | None = None
    regime_names: Sequence[str] = ()
    scales: Sequence[float] | Floats = (1.0,)
    scale_weights: Tensor | None = None
    gene: Tensor | None = None

    @property
    def signed_scales(self) -> Floats:
        """The scales, and then the negatives that `opposite` needs and they lack. Those have no weight."""
        scales = np.asarray(self.scales, float)
        return scales if self.opposite is None else np.append(scales, np.setdiff1d(-scales, scales))

    def arrays(self, scores: Scores) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Return in full `causal` and `opposite` (regimes x variants), `mean`, `sd`, and weights (regimes x scales)."""
        causal = pt.atleast_2d(pt.ones_like(scores.share) if self.causal is None else scores.share * self.causal)
        opposite = pt.zeros_like(causal) + (0.0 if self.opposite is None else self.opposite)
        regimes = pt.ones(causal.shape[:1]) if self.regime_weights is None else self.regime_weights
        scales = np.ones(len(self.scales)) if self.scale_weights is None else self.scale_weights
        scales = pt.atleast_2d(scales)
        scales = pt.concatenate([scales, pt.zeros((scales.shape[0], len(self.signed_scales) - len(self.scales)))], 1)
        weights = pt.as_tensor(regimes, dtype="float64")[:, None] * scales / scales.sum(axis=1, keepdims=True)
        return causal, opposite, scores.size * self.mean, scores.size * self.sd, weights / weights.sum()


type Prior = Callable[[Scores], Effects]


def effects_of(prior: Prior, scores: Scores) -> Effects:
    if not isinstance(effects := prior(scores), Effects):
        raise InputError(f"A prior must return hiervar.Effects, not {type(effects).__name__}.")
    return effects


def gene_probability(effects: Effects, scores: Scores) -> Tensor:
    """Return the probability that a gene matters. A single gene is fitted on the condition that it does."""
    if effects.causal is None:
        return pt.as_tensor(1.0, dtype="float64")
    chance = effects.gene
    if chance is None:
        # It may also be that none matters, or a great many. But it takes a gene's own evidence to pass one half.
        learned = 0.5 * pt.sigmoid(pm.Normal("gene_log_odds", np.log(2) - RARITY * pt.log(scores.n_genes), 2.5))
        # Genes may have been picked for their signal, so they speak only for their own share of the input.
        share = scores.n_genes / scores.n_in_input
        chance = pm.Deterministic("delta", share * learned + (1 - share) / (1 + scores.n_in_input**RARITY))
    return pt.maximum(pt.switch(scores.gene_prior > 0, scores.gene_prior, chance), pt.eq(scores.n_genes, 1))
