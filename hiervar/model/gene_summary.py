"""What kind of evidence a gene has: its mechanism, its direction, and any one variant that carries it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit, logsumexp, softmax

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import IMPLICATED
from hiervar.model.fitted import FittedModel
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import SOME_EVIDENCE, log_gene_ratio
from hiervar.model.genotype_effects import GenotypeEffects
from hiervar.model.priors.built_in import LOSS, MISSENSE, MOSTLY_MISSENSE
from hiervar.model.priors.features import TRUNCATING

DRAWS, MECHANISM_DRAWS, CANDIDATES = 24, 64, 3
FEW_TRUNCATING = 0.2  # the share of them that are causal


def describe_genes(fitted: FittedModel) -> pd.DataFrame:
    """Return a row for each gene that probably matters, or has some evidence. For the rest it would be the prior."""
    solution, theta = fitted.solution(), fitted.solution().draws.thinned(DRAWS)
    evident = _evident(solution.probability, solution.log_bf)
    chosen = np.flatnonzero(evident[solution.members] & fitted.hierarchy.sparse)
    genes, numbers = solution.panel.take(chosen), solution.members[chosen]
    columns = {"mechanism": "str", "mechanism_probability": float, "direction": "str", "driven_by": "str"}
    table = pd.DataFrame(index=fitted.gene_names[numbers], columns=list(columns))
    if len(genes):
        if fitted.hierarchy.regime_names:
            chances = _mechanisms(fitted, genes, solution.draws.thinned(MECHANISM_DRAWS))
            table["mechanism"] = chances.idxmax(axis=1).to_numpy()
            table["mechanism_probability"] = chances.max(axis=1).to_numpy()
        table["direction"] = [_direction(fitted, number) for number in numbers]
        table["driven_by"] = _drivers(fitted, genes, numbers, theta)
    return _over_both_modes(fitted, table.astype(columns))


def _evident(probability: Floats, log_bf: Floats) -> Bools:
    return (probability >= IMPLICATED) | (log_bf >= SOME_EVIDENCE)


def _over_both_modes(fitted: FittedModel, table: pd.DataFrame) -> pd.DataFrame:
    """Of a recessive gene, the additive mode says nothing that can be shown."""
    modes = fitted.modes()
    evident = _evident(modes.probability, modes.log_bf)
    numbers = np.flatnonzero(evident & (modes.share > 0.5))
    table = table.drop(fitted.gene_names[modes.recessive > 0.5], errors="ignore")
    table = table.reindex(table.index.union(fitted.gene_names[numbers]))
    for number in numbers.tolist():
        table.loc[fitted.gene_names[number], "direction"] = _direction(fitted, number)
    founders = {fitted.gene_names[g]: ",".join(own.founders) for g, own in modes.weighed.items() if g in numbers}
    named = pd.Series(founders, dtype="str")
    return table.assign(founders=named[named != ""]) if any(founders.values()) else table


def _mechanisms(fitted: FittedModel, genes: GeneData, theta: Floats) -> pd.DataFrame:
    """Return genes x mechanisms: the probability of each, if the gene matters."""
    names, chances = np.array(fitted.hierarchy.regime_names), []
    for point in map(fitted.hierarchy.states_on(genes), theta):
        with np.errstate(divide="ignore"):
            states = softmax(point.log_ratio + np.log(point.weights), axis=(1, 2))
        labels = _labels(names, point.causal, genes)
        chances.append({name: (states.sum(axis=2) * (labels == name)).sum(axis=1) for name in {*names, *labels.flat}})
    return pd.concat(map(pd.DataFrame, chances)).fillna(0).groupby(level=0).mean().sort_index(axis=1)


def _labels(names: NDArray[np.str_], causal: Floats, genes: GeneData) -> NDArray[np.str_]:
    """Return genes x regimes: what to call each. Three regimes differ only in what truncating variants do."""
    labels = np.tile(names, (len(genes), 1))
    if not {LOSS, MISSENSE} <= set(names):
        return labels
    truncating, alike = genes.design[:, TRUNCATING], np.isin(names, (LOSS, MOSTLY_MISSENSE, MISSENSE))
    count = np.add.reduceat(truncating, genes.starts[:-1])[:, None]
    acting = np.add.reduceat(causal * truncating, genes.starts[:-1], axis=1).T
    # The learned weight of truncation can leave them harmless under any of the three.
    labels = np.where(alike & (acting < FEW_TRUNCATING * count), MISSENSE, labels)
    return np.where(alike & (count == 0), "many variants", labels)


def _direction(fitted: FittedModel, gene: int) -> str:
    """Return the way in which most of the gene's causal variants act."""
    rows, (up, down) = fitted.genes.rows_of(np.array([gene])), DISPLAYS[fitted.family.name].directions
    mass = GenotypeEffects.of(fitted, rows, np.full(len(rows), 2)).mass
    return up if np.vdot(mass, np.sign(fitted.curves[rows].nodes)) >= 0 else down


def _drivers(fitted: FittedModel, genes: GeneData, numbers: Ints, theta: Floats) -> list[str | None]:
    """Name the variant that each gene can least spare, if it has little evidence without it and its near-copies."""
    solution, rows = fitted.solution(), fitted.genes.rows_of(numbers)
    odds = genes.curves.log_bayes_factor(fitted.family.typical_effect) + np.log(solution.prior[rows] + 1e-300)
    ranked = [np.resize(np.argsort(-odds[genes.rows(g)]), CANDIDATES) for g in range(len(genes))]
    candidates = genes.starts[:-1] + np.transpose(ranked)
    each = np.array([_log_bf_without(fitted, genes, dropped, theta) for dropped in candidates])
    without, lead = each.min(axis=0), candidates[each.argmin(axis=0), np.arange(len(genes))]
    goes = (without < solution.log_bf[numbers] / 3) & (without < max(SOME_EVIDENCE, -logit(solution.gene_prior)))
    ids = fitted.variants["variant_id"].iloc[rows[lead]]
    return [name if carries else None for name, carries in zip(ids, goes, strict=True)]


def _log_bf_without(fitted: FittedModel, genes: GeneData, dropped: Ints, theta: Floats) -> Floats:
    log_ratio = genes.curves.log_ratio.copy()
    log_ratio[dropped] = 0
    rest = replace(genes, curves=replace(genes.curves, log_ratio=log_ratio), linkage=np.zeros((len(genes), 1, 1)))
    ratios = [log_gene_ratio(point) for point in map(fitted.hierarchy.states_on(rest), theta)]
    return logsumexp(ratios, axis=0, b=1 / len(theta))
