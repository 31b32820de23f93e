"""The fast path against the full PyMC model, on a linked gene with covariates.

python benchmarks/full_model.py [--draws 8000] [--traits binary quantitative] [--priors spike_slab normal]

The gene has identical twins, a passenger on a commoner haplotype and a marker of ancestry. A difference passes if it
is within its target plus two Monte Carlo errors, of both methods together.
"""

import argparse
import runpy
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

import hiervar as hv

linked_study = runpy.run_path(str(Path(__file__).parents[1] / "tests/linked_gene.py"))["linked_study"]
SEEDS = 8  # of the fast path, for its own Monte Carlo error
TARGETS = {"probability": 0.03, "mean in posterior sd": 0.1}


def compare(trait: str, prior: str, draws: int) -> list[dict[str, object]]:
    study = linked_study(binary=trait == "binary")
    # The full model is conditional on the gene mattering.
    fits = [hv.finemap(study, prior=prior, gene_prior=1 - 1e-9, seed=seed) for seed in range(SEEDS)]
    with fits[0].full_model():
        trace = pm.sample(draws, tune=600, chains=2, cores=1, target_accept=0.9, random_seed=1, quiet=True)
    measures = {"mean in posterior sd": ("beta", "log_or" if trait == "binary" else "beta")}
    if prior != "normal":
        measures["probability"] = ("causal", "pip_given_gene")
    rows = []
    for measure, (variable, column) in measures.items():
        reference = trace.posterior[variable].astype(float)
        unit = reference.std(("chain", "draw")).to_numpy() if variable == "beta" else 1
        fast = np.array([fit.variants[column] for fit in fits])
        difference = (fast.mean(axis=0) - reference.mean(("chain", "draw")).to_numpy()) / unit
        error = np.hypot(np.nan_to_num(az.mcse(reference).to_numpy()), fast.std(axis=0, ddof=1) / SEEDS**0.5) / unit
        worst = np.abs(difference).argmax()
        rows.append(
            {
                "trait": trait,
                "prior": prior,
                "measure": measure,
                "variant": fits[0].variants["variant_id"][worst],
                "largest difference": difference[worst],
                "MC error": error[worst],
                "passes": (np.abs(difference) <= TARGETS[measure] + 2 * error).all(),
                "SD between seeds": (fast.std(axis=0, ddof=1) / unit).max(),
                "reference ESS": int(az.ess(reference).min()),
                "R-hat": float(az.rhat(reference).max()),
                "divergences": int(trace.sample_stats["diverging"].sum()),
            }
        )
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--draws", type=int, default=8000, help="in each of the full model's two chains")
    parser.add_argument("--traits", nargs="+", default=["binary", "quantitative"], choices=["binary", "quantitative"])
    parser.add_argument("--priors", nargs="+", default=["spike_slab", "normal"])
    options = parser.parse_args()
    found = [
        row for trait in options.traits for prior in options.priors for row in compare(trait, prior, options.draws)
    ]
    print(pd.DataFrame(found).round(3).to_string(index=False))
