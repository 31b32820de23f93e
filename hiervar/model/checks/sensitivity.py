"""How far the answers rest on the prior, and on single variants."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import logsumexp

from hiervar.base.arrays import Floats
from hiervar.model.fitted import FittedModel
from hiervar.model.gene_data import GeneCalls, GeneData
from hiervar.model.gene_posterior import bridge_points, log_gene_ratio
from hiervar.model.inference.draws import laplace
from hiervar.model.joint.feedback import Linkage
from hiervar.model.joint.ld import ld_pairs
from hiervar.model.priors.contract import Effects, Prior, Scores
from hiervar.model.priors.features import design_matrix
from hiervar.model.result_tables import gene_columns, variant_columns
from hiervar.model.solve import ROUNDS
from hiervar.model.variant_posterior import VariantPriors, gene_priors, independent_posterior


class Change(NamedTuple):
    """Factors on a prior's effects, on its odds of being causal, and on the standardised scores."""

    effects: float = 1.0
    odds: float = 1.0
    scores: float = 1.0


CHANGES = {
    "effects halved": Change(effects=0.5),
    "effects doubled": Change(effects=2.0),
    "causal odds / 3": Change(odds=1 / 3),
    "causal odds x 3": Change(odds=3.0),
    "scores ignored": Change(scores=0.0),
}
# A variant that seems to move the log10 Bayes factor by more than this gets a refit: out of LD, and in it.
REFIT_ABOVE, REFIT_LINKED_ABOVE = 1.0, 0.1
# Where more variants than this carry signal, the others hold the gene's state in place and the identity serves.
MOST_LONE_REFITS = 5


def prior_sensitivity(fitted: FittedModel) -> pd.DataFrame:
    """Fit the model again under each of `CHANGES` that applies to the prior."""
    prior, original = fitted.prior_function(), _answers(fitted)
    answers = {"none": original}
    for name, change in CHANGES.items():
        if (change.odds == 1 or fitted.hierarchy.sparse) and (change.scores == 1 or fitted.features):
            changed = replace(fitted.prior, function=_changed(prior, change))
            answers[name] = _answers(replace(fitted, prior=changed))
    labels = fitted.variants[["gene", "variant_id"]]
    tables = [
        labels.assign(change=name).join([found, (found - original).add_suffix("_change")])
        for name, found in answers.items()
    ]
    measures = [f"{name}{suffix}" for name in original for suffix in ("", "_change")]
    return pd.concat(tables, ignore_index=True)[["change", *labels, *measures]]


def _answers(fitted: FittedModel) -> pd.DataFrame:
    answers = variant_columns(fitted, fitted.variants.index)[["pip", "z"]]
    answers.insert(0, "gene_log10_bf", gene_columns(fitted)["log10_bf"].to_numpy()[fitted.gene_of])
    return answers


def _changed(prior: Prior, change: Change) -> Prior:
    def changed(scores: Scores) -> Effects:
        # As data, the factors leave the graph the same, so all the changes share one compilation.
        size, odds, weight = (pm.Data(f"change_of_{name}", np.array(x)) for name, x in change._asdict().items())
        weighted = copy(scores)
        weighted.values, weighted.truncating = weight * scores.values, weight * scores.truncating
        weighted.missense = 1 - weight * (1 - scores.missense)
        usual = prior(weighted)
        causal = None if usual.causal is None else odds * usual.causal / (1 + (odds - 1) * usual.causal)
        return replace(usual, causal=causal, mean=size * usual.mean, sd=size * usual.sd)

    return changed


def leave_one_out(fitted: FittedModel, gene: str | None = None) -> pd.DataFrame:
    """Weigh a gene's evidence without each of its variants in turn."""
    number, rng = fitted.gene_number(gene), np.random.default_rng(fitted.seed)
    log_bf, change = fitted.solution().log_bf[number], _changes_by_identity(fitted, number, rng)
    genotyped = next(fitted.read(np.array([number]))) if fitted.read else None
    in_ld = np.diff(ld_pairs(genotyped.dosage).indptr) > 0 if genotyped else False
    # The identity averages over the fit's posterior, which is a poor guide once a variant with much signal has gone.
    size = np.abs(change) / np.log(10)
    lone_limit = max(REFIT_ABOVE, np.sort(size)[-MOST_LONE_REFITS:][0])
    # A linked variant's curve may be left out, or tag several. Its probability shows whether it holds a signal.
    rows = fitted.genes.rows(number)
    weighed = fitted.modes().weighed.get(number)
    additive = weighed.additive if weighed else fitted.solution().mass[rows]
    gained = additive.sum(axis=1) - fitted.solution().prior[rows] > 0.1
    doubtful = (size >= np.where(in_ld, REFIT_LINKED_ABOVE, lone_limit)) | (in_ld & gained)
    if len(change) == 1:
        change[0] = -log_bf
    elif doubtful.any():
        refit = _Refit(fitted, number, genotyped, rng)
        change[doubtful] = [refit.log_bf_without(variant) - log_bf for variant in np.flatnonzero(doubtful).tolist()]
    labels = fitted.variants[["variant_id", "gene"]].iloc[rows]
    return labels.assign(log10_bf_without=(log_bf + change) / np.log(10), change=change / np.log(10))


def _changes_by_identity(fitted: FittedModel, gene: int, rng: np.random.Generator) -> Floats:
    """Without a variant, the Bayes factor is multiplied by the posterior mean of 1 / (that variant's own factor)."""
    genes, theta = fitted.effective_genes, fitted.solution().draws.thinned(400)
    curves = genes.curves[genes.rows(gene)]
    _, priors, _ = next(gene_priors(fitted.hierarchy, genes, np.array([gene]), theta, rng))
    inverse, even = np.zeros(len(curves)), np.full((1, len(curves)), 0.5)
    for causal, opposite, mean, sd in zip(*priors, strict=True):
        # At even prior odds, the posterior odds are the likelihood ratio of being causal.
        on = np.clip(
            independent_posterior(curves, VariantPriors(even, opposite[None], mean[None], sd[None])).mass.sum(axis=1),
            1e-12,
            1 - 1e-12,
        )
        inverse += 1 / (1 - causal + causal * on / (1 - on))
    return np.log(inverse / len(theta))


class _Refit:
    """A gene's joint evidence with a variant removed, under hyperparameters learned from the other genes alone."""

    def __init__(self, fitted: FittedModel, gene: int, genotyped: GeneCalls | None, rng: np.random.Generator) -> None:
        solution, self.hierarchy, self.genotyped, self.rng = fitted.solution(), fitted.hierarchy, genotyped, rng
        self.gene, self.posterior = fitted.genes.take(np.array([gene])), solution.draws.gaussian
        self.variants, self.features = fitted.variants.iloc[fitted.genes.rows(gene)], fitted.features
        others = self.hierarchy.on(solution.panel.take(np.flatnonzero(solution.members != gene)))
        self.theta, log_proposal = bridge_points(self.posterior, laplace(others, self.posterior), rng)
        log_weights = np.array([others(point).logp for point in self.theta]) - log_proposal
        self.log_weights = log_weights - logsumexp(log_weights)

    def log_bf_without(self, variant: int) -> float:
        kept = np.delete(np.arange(len(self.gene.curves)), variant)
        # Any twins of the variant take over its share of the prior. B keeps the scale of the whole fit.
        design = design_matrix(self.variants.iloc[kept], self.features)
        design[:, -1] = self.gene.design[kept, -1]
        rest = GeneData(self.gene.curves[kept], design, np.array([0, len(kept)]), self.gene.linkage)
        if calls := self.genotyped:
            fewer = calls._replace(dosage=calls.dosage[:, kept], bias=calls.bias.take(kept), sites=calls.sites[kept])
            linkage = Linkage(self.hierarchy, lambda genes: (fewer for _ in genes), self.rng)
            for _ in range(ROUNDS):
                rest = linkage.update(rest, self.posterior.mean)
        density = self.hierarchy.on(rest)
        return float(logsumexp(self.log_weights + [log_gene_ratio(density(point))[0] for point in self.theta]))
