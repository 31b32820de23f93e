"""The form of the spike-and-slab priors that were saved in format 1."""

import numpy as np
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


def spike_slab(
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
