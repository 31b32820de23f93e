"""What true GLOW weights add to the ranking of variants, and what wrong ones cost.

python benchmarks/glow_ranking.py

Effects rise with harm and as frequency to the power -0.2. PI is trained on CADD and REVEL in a separate study, and the
hierarchical model sees those two only through PI. A wrong B has the opposite slope, and a wrong PI swapped labels.
"""

import numpy as np
import pandas as pd
from architectures import ARCHITECTURES, simulate
from measures import measure

import hiervar as hv

MODEL, SEEDS = ARCHITECTURES["graded effects"], (201, 202, 203)


def effect_sizes(power: float) -> hv.glow.EffectSizeModel:
    maf = np.geomspace(1e-5, 0.05, 60)
    return hv.glow.EffectSizeModel.fit(maf=maf, beta=maf**power * np.tile([0.29, 0.31], 30), trait="binary")


if __name__ == "__main__":
    training, causal = simulate(MODEL, 200)
    groups = training.variants[causal], training.variants[~causal]
    right, wrong = (hv.glow.ImportanceModel.fit(*pair, features=["cadd", "revel"]) for pair in (groups, groups[::-1]))
    choices = {
        "neither": {},
        "true B": {"effect_sizes": effect_sizes(-0.2)},
        "true PI": {"importance": right},
        "both true": {"effect_sizes": effect_sizes(-0.2), "importance": right},
        "wrong B": {"effect_sizes": effect_sizes(0.2)},
        "wrong PI": {"importance": wrong},
    }
    rows = []
    for seed in SEEDS:
        study, causal = simulate(MODEL, seed)
        for name, options in choices.items():
            fit = hv.prioritize(study, scores=["consequence"], **options)
            table = study.variants[["variant_id"]].assign(causal=causal).merge(fit.variants, how="left")
            rows.append({"weights": name, **measure(table["pip"], table["causal"])})
    print(pd.DataFrame(rows).groupby("weights", sort=False).mean().round(3).to_string())
