"""A fitted model as columns of the result tables, and as a tree of posterior draws."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_base import dict_to_dataset
from scipy.special import expit, logit

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.long_arrays import long_zeros
from hiervar.base.workers import threaded
from hiervar.core.posterior_effects import HOMOZYGOUS, PosteriorEffects, effects_dataset
from hiervar.core.result_columns import DISPLAYS, Display
from hiervar.model.fitted import FittedModel
from hiervar.model.genotype_effects import GenotypeEffects, genotype_names, main_copies, main_mass, with_two_alleles

STRONG = np.log(30)  # a log Bayes factor
BLOCK = 5000  # variants summarised at a time


def gene_columns(fitted: FittedModel) -> pd.DataFrame:
    modes = fitted.modes()
    chances: dict[str, Any] = {"gene_prior": fitted.solution().gene_prior, "probability": modes.probability}
    if fitted.hints:
        chances["probability_recessive"] = modes.recessive
    chances = chances if fitted.hierarchy.sparse else dict.fromkeys(chances, np.nan)
    return pd.DataFrame({"log10_bf": modes.log_bf / np.log(10), **chances}, fitted.gene_names)


def variant_columns(fitted: FittedModel, index: pd.Index, cores: int = 1) -> pd.DataFrame:
    """Return a row for each label of `index`, which is empty if that variant is not in the model."""
    solution, variants = fitted.solution(), fitted.variants
    blocks = [slice(start, start + BLOCK) for start in range(0, len(variants), BLOCK)]
    names = _block_columns(fitted, slice(1)).columns
    values, place = long_zeros((len(names), len(index))).T, index.get_indexer(variants.index)
    values[np.bincount(place, minlength=len(index)) == 0] = np.nan
    for rows, block in zip(blocks, threaded(partial(_block_columns, fitted), blocks, cores), strict=True):
        values[place[rows]] = block
    table = pd.DataFrame(values, index, names, copy=False)
    number = pd.Series(solution.credible_set, variants.index)[(solution.credible_set > 0) & _additive(fitted)]
    table["credible_set"] = variants["gene"][number.index] + "_cs" + number.astype("str")
    table["genotype"] = genotype_names(fitted)
    if "homozygotes" in variants:
        table[list(DISPLAYS[fitted.family.name].homozygous)] = _homozygous_columns(fitted)
    return table


def _additive(fitted: FittedModel, rows: slice = slice(None)) -> Bools:
    """Mark the variants of which what only the additive mode gives may be shown."""
    return ~(fitted.modes().recessive > 0.5)[fitted.gene_of[rows]]


def _homozygous_columns(fitted: FittedModel) -> pd.DataFrame:
    rows = with_two_alleles(fitted)
    two = GenotypeEffects.of(fitted, rows, np.full(len(rows), 2))
    limits = PosteriorEffects(2 * fitted.curves[rows].nodes, two.mass).if_causal(DISPLAYS[fitted.family.name])
    return pd.DataFrame(limits, fitted.variants.index[rows])


def _main_effects(fitted: FittedModel, rows: slice) -> GenotypeEffects:
    numbers = np.arange(*rows.indices(len(fitted.variants)))
    return GenotypeEffects.of(fitted, numbers, main_copies(fitted, rows))


def _block_columns(fitted: FittedModel, rows: slice) -> pd.DataFrame:
    solution, curves = fitted.solution(), fitted.curves[rows]
    mass, copies, given_gene = _main_effects(fitted, rows)
    probability = fitted.modes().probability[fitted.gene_of[rows]]
    chances = {"prior": solution.prior[rows], "pip_before_carriers": _before_carriers(fitted, rows)}
    chances |= {"pip": probability * given_gene, "pip_given_gene": given_gene}
    columns: dict[str, Any] = chances if fitted.hierarchy.sparse else dict.fromkeys(chances, np.nan)
    shown, nodes = DISPLAYS[fitted.family.name], curves.nodes * copies[:, None]
    columns |= PosteriorEffects(nodes, mass).if_causal(shown, given_gene)
    columns |= _effect_columns(PosteriorEffects(nodes, mass * probability[:, None]), shown)
    columns["log10_bf"] = curves.log_bayes_factor(fitted.family.bayes_factor_sd) / np.log(10)
    columns["log10_bf_risk"] = curves.log_bayes_factor_for_risk(fitted.family.bayes_factor_sd) / np.log(10)
    return pd.DataFrame(columns, fitted.variants.index[rows])


def _before_carriers(fitted: FittedModel, rows: slice) -> Floats:
    """Return each variant's probability of being causal, with its own carriers taken out of its gene's evidence too."""
    solution, gene = fitted.solution(), fitted.gene_of[rows]
    probability, by_bayes_factor = solution.probability[gene], logit(solution.gene_prior) + solution.log_bf[gene]
    log_odds = np.where(probability < 0.999, logit(probability), by_bayes_factor)  # a probability rounds to 1
    gain = solution.log_gain[rows]
    # The draws follow a variant that gives most of its gene's evidence, and cannot show the gene without it.
    carries = gain > np.maximum(solution.log_bf[gene] / 2, STRONG)
    return np.where(carries | ~_additive(fitted, rows), np.nan, expit(log_odds - gain) * solution.before[rows])


def _effects(fitted: FittedModel, rows: Ints, mass: Floats, copies: Ints) -> xr.Dataset:
    grids, grid = fitted.curves.grids()
    probability = fitted.modes().probability[fitted.gene_of[rows]]
    used, number = np.unique(grid[rows] + (copies - 1) * len(grids), return_inverse=True)
    nodes = np.vstack([grids, 2 * grids])[used]
    return effects_dataset(mass, probability, nodes, number, fitted.variants.index.to_numpy()[rows])


def _effect_columns(effects: PosteriorEffects, shown: Display) -> dict[str, Floats]:
    mean = effects.expect(effects.nodes)
    sd = np.sqrt(np.maximum(effects.expect(effects.nodes**2) - mean**2, 0))
    limits = np.array([effects.quantile(0.025), effects.quantile(0.975)])
    lower, upper = np.exp(limits) if shown.is_ratio else limits
    return {shown.mean: mean, shown.sd: sd, "z": mean / np.maximum(sd, 1e-300), shown.lower: lower, shown.upper: upper}


def posterior_tree(fitted: FittedModel) -> xr.DataTree:
    draws, model = fitted.solution().draws, fitted.hierarchy.model
    named = fitted.hierarchy.name_draws(draws.theta)
    dims: Any = {name: list(dims) for name, dims in model.named_vars_to_dims.items() if name in named}
    coords: Any = {name: np.array(labels) for name, labels in model.coords.items() if labels is not None}
    paired = with_two_alleles(fitted)
    two = GenotypeEffects.of(fitted, paired, np.full(len(paired), 2))
    groups = {
        "posterior": dict_to_dataset(named, dims=dims, coords=coords),
        "sample_stats": draws.sample_stats,
        "effects": _effects(fitted, np.arange(len(fitted.variants)), main_mass(fitted), main_copies(fitted)),
        HOMOZYGOUS: _effects(fitted, paired, two.mass, two.copies) if len(paired) else None,
    }
    return xr.DataTree.from_dict({name: group for name, group in groups.items() if group is not None})
