"""The reference cohorts, and small simulated ones, in the forms that the association tests take."""

import gzip
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import expit

from hiervar.association.score_statistics import ScoreStatistics
from hiervar.association.screen import screen_block
from hiervar.core.genotypes import Genotypes
from hiervar.null.regression import NullModel, fit_null

REFERENCE = Path(__file__).parent / "reference_data"
BINARY_COHORTS = ["balanced", "unbalanced"]
COHORTS = [*BINARY_COHORTS, "quantitative"]


@dataclass
class Cohort:
    null: NullModel
    people: pd.DataFrame
    calls: pd.DataFrame  # ALT dosages, NaN where missing
    members: pd.DataFrame
    variants: pd.DataFrame
    sets: pd.DataFrame


def table(name):
    return pd.read_csv(REFERENCE / name, sep="\t")


@cache
def reference(name):
    with gzip.open(REFERENCE / name / "genotypes.vcf.gz", "rt") as file:
        header, *records = (line.split() for line in file if not line.startswith("##"))
    dosage = {"0/0": 0, "0/1": 1, "1/1": 2, "./.": np.nan}
    calls = np.array([[dosage[call] for call in record[9:]] for record in records]).T
    people = table(f"{name}/pheno.tsv.gz").set_index("sample_id").dropna()
    return Cohort(
        fit_null(people.y, people.drop(columns="y"), binary=name in BINARY_COHORTS),
        people,
        pd.DataFrame(calls, header[9:], [record[2] for record in records]).loc[people.index],
        table(f"{name}/sets.tsv").rename(columns={"set_id": "gene"}),
        table(f"{name}/expected_variants.tsv").set_index("variant_id"),
        table(f"{name}/expected_sets.tsv").set_index("set_id"),
    )


def sparse(calls):
    calls = np.asarray(calls, dtype=float)
    missing = np.isnan(calls)
    called = 2 * (~missing).sum(axis=0)
    flipped = np.nansum(calls, axis=0) > called / 2
    minor = np.nan_to_num(np.where(flipped, 2 - calls, calls)).astype(np.int8)
    return Genotypes(csc_array(minor), csc_array(missing), minor.sum(axis=0), called, flipped)


def simulate(seed, *, people=1500, variants=20, risk=0.1, effect=0.0, missing=0.01, top_maf=0.01, binary=True):
    """Return a null model and calls in which every variant has a carrier."""
    rng = np.random.default_rng(seed)
    covariates = np.column_stack([rng.normal(size=people), rng.random(people) < 0.3])
    maf = np.exp(rng.uniform(np.log(0.3 / people), np.log(top_maf), variants))
    calls = rng.binomial(2, maf * (0.5 + covariates[:, 1:])).astype(float)
    eta = np.log(risk / (1 - risk)) + covariates @ [0.5, 0.4] + effect * calls.sum(axis=1)
    calls[rng.random(calls.shape) < missing] = np.nan
    calls[rng.integers(people, size=variants), np.arange(variants)] = 1
    y = rng.random(people) < expit(eta) if binary else eta + rng.normal(size=people)
    return fit_null(y, covariates, binary=binary), calls


def screened(null, calls, variants, options):
    genotypes = sparse(calls)
    return screen_block(ScoreStatistics.of_genotypes(null, genotypes), genotypes, variants, options)
