"""How far the answers rest on the prior, and on single variants."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
from scipy.sparse import csc_array
from scipy.special import logsumexp

from hiervar.base.arrays import Floats
from hiervar.model.gene_data import Genes
from hiervar.model.gene_posterior import bridge_points, log_gene_ratio
from hiervar.model.inference.draws import laplace
from hiervar.model.joint.feedback import Linkage
from hiervar.model.joint.ld import find_rivals
from hiervar.model.priors.contract import Effects, Prior, Scores
from hiervar.model.result_tables import gene_columns, variant_columns
from hiervar.model.solve import ROUNDS, Workings
from hiervar.model.variant_posterior import Laws, gene_laws, independent_posterior
from hiervar.null.regression import NullModel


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
# A variant that seems to move the log10 Bayes factor by more than this gets a refit: without a rival, and with one.
REFIT_ABOVE, REFIT_RIVAL_ABOVE = 1.0, 0.1
# Where more variants than this carry signal, the others hold the gene's state in place and the identity serves.
MOST_LONE_REFITS = 5


def prior_sensitivity(workings: Workings) -> pd.DataFrame:
    """Fit the model again under each of `CHANGES` that applies to the prior.

    Hyperparameters are learned afresh, so the data can undo a change that they contradict.

    Parameters
    ----------
    workings : of a fit

    Returns
    -------
    One row per `change` and variant, starting with the fit itself as "none". Each of `gene_log10_bf`, `pip` and `z`
    has its difference from the fit beside it, as in `pip_change`.
    """
    prior, original = workings.prior_function(), _answers(workings)
    answers = {"none": original}
    for name, change in CHANGES.items():
        if (change.odds == 1 or workings.hierarchy.sparse) and (change.scores == 1 or workings.features):
            changed = replace(workings.prior, function=_changed(prior, change))
            answers[name] = _answers(replace(workings, prior=changed))
    labels = workings.variants[["gene", "variant_id"]]
    tables = [
        labels.assign(change=name).join([found, (found - original).add_suffix("_change")])
        for name, found in answers.items()
    ]
    measures = [f"{name}{suffix}" for name in original for suffix in ("", "_change")]
    return pd.concat(tables, ignore_index=True)[["change", *labels, *measures]]


def _answers(workings: Workings) -> pd.DataFrame:
    answers = variant_columns(workings)[["pip", "z"]]
    answers.insert(0, "gene_log10_bf", gene_columns(workings)["log10_bf"].to_numpy()[workings.gene_of])
    return answers


def _changed(prior: Prior, change: Change) -> Prior:
    def changed(scores: Scores) -> Effects:
        # As data, the factors leave the graph the same, so all the changes share one compilation.
        size, odds, weight = (pm.Data(f"change_of_{name}", np.array(x)) for name, x in change._asdict().items())
        weighted = copy(scores)
        weighted.values = weight * scores.values
        law = prior(weighted)
        causal = None if law.causal is None else odds * law.causal / (1 + (odds - 1) * law.causal)
        return replace(law, causal=causal, mean=size * law.mean, sd=size * law.sd)

    return changed


def leave_one_out(workings: Workings, gene: str | None = None) -> pd.DataFrame:
    """Weigh a gene's evidence without each of its variants in turn.

    Parameters
    ----------
    workings : of a fit
    gene : need not be named if the fit has only one

    Returns
    -------
    One row per variant: `variant_id`, `gene`, the gene's `log10_bf_without` it, and the `change` from the gene's own
    log10 Bayes factor, which is negative for a variant that supports the gene.
    """
    number, rng = workings.gene_number(gene), np.random.default_rng(workings.seed)
    log_bf, change = workings.solution().log_bf[number], _changes_by_identity(workings, number, rng)
    genotyped = next(workings.read(np.array([number]))) if workings.read else None
    has_rival = np.diff(find_rivals(genotyped[1]).indptr) > 0 if genotyped else False
    # The identity averages over the fit's posterior, which is a poor guide once a variant with much signal has gone.
    size = np.abs(change) / np.log(10)
    lone_limit = max(REFIT_ABOVE, np.sort(size)[-MOST_LONE_REFITS:][0])
    # A rival's curve may be silent, or speak for several. Its probability shows whether it holds a signal.
    rows = workings.genes.rows(number)
    gained = workings.solution().mass[rows].sum(axis=1) - workings.solution().prior[rows] > 0.1
    doubtful = (size >= np.where(has_rival, REFIT_RIVAL_ABOVE, lone_limit)) | (has_rival & gained)
    if len(change) == 1:
        change[0] = -log_bf
    elif doubtful.any():
        refit = _Refit(workings, number, genotyped, rng)
        change[doubtful] = [refit.log_bf_without(variant) - log_bf for variant in np.flatnonzero(doubtful).tolist()]
    labels = workings.variants[["variant_id", "gene"]].iloc[rows]
    return labels.assign(log10_bf_without=(log_bf + change) / np.log(10), change=change / np.log(10))


def _changes_by_identity(workings: Workings, gene: int, rng: np.random.Generator) -> Floats:
    """Without a variant, the Bayes factor is multiplied by the posterior mean of 1 / (that variant's own factor)."""
    genes, theta = workings.effective_genes, workings.solution().draws.thinned(400)
    curves = genes.curves[genes.rows(gene)]
    _, laws, _ = next(gene_laws(workings.hierarchy, genes, np.array([gene]), theta, rng))
    inverse, even = np.zeros(len(curves)), np.full((1, len(curves)), 0.5)
    for causal, mean, sd in zip(*laws, strict=True):
        # At even prior odds, the posterior odds are the likelihood ratio of being causal.
        on = np.clip(independent_posterior(curves, Laws(even, mean[None], sd[None])).sum(axis=1), 1e-12, 1 - 1e-12)
        inverse += 1 / (1 - causal + causal * on / (1 - on))
    return np.log(inverse / len(theta))


class _Refit:
    """A gene's joint evidence with a variant removed, under hyperparameters learned from the other genes alone."""

    def __init__(
        self, workings: Workings, gene: int, genotyped: tuple[NullModel, csc_array] | None, rng: np.random.Generator
    ) -> None:
        solution, self.hierarchy, self.genotyped, self.rng = workings.solution(), workings.hierarchy, genotyped, rng
        self.gene, self.posterior = workings.genes.take(np.array([gene])), solution.draws.gaussian
        others = self.hierarchy.on(solution.panel.take(np.flatnonzero(solution.members != gene)))
        self.theta, log_proposal = bridge_points(self.posterior, laplace(others, self.posterior), rng)
        log_weights = np.array([others(point).logp for point in self.theta]) - log_proposal
        self.log_weights = log_weights - logsumexp(log_weights)

    def log_bf_without(self, variant: int) -> float:
        kept = np.delete(np.arange(len(self.gene.curves)), variant)
        rest = Genes(self.gene.curves[kept], self.gene.design[kept], np.array([0, len(kept)]), self.gene.linkage)
        if self.genotyped:
            null, dosage = self.genotyped
            linkage = Linkage(self.hierarchy, lambda genes: ((null, dosage[:, kept]) for _ in genes), self.rng)
            for _ in range(ROUNDS):
                rest = linkage.update(rest, self.posterior.mean)
        density = self.hierarchy.on(rest)
        return float(logsumexp(self.log_weights + [log_gene_ratio(density(point))[0] for point in self.theta]))
