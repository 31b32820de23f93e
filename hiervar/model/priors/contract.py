"""What a prior is: a PyMC function from `Scores` to `Effects`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.model.priors.features import Feature
from hiervar.null.family import Family

type Tensor = Any  # a PyTensor variable, a NumPy array or a number


class Scores:
    """The variants' scores, as data of the PyMC model under construction.

    Attributes
    ----------
    values : variants x features, standardised so that larger is more damaging, and 0 where missing.
        The model's dimension "score" runs over the features.
    names : the features' names; `scores["cadd"]` is one column
    expected, trusted, spread, known : one number per feature, see `Feature`
    size : GLOW's effect size B over its geometric mean, or 1. Every prior's `mean` and `sd` are multiplied by it.
    typical_effect : of a causal variant; 1 for a log odds ratio, and less for a quantitative trait
    n_genes : the number of genes in the fit
    """

    def __init__(self, design: Floats, features: Sequence[Feature], n_genes: int, family: Family) -> None:
        def per_feature(field: str) -> Tensor:
            return pm.Data(f"score_{field}", np.array([getattr(f, field) for f in features], float), dims="score")

        self.names = [feature.name for feature in features]
        pm.modelcontext(None).add_coord("score", np.array(self.names, dtype=str))
        self.design = pm.Data("scores", design)
        self.values, self.size = self.design[:, :-1], self.design[:, -1]
        self.expected, self.trusted = per_feature("expected"), per_feature("trusted")
        self.spread, self.known = per_feature("spread"), per_feature("known")
        self.n_genes = pm.Data("n_genes", np.array(float(n_genes)))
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
    regime_weights : proportional to the regimes' probabilities; equal by default
    scales, scale_weights : fixed non-zero numbers, and their weights. Each gene multiplies all its effects by one.
    gene : the probability that a gene matters; by default it is learned
    """

    mean: Tensor
    sd: Tensor
    causal: Tensor | None = None
    regime_weights: Tensor | None = None
    scales: Sequence[float] | Floats = (1.0,)
    scale_weights: Tensor | None = None
    gene: Tensor | None = None

    def arrays(self, scores: Scores) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return `causal` (regimes x variants), `mean`, `sd`, and the state weights (regimes x scales) in full."""
        zeros = pt.zeros(scores.values.shape[:1])
        causal = pt.atleast_2d(zeros + (1.0 if self.causal is None else self.causal))
        regimes = pt.ones(causal.shape[:1]) if self.regime_weights is None else self.regime_weights
        scales = np.ones(len(self.scales)) if self.scale_weights is None else self.scale_weights
        weights = pt.as_tensor(regimes, dtype="float64")[:, None] * pt.as_tensor(scales)
        return causal, scores.size * self.mean, scores.size * self.sd, weights / weights.sum()


type Prior = Callable[[Scores], Effects]


def gene_probability(effects: Effects, scores: Scores) -> Tensor:
    """Return the probability that a gene matters. A single gene is fitted on the condition that it does."""
    if effects.causal is None:
        return pt.as_tensor(1.0, dtype="float64")
    learned = effects.gene
    if learned is None:
        # A handful of genes are expected to matter, however many there are. It may also be none, or a great many.
        expected = -0.85 * pt.log(scores.n_genes)
        learned = pm.Deterministic("delta", pt.sigmoid(pm.Normal("gene_log_odds", expected, 2.5)))
    return pt.maximum(learned, pt.eq(scores.n_genes, 1))
