"""A custom prior: variants are more often causal above a threshold of CADD, which the data place."""

import pymc as pm

import hiervar as hv


def prior(scores: hv.Scores) -> hv.Effects:
    low = pm.Beta("share_below", 1.5, 15)
    high = pm.Beta("share_above", 3, 4)
    threshold = pm.Normal("threshold", 0.5, 0.5)  # in standard units: CADD 20 is 0, and 29 is 1
    above = pm.math.sigmoid(4 * (scores["cadd"] - threshold))
    if "truncating" in scores.names:  # such variants are then described by their class, and their CADD reads 0
        above = pm.math.maximum(above, scores["truncating"])
    size = scores.typical_effect * pm.LogNormal("size", 0, 0.4)
    return hv.Effects(causal=low + (high - low) * above, mean=size, sd=0.35 * size)
