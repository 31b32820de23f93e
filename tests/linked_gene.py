"""A small gene whose variants share carriers, in a cohort with covariates."""

import numpy as np
import pandas as pd
from scipy.special import expit

import hiervar as hv

ROLES = [
    "twin 1",
    "twin 2",
    "haplotype",
    "passenger",
    "ancestry marker",
    "causal",
    "null 1",
    "null 2",
    "rare 1",
    "rare 2",
]
CADD = [27.0, 21.0, 24.0, 26.0, 25.0, 30.0, 12.0, 22.0, 33.0, 8.0]
EFFECTS = np.array([1.5, 0, 1.0, 0, 0, 1.3, 0, 0, 1.3, 0])


def linked_arrays(*, binary=True, people=1500, seed=1):
    """Return the arguments of `Study.from_arrays`. The minority, a fifth of the people, has a higher trait."""
    rng = np.random.default_rng(seed)
    minority, age = np.arange(people) < people // 5, rng.normal(size=people)
    genotypes = np.zeros((people, len(ROLES)), int)
    for column, carriers in enumerate([30, 0, 70, 0, 0, 14, 20, 6, 2, 1]):
        genotypes[rng.choice(people, carriers, replace=False), column] = 1
    genotypes[:, 1] = genotypes[:, 0]
    genotypes[np.flatnonzero(genotypes[:, 2])[::3], 3] = 1
    genotypes[rng.choice(people // 5, 50, replace=False), 4] = 1
    eta = -1.2 + 1.2 * minority + 0.4 * age + genotypes @ EFFECTS
    y = (rng.random(people) < expit(eta)).astype(int) if binary else 0.55 * eta + rng.normal(size=people)
    annotations = pd.DataFrame({"variant_id": ROLES, "gene": "G", "cadd": CADD})
    return genotypes, y, pd.DataFrame({"minority": minority.astype(int), "age": age}), annotations


def linked_study(**options):
    return hv.Study.from_arrays(*linked_arrays(**options), max_maf=0.05)
