"""The built-in priors. docs/model.md gives the reasons for their numbers."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from hiervar.model.priors.contract import Effects, Scores, Tensor

# A gene's signed effect size is summed over these.
SIZES = 0.3 * 1.6 ** np.arange(6)
SCALES = np.concatenate([SIZES, -SIZES])
SMALLEST_SPREAD = 0.2  # of log size between genes; less would fall between the sizes
# A gene follows one of four regimes: typical; with fewer or more causal variants, by these log odds; or nearly
# indifferent to the scores, as when it acts by gain of function.
SHIFTS = np.array([0.0, -1.3, 1.3, 0.0])
RELIANCE = np.array([1.0, 1.0, 1.0, 0.15])


def spike_slab(scores: Scores) -> Effects:
    """In a gene that matters, scores say which variants are causal and how large their effects are."""
    trust = pm.Normal("trust", 1.05, 0.3)
    size_spread = 0.08 * pt.maximum(scores.known, scores.spread)
    effects = linear_spike_slab(
        scores,
        base=pm.Normal("base", -2.2, 1.2),
        ceiling=pm.Normal("ceiling", 2.2, 1.0),
        omega=pm.Deterministic("omega", scores.expected + trust * scores.trusted + _departure(scores), dims="score"),
        gamma=pm.Normal("gamma", 0, size_spread, dims="score"),
        log_tau=pm.Normal("log_tau", np.log(0.35), 0.35),
        log_size=pm.Normal("log_size", pt.log(scores.typical_effect), 0.4),
        log_size_spread=pm.Normal("log_size_spread", np.log(0.2), 0.6),
        shifted=pm.Normal("shifted", -1.2, 1.2),
        indifferent=pm.Normal("indifferent", -1.2, 1.5),
        protective=pm.Normal("protective", -1.5, 1.2),
    )
    # A lone gene's shift is one with `base`. Keeping both would only give the posterior three modes.
    possible = pt.maximum(SHIFTS == 0, scores.n_genes > 1)
    return replace(effects, regime_weights=effects.regime_weights * possible)


def linear_spike_slab(
    scores: Scores,
    *,
    base: Tensor,
    ceiling: Tensor,
    omega: Tensor,
    gamma: Tensor,
    log_tau: Tensor,
    log_size: Tensor,
    log_size_spread: Tensor,
    shifted: Tensor,
    indifferent: Tensor,
    protective: Tensor,
) -> Effects:
    """The spike-and-slab prior at given hyperparameters.

    Four are log odds: `ceiling`, that a variant with the worst scores is causal; `shifted` and `indifferent`, of
    those regimes against the typical one; and `protective`, that a gene lowers the trait.
    """
    distance = (np.log(np.abs(SCALES)) - log_size) / (SMALLEST_SPREAD + pt.exp(log_size_spread))
    scale_weights = pt.exp(-0.5 * distance**2 + (SCALES < 0) * protective) + 1e-12
    return Effects(
        causal=pt.sigmoid(ceiling) * pt.sigmoid(SHIFTS[:, None] + base + RELIANCE[:, None] * (scores.values @ omega)),
        regime_weights=pt.exp((SHIFTS != 0) * shifted + (RELIANCE < 1) * indifferent),
        mean=1 + scores.values @ gamma,
        sd=pt.exp(log_tau),
        scales=SCALES,
        scale_weights=scale_weights,
    )


def normal(scores: Scores) -> Effects:
    """Every variant has an effect, normal about a line in its scores (Capanu and Begg 2011)."""
    trust = pm.Normal("trust", 0.75, 0.4)
    # A log odds of being causal is worth about a tenth of a typical effect in the mean over variants.
    weights = 0.1 * scores.typical_effect * (scores.expected + trust * scores.trusted + 2 * _departure(scores))
    return linear_normal(
        scores,
        base=pm.Normal("base", 0, 0.5 * scores.typical_effect),
        gamma=pm.Deterministic("gamma", weights, dims="score"),
        log_tau=pm.Normal("log_tau", pt.log(0.4 * scores.typical_effect), 0.7),
    )


def linear_normal(scores: Scores, *, base: Tensor, gamma: Tensor, log_tau: Tensor) -> Effects:
    """The normal prior at given hyperparameters."""
    return Effects(mean=base + scores.values @ gamma, sd=pt.exp(log_tau))


def _departure(scores: Scores) -> Tensor:
    """How far each weight lies from what was expected of it."""
    # Heavy tails keep an unknown score's weight near zero, but let strong evidence carry it far.
    return pm.StudentT("departure", nu=3 + 97 * scores.known, sigma=scores.spread, dims="score")
