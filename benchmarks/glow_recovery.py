"""How well each fit recovers a known B(MAF) from significant hits: python benchmarks/glow_recovery.py"""

import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hiervar.glow import EffectSizeModel

SEED, LIMIT = 2718, 0.15
TARGETS = np.array([0.001, 0.01, 0.1, 0.4])
TRUTHS = {0.0: 0.04, -0.4: 0.015, -0.8: 0.008}  # gamma and tau in B^2 = tau^2 f^gamma
THRESHOLDS = (5e-8, 1e-5)
UNCORRECTED = {"criterion": "r2", "retransform": False, "extrapolate": True}
# Each has variance 1. The last two are not among the shapes that the correction tries.
EFFECTS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "Laplace": lambda rng, n: rng.laplace(0, 0.5**0.5, n),
    "t(4)": lambda rng, n: rng.standard_t(4, n) * 0.5**0.5,
    "t(5)": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "two normals": lambda rng, n: rng.normal(0, rng.choice([1, 3], n, p=[0.9, 0.1])) / 1.8**0.5,
}


@dataclass(frozen=True)
class Study:
    people: int
    hits: int
    runs: int  # for each gamma and threshold


LARGE = Study(400_000, 1000, 12)
STUDIES = (
    LARGE,
    Study(400_000, 200, 20),
    Study(400_000, 50, 20),
    Study(100_000, 1000, 8),
    Study(100_000, 200, 20),
    Study(100_000, 50, 20),
)


def true_size(maf, gamma):
    return TRUTHS[gamma] * (maf * (1 - maf)) ** (gamma / 2)


def significant_hits(rng, study, effects, gamma, threshold):
    """Draw causal variants until the study has its hits."""
    found = np.empty((3, 0))
    while found.shape[1] < study.hits:
        maf = np.exp(rng.uniform(np.log(5e-4), np.log(0.5), 2000))
        se = 1 / np.sqrt(2 * study.people * maf * (1 - maf))
        beta = EFFECTS[effects](rng, len(maf)) * true_size(maf, gamma) + rng.normal(0, se)
        hit = np.abs(beta) / se > -ndtri(threshold / 2)
        found = np.hstack([found, np.array([maf, beta, se])[:, hit]])
    return dict(zip(("maf", "beta", "se"), found[:, : study.hits], strict=True))


def recovery(rng, study, effects, **options):
    """Yield estimated over true B at each target frequency, for each run."""
    for gamma, threshold, _ in product(TRUTHS, THRESHOLDS, range(study.runs)):
        hits = significant_hits(rng, study, effects, gamma, threshold)
        model = EffectSizeModel.fit(**hits, trait="continuous", outliers="none", **options)
        ratios = model.predict(TARGETS, sd=1, warn=False) / true_size(TARGETS, gamma)
        setting = {"people": study.people, "hits": study.hits, "effects": effects, "gamma": gamma, "p": threshold}
        yield setting | dict(zip(TARGETS, ratios, strict=True))


def median_and_range(ratios):
    return "{:.2f} ({:.2f}-{:.2f})".format(*ratios.quantile([0.5, 0.1, 0.9]))


def show(title, table):
    print(f"\n{title}\n{table.round(2).to_string()}")


def main():
    rng, targets = np.random.default_rng(SEED), list(TARGETS)
    runs = pd.DataFrame(row for study, effects in product(STUDIES, EFFECTS) for row in recovery(rng, study, effects))
    uncorrected = pd.DataFrame(recovery(rng, LARGE, "normal", **UNCORRECTED))

    by_study = runs.pivot_table(0.01, ["people", "hits"], "effects", median_and_range, sort=False)
    show("Estimated over true B at a frequency of 0.01: median (10th-90th percentile)", by_study)
    large = runs[(runs["people"] == LARGE.people) & (runs["hits"] == LARGE.hits)]
    by_frequency = large.groupby("effects", sort=False)[targets].median()
    by_frequency.loc["normal, uncorrected"] = uncorrected[targets].median()
    show(f"Medians at each frequency, from {LARGE.hits:,} hits in {LARGE.people:,} people", by_frequency)
    by_setting = large.pivot_table(0.01, ["gamma", "p"], "effects", "median", sort=False)
    show("Medians of the same runs at 0.01, by slope and threshold", by_setting)
    print(f"\nCPU time: {time.process_time():.0f} s")

    worst = (by_frequency.loc[["normal", "Laplace", "t(4)"]] - 1).abs().max(axis=None)
    raise SystemExit(f"The defaults miss by {worst:.0%}." if worst > LIMIT else 0)


if __name__ == "__main__":
    main()
