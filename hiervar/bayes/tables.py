"""Fit the model to a screen's rare variants, and add its answers to the screen's tables."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_base import dict_to_dataset
from scipy.special import expit, logit

from hiervar.arrays import Floats
from hiervar.bayes.choice import ChosenPrior
from hiervar.bayes.curves import Curves
from hiervar.bayes.features import Feature, choose_features, design_matrix
from hiervar.bayes.fit import solve
from hiervar.bayes.genes import Genes
from hiervar.bayes.model import Hierarchy
from hiervar.bayes.sampling import Draws
from hiervar.effect_laws import EffectLaws
from hiervar.errors import InputError
from hiervar.progress import Progress
from hiervar.results import Fit, Scan

# The SD of the normal prior behind a variant's own Bayes factor, for a binary and a quantitative trait.
BAYES_FACTOR_SD = {True: 1.0, False: 0.5}


def add_model(scan: Scan, curves: Curves, prior: ChosenPrior, gene_prior: float, seed: int, progress: Progress) -> Fit:
    binary, max_maf = scan.info["binary"], scan.info["options"]["max_maf"]
    rare = scan.variants[scan.variants["maf"] <= max_maf]
    if rare.empty:
        lowest = scan.variants["maf"].min()
        raise InputError(f"No variant is rare enough: max_maf is {max_maf}, and the lowest frequency is {lowest:.3g}.")
    gene_of, names = pd.factorize(rare["gene"])
    features = choose_features(rare, scan.info["scores"])
    starts = np.searchsorted(gene_of, np.arange(len(names) + 1))
    genes = Genes(curves, design_matrix(rare, features), starts, np.zeros((len(names), 1, 1)))
    progress("Compiling the model", 0, 1)
    hierarchy = Hierarchy(prior.function, genes, features, binary=binary)
    progress("Compiling the model", 1, 1)
    solution = solve(hierarchy, genes, np.random.default_rng(seed), progress)

    probability = solution.probability
    if hierarchy.sparse and len(genes) == 1:
        probability = expit(logit(gene_prior) + solution.log_bf)
    laws = EffectLaws(curves.nodes, solution.mass * probability[gene_of, None])
    given_gene = EffectLaws(laws.nodes, solution.mass).causal
    chances = {"prior": solution.prior, "pip": probability[gene_of] * given_gene, "pip_given_gene": given_gene}
    columns: dict[str, Any] = chances if hierarchy.sparse else dict.fromkeys(chances, np.nan)
    columns |= _effect_columns(laws, binary=binary)
    columns["log10_bf"] = curves.log_bayes_factor(BAYES_FACTOR_SD[binary]) / np.log(10)
    columns["credible_set"] = pd.Series(index=rare.index, dtype="str")
    by_gene = {"log10_bf": solution.log_bf / np.log(10), "probability": probability if hierarchy.sparse else np.nan}

    posterior = _posterior(hierarchy, solution.draws)
    diagnostics = solution.draws.diagnostics
    info = scan.info | {"seed": seed, "prior": prior.name, "diagnostics": diagnostics}
    info["options"] = info["options"] | {"gene_prior": gene_prior}
    if not diagnostics["converged"]:
        info["warnings"] = [*info["warnings"], "The model did not converge, so its probabilities may be wrong."]
    return Fit(
        variants=scan.variants.join(pd.DataFrame(columns, rare.index)),
        genes=scan.genes.join(pd.DataFrame(by_gene, names), on="gene"),
        masks=scan.masks,
        excluded=scan.excluded,
        info=info,
        posterior=posterior,
        prior=_learned_prior(prior, features, posterior["posterior"].dataset, binary=binary),
        build_model=lambda: hierarchy.model,
    )


def _effect_columns(laws: EffectLaws, *, binary: bool) -> dict[str, Floats]:
    mean = laws.expect(laws.nodes)
    sd = np.sqrt(laws.expect(laws.nodes**2) - mean**2)
    z, lower, upper = mean / np.maximum(sd, 1e-300), laws.quantile(0.025), laws.quantile(0.975)
    if binary:
        return {"log_or": mean, "log_or_sd": sd, "z": z, "or_lower": np.exp(lower), "or_upper": np.exp(upper)}
    return {"beta": mean, "beta_sd": sd, "z": z, "beta_lower": lower, "beta_upper": upper}


def _posterior(hierarchy: Hierarchy, draws: Draws) -> xr.DataTree:
    named = hierarchy.name_draws(draws.theta)
    dims: Any = {name: list(dims) for name, dims in hierarchy.model.named_vars_to_dims.items() if name in named}
    coords: Any = {name: np.array(labels) for name, labels in hierarchy.model.coords.items() if labels is not None}
    groups = {"posterior": dict_to_dataset(named, dims=dims, coords=coords), "sample_stats": draws.sample_stats}
    return xr.DataTree.from_dict({name: group for name, group in groups.items() if group is not None})


def _learned_prior(
    prior: ChosenPrior, features: list[Feature], posterior: xr.Dataset, *, binary: bool
) -> dict[str, Any]:
    weights = posterior.get("omega", posterior.get("gamma"))
    rows = []
    if weights is not None:
        for feature, values in zip(features, weights.to_numpy().T, strict=True):
            lower, upper = np.quantile(values, [0.025, 0.975]).tolist()
            rows.append({"score": feature.name, "mean": float(values.mean()), "lower": lower, "upper": upper})
    return {
        "format_version": 1,
        "prior": prior.name,
        "binary": binary,
        "score_weights": rows,
        "features": [asdict(feature) for feature in features],
    }
