"""CPU time of `finemap` on a 300-variant gene in 20,000 people, beside the plain dense PyMC model.

python benchmarks/finemap_speed.py [--dense-draws 200]

Compiling is left out on both sides. The dense model is the normal hierarchical one, since NUTS cannot sample
indicators. Effective samples are those of the worst hyperparameter, and the time of `finemap` includes its screen.
"""

import argparse
import time

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import hiervar as hv
from hiervar.evaluate import Cohort, simulate_cohort

GENES = 5
COVARIATES = ["age", "sex"]


def one_gene(seed: int) -> Cohort:
    return simulate_cohort(people=20_000, genes=1, causal_genes=1, variants_per_gene=300, odds_ratio=2.5, seed=seed)


def time_finemap(cohort: Cohort, prior: str) -> tuple[float, float]:
    """Return CPU seconds and effective samples."""
    people = cohort.phenotypes
    study = hv.Study.from_arrays(cohort.dosage, people["case"], people[COVARIATES], cohort.annotations)
    start = time.process_time()
    fit = hv.finemap(study, scores=["cadd"], prior=prior)
    return time.process_time() - start, fit.info["diagnostics"]["ess"]


def time_dense(cohort: Cohort, draws: int) -> tuple[float, float]:
    """Return CPU seconds and effective samples."""
    covariates = pd.get_dummies(cohort.phenotypes[COVARIATES], drop_first=True).astype(float)
    covariates = ((covariates - covariates.mean()) / covariates.std()).to_numpy()
    genotypes, cadd = cohort.dosage.toarray().astype(float), (cohort.annotations["cadd"].to_numpy() - 20) / 9
    with pm.Model() as model:
        mean = pm.Normal("base", 0, 0.5) + pm.Normal("gamma", 0.2, 0.2) * cadd
        beta = mean + pm.LogNormal("tau", np.log(0.4), 0.7) * pm.Normal("raw", shape=len(cadd))
        baseline = pm.Normal("intercept", 0, 5) + covariates @ pm.Normal("alpha", shape=covariates.shape[1])
        pm.Bernoulli("case", logit_p=baseline + genotypes @ beta, observed=cohort.phenotypes["case"].to_numpy())
    compiled = nutpie.compile_pymc_model(model)
    start = time.process_time()
    trace = nutpie.sample(compiled, draws=draws, tune=draws // 2, chains=2, cores=1, seed=1, progress_bar=False)
    seconds = time.process_time() - start
    return seconds, min(float(az.ess(trace.posterior[name])) for name in ("base", "gamma", "tau"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dense-draws", type=int, default=200, help="in each of two chains")
    options, cohorts, rows = parser.parse_args(), [one_gene(seed) for seed in range(GENES + 1)], {}
    for prior in ("spike_slab", "normal"):
        first, *later = (time_finemap(cohort, prior) for cohort in cohorts)
        rows[f"finemap, {prior}"] = (*np.mean(later, axis=0), max(later)[0], first[0])
    rows["dense PyMC"] = (*time_dense(cohorts[1], options.dense_draws), np.nan, np.nan)
    table = pd.DataFrame(rows, ["CPU s", "ESS", "slowest gene", "first gene"]).T
    table["ms per ESS"] = 1000 * table["CPU s"] / table["ESS"]
    table["times less than dense"] = table.loc["dense PyMC", "ms per ESS"] / table["ms per ESS"]
    print(table.round(2).to_string(na_rep=""))
