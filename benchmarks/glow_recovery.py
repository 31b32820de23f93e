"""How well each fit recovers a known B(MAF) from significant hits: python benchmarks/glow_recovery.py"""

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from hiervar.glow import EffectSizeModel

PEOPLE, CAUSAL_VARIANTS, RUNS, LIMIT = 400_000, 5_000, 50, 0.15
TARGETS = np.array([0.001, 0.01, 0.1, 0.4])
TRUTHS = {0.0: 0.04, -0.4: 0.015, -0.8: 0.008}  # gamma and tau in B^2 = tau^2 f^gamma
FITS = {
    "defaults": {},
    "p-value method": {"method": "pvalue"},
    "uncorrected": {"criterion": "r2", "retransform": False, "extrapolate": True},
}


def true_size(maf, gamma):
    return TRUTHS[gamma] * (maf * (1 - maf)) ** (gamma / 2)


def significant_hits(rng, gamma, heavy_tails):
    maf = np.exp(rng.uniform(np.log(5e-4), np.log(0.5), CAUSAL_VARIANTS))
    se = 1 / np.sqrt(2 * PEOPLE * maf * (1 - maf))
    effect = rng.laplace(0, 0.5**0.5, len(maf)) if heavy_tails else rng.normal(size=len(maf))
    beta = effect * true_size(maf, gamma) + rng.normal(0, se)
    significance = -(np.log(2) + log_ndtr(-np.abs(beta) / se)) / np.log(10)
    hit = significance > -np.log10(5e-8)
    return {"maf": maf[hit], "beta": beta[hit], "neg_log10_p": significance[hit], "n": PEOPLE}


def main():
    rng, rows = np.random.default_rng(1), []
    for effects, gamma in [*(("normal", gamma) for gamma in TRUTHS), ("Laplace", -0.4)]:
        for _ in range(RUNS):
            hits = significant_hits(rng, gamma, effects == "Laplace")
            for name, options in FITS.items():
                model = EffectSizeModel.fit(**hits, trait="continuous", **options)
                ratio = model.predict(TARGETS, sd=1, warn=False) / true_size(TARGETS, gamma)
                row = {"effects": effects, "gamma": gamma, "fit": name, "hits": len(hits["maf"])}
                rows.append(row | dict(zip(TARGETS, ratio, strict=True)) | {"within": all(abs(ratio - 1) < LIMIT)})
    means = pd.DataFrame(rows).groupby(["effects", "gamma", "fit"], sort=False).mean()
    print("Estimated over true B at each frequency, and the share of runs within 15% at all of them")
    print(means.round(2).to_string())
    worst = (means.xs(("normal", "defaults"), level=("effects", "fit"))[TARGETS] - 1).abs().max(axis=None)
    raise SystemExit(f"The defaults miss by {worst:.0%}." if worst > LIMIT else 0)


if __name__ == "__main__":
    main()
