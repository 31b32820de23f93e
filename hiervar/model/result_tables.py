"""A fitted model as columns of the result tables, and as a tree of posterior draws."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_base import dict_to_dataset

from hiervar.base.arrays import Floats
from hiervar.base.workers import Progress, Workers
from hiervar.core.posterior_effects import EffectLaws, effects_dataset
from hiervar.model.curves import Curves
from hiervar.model.joint.feedback import GeneReader
from hiervar.model.priors.choice import ChosenPrior, prior_record
from hiervar.model.solve import Workings
from hiervar.pipeline.fit import Fit, Scan

# The SD of the normal prior behind a variant's own Bayes factor, for a binary and a quantitative trait.
BAYES_FACTOR_SD = {True: 1.0, False: 0.5}
BLOCK = 5000  # variants summarised at a time


def add_model(
    scan: Scan,
    rare: pd.DataFrame,
    curves: Curves,
    read: GeneReader | None,
    prior: ChosenPrior,
    gene_prior: float,
    workers: Workers,
    progress: Progress,
) -> Fit:
    binary, options = scan.info["binary"], scan.info["options"]
    features = prior.features(rare, scan.info["scores"])
    case_share = (scan.info["cases"] or 0) / scan.info["people"]
    workings = Workings(
        rare,
        curves,
        read,
        features,
        prior,
        binary,
        case_share,
        gene_prior,
        int(options["seed"]),
        options["effect_sizes"],
    )
    diagnostics = workings.solution(workers, progress).draws.diagnostics
    posterior = _posterior(workings)
    info: dict[str, Any] = scan.info | {"seed": workings.seed, "prior": prior.name, "diagnostics": diagnostics}
    info["options"] = options | {"gene_prior": gene_prior}
    if not diagnostics["converged"]:
        warning = "The model did not converge, even when run for longer. Its probabilities may be wrong."
        info["warnings"] = [*info["warnings"], warning]
    return Fit(
        variants=scan.variants.join(variant_columns(workings)),
        genes=scan.genes.join(gene_columns(workings), on="gene"),
        masks=scan.masks,
        excluded=scan.excluded,
        info=info,
        posterior=posterior,
        prior=prior_record(prior.name, prior.law, features, posterior["posterior"].to_dataset(), binary=binary),
        workings=workings,
    )


def gene_columns(workings: Workings) -> pd.DataFrame:
    solution = workings.solution()
    probability = solution.probability if workings.hierarchy.sparse else np.nan
    return pd.DataFrame({"log10_bf": solution.log_bf / np.log(10), "probability": probability}, workings.gene_names)


def variant_columns(workings: Workings) -> pd.DataFrame:
    solution, variants = workings.solution(), workings.variants
    blocks = [slice(start, start + BLOCK) for start in range(0, len(variants), BLOCK)]
    table = pd.concat([_block_columns(workings, rows) for rows in blocks])
    number = pd.Series(solution.credible_set, variants.index)[solution.credible_set > 0]
    return table.assign(credible_set=variants["gene"][number.index] + "_cs" + number.astype("str"))


def _block_columns(workings: Workings, rows: slice) -> pd.DataFrame:
    solution, curves = workings.solution(), workings.curves[rows]
    given_gene = np.minimum(solution.mass[rows].sum(axis=1, dtype=float), 1)
    probability = solution.probability[workings.gene_of[rows]]
    chances = {"prior": solution.prior[rows], "pip": probability * given_gene, "pip_given_gene": given_gene}
    columns: dict[str, Any] = chances if workings.hierarchy.sparse else dict.fromkeys(chances, np.nan)
    columns |= _effect_columns(
        EffectLaws(curves.nodes, solution.mass[rows] * probability[:, None]), binary=workings.binary
    )
    columns["log10_bf"] = curves.log_bayes_factor(BAYES_FACTOR_SD[workings.binary]) / np.log(10)
    return pd.DataFrame(columns, workings.variants.index[rows])


def _effects(workings: Workings) -> xr.Dataset:
    solution = workings.solution()
    probability = solution.probability[workings.gene_of]
    return effects_dataset(solution.mass, probability, *workings.curves.grids(), workings.variants.index.to_numpy())


def _effect_columns(laws: EffectLaws, *, binary: bool) -> dict[str, Floats]:
    mean = laws.expect(laws.nodes)
    sd = np.sqrt(np.maximum(laws.expect(laws.nodes**2) - mean**2, 0))
    z, lower, upper = mean / np.maximum(sd, 1e-300), laws.quantile(0.025), laws.quantile(0.975)
    if binary:
        return {"log_or": mean, "log_or_sd": sd, "z": z, "or_lower": np.exp(lower), "or_upper": np.exp(upper)}
    return {"beta": mean, "beta_sd": sd, "z": z, "beta_lower": lower, "beta_upper": upper}


def _posterior(workings: Workings) -> xr.DataTree:
    draws, model = workings.solution().draws, workings.hierarchy.model
    named = workings.hierarchy.name_draws(draws.theta)
    dims: Any = {name: list(dims) for name, dims in model.named_vars_to_dims.items() if name in named}
    coords: Any = {name: np.array(labels) for name, labels in model.coords.items() if labels is not None}
    groups = {
        "posterior": dict_to_dataset(named, dims=dims, coords=coords),
        "sample_stats": draws.sample_stats,
        "effects": _effects(workings),
    }
    return xr.DataTree.from_dict({name: group for name, group in groups.items() if group is not None})
