"""What kind of evidence a gene has: its mechanism, its direction, and any one variant that carries it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit, logsumexp, softmax

from hiervar.base.arrays import Floats, Ints
from hiervar.core.result_columns import DISPLAYS
from hiervar.model.fitted import FittedModel
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import log_gene_ratio
from hiervar.model.priors.built_in import LOSS, MISSENSE, MOSTLY_MISSENSE
from hiervar.model.priors.features import TRUNCATING

DRAWS, CANDIDATES = 24, 3
SOME_EVIDENCE = np.log(10)  # a log Bayes factor


def describe_genes(fitted: FittedModel) -> pd.DataFrame:
    """Return a row for each gene that probably matters, or has some evidence. For the rest it would be the prior."""
    solution, theta = fitted.solution(), fitted.solution().draws.thinned(DRAWS)
    evident = (solution.probability >= 0.5) | (solution.log_bf >= SOME_EVIDENCE)
    chosen = np.flatnonzero(evident[solution.members] & fitted.hierarchy.sparse)
    genes, numbers = solution.panel.take(chosen), solution.members[chosen]
    columns = {"mechanism": "str", "mechanism_probability": float, "direction": "str", "driven_by": "str"}
    table = pd.DataFrame(index=fitted.gene_names[numbers], columns=list(columns))
    if len(genes):
        if fitted.hierarchy.regime_names:
            chances = _mechanisms(fitted, genes, theta)
            table["mechanism"] = chances.idxmax(axis=1).to_numpy()
            table["mechanism_probability"] = chances.max(axis=1).to_numpy()
        table["direction"] = [_direction(fitted, number) for number in numbers]
        table["driven_by"] = _drivers(fitted, genes, numbers, theta)
    return table.astype(columns)


def _mechanisms(fitted: FittedModel, genes: GeneData, theta: Floats) -> pd.DataFrame:
    """Return genes x mechanisms: the probability of each, if the gene matters."""
    points = map(fitted.hierarchy.on(genes), theta)
    with np.errstate(divide="ignore"):
        states = np.mean([softmax(point.log_ratio + np.log(point.weights), axis=(1, 2)) for point in points], axis=0)
    chances = pd.DataFrame(states.sum(axis=2).T, fitted.hierarchy.regime_names).groupby(level=0).sum().T
    alike = [name for name in (LOSS, MOSTLY_MISSENSE, MISSENSE) if name in chances]
    if len(alike) > 1:  # only truncating variants tell these apart
        untold = np.add.reduceat(genes.design[:, TRUNCATING], genes.starts[:-1]) == 0
        chances["many variants"] = untold * chances[alike].sum(axis=1)
        chances.loc[untold, alike] = 0
    return chances


def _direction(fitted: FittedModel, gene: int) -> str:
    """Return the way in which most of the gene's causal variants act."""
    rows, (up, down) = fitted.genes.rows(gene), DISPLAYS[fitted.family.name].directions
    return up if np.vdot(fitted.solution().mass[rows], np.sign(fitted.curves[rows].nodes)) >= 0 else down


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
    ratios = [log_gene_ratio(point) for point in map(fitted.hierarchy.on(rest), theta)]
    return logsumexp(ratios, axis=0, b=1 / len(theta))
