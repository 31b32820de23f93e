"""Train effect-sizes.json and importance.json on simulated data: python models/train_glow.py"""

from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.glow import EffectSizeModel, ImportanceModel

PEOPLE, CASE_SHARE, CRITICAL_Z = 400_000, 0.25, 5.4513  # p < 5e-8


def effect_sizes(rng: np.random.Generator) -> EffectSizeModel:
    """Learn from the hits of a study in which B = 0.1 f^-0.25, which is 0.56 at a frequency of 0.001."""
    maf = np.exp(rng.uniform(np.log(2e-5), np.log(0.5), 700))
    f = maf * (1 - maf)
    se = 1 / np.sqrt(2 * PEOPLE * f * CASE_SHARE * (1 - CASE_SHARE))
    beta = rng.normal(0, 0.1 * f**-0.25) + rng.normal(0, se)
    hit = np.abs(beta) > CRITICAL_Z * se
    return EffectSizeModel.fit(
        maf[hit], beta[hit], se=se[hit], n=PEOPLE, trait="binary", case_share=CASE_SHARE, threshold=5e-8
    )


def importance(rng: np.random.Generator) -> ImportanceModel:
    """Learn from variants whose log odds of being causal rise by 0.12 with each point of CADD."""
    variants = pd.DataFrame({"cadd": rng.normal(20, 9, 6000).clip(0).round(1)})
    causal = rng.logistic(size=len(variants)) < -2.2 + 0.12 * (variants["cadd"] - 20)
    return ImportanceModel.fit(variants[causal], variants[~causal], models=10, causal_share=float(causal.mean()))


if __name__ == "__main__":
    for name, train in (("effect-sizes.json", effect_sizes), ("importance.json", importance)):
        train(np.random.default_rng(1)).save(Path(__file__).with_name(name), overwrite=True)
