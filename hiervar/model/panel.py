"""Fit an exome in bounded memory: learn the prior from a panel of genes, then weigh the others a batch at a time.

The panel holds every gene with signal and a sample of the rest, each of which counts for the genes that it stands for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from hiervar.base.arrays import Floats, Ints
from hiervar.base.workers import Progress, Workers
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import gene_terms
from hiervar.model.inference.draws import Gaussian, laplace
from hiervar.model.inference.hierarchy import Hierarchy
from hiervar.model.joint.feedback import SMALLEST_PROBABILITY
from hiervar.model.variant_posterior import VariantPosteriors, independent_posterior, priors_at

LARGEST_WHOLE_FIT = 50_000  # variants
SAMPLED_VARIANTS = 30_000  # in the panel, besides those of genes with signal
LARGE_PANEL, ATTEMPTS = 300_000, 3  # variants; samples tried before a larger panel is accepted
DRAWS = 32  # for a gene outside the panel, whose answers hardly vary with the hyperparameters
HEAVY = 150_000  # variants, from which starting processes pays


class Weighed(NamedTuple):
    """Answers for some genes, as in `Solution`."""

    log_bf: Floats
    probability: Floats
    prior: Floats
    variants: VariantPosteriors


@dataclass(frozen=True)
class Exome:
    """More genes than are fitted at once."""

    hierarchy: Hierarchy
    genes: GeneData
    workers: Workers
    progress: Progress

    def settle(self, hyperprior: Gaussian) -> tuple[Gaussian, Ints, GeneData]:
        """Return a first posterior, and the panel to go on with.

        A sampled gene counts many times, so its chance excess can suggest that nearly every gene matters a little.
        The next panel would then be the whole exome. A new sample, drawn at that guess, is a cheaper way to test it.
        """
        posterior = hyperprior
        for attempt in range(ATTEMPTS):
            sample = self.panel(posterior.mean, needs_evidence=attempt > 0)[1]
            posterior = laplace(self.hierarchy.on(sample), hyperprior)
            members, panel = self.panel(posterior.mean)
            if len(panel.curves) <= LARGE_PANEL:
                break
        return posterior, members, panel

    def panel(self, theta: Floats, *, needs_evidence: bool = False) -> tuple[Ints, GeneData]:
        """Choose genes by how much they could move the hyperparameters from `theta`. Returns their numbers too."""
        log_ratio, chance = np.empty((2, len(self.genes)))
        work = partial(_first_look, self.hierarchy, theta)
        for numbers, found in self._map("Looking over the genes", work, np.arange(len(self.genes))):
            log_ratio[numbers], chance[numbers] = found
        if self.hierarchy.sparse:
            influence, certain = chance + chance.mean(), chance > SMALLEST_PROBABILITY
            if needs_evidence:  # and not merely a high prior
                certain &= log_ratio > 1
        else:
            influence, certain = 1 + np.abs(log_ratio), log_ratio > 5
        sizes = np.diff(self.genes.starts)
        share = np.where(
            certain, 1, np.minimum(influence * SAMPLED_VARIANTS / max(influence @ (sizes * ~certain), 1e-300), 1)
        )
        # Evenly spaced picks in order of evidence leave the panel's likelihood very near that of all the genes.
        order = np.argsort(log_ratio, kind="stable")
        picked = np.diff(np.floor(np.cumsum(share[order]) + 0.5), prepend=0) > 0
        members = np.sort(order[picked | certain[order]])
        return members, replace(self.genes.take(members), copies=1 / share[members])

    def weigh(self, numbers: Ints, theta: Floats, seed: int) -> Iterator[tuple[Ints, Weighed]]:
        """Yield batches of these genes with their answers. They are too weak to have moved the hyperparameters."""
        yield from self._map("Weighing the other genes", partial(_weigh, self.hierarchy, theta[:DRAWS], seed), numbers)
        if len(self.genes.curves) > HEAVY:
            self.workers.release()  # the tables that come next are the peak of memory

    def _map(self, stage: str, work: Callable[[GeneData], Any], numbers: Ints) -> Iterator[tuple[Ints, Any]]:
        batches, heavy = self.genes.batches(numbers), len(self.genes.curves) > HEAVY
        results = self.workers.map(work, lambda n: self.genes.take(batches[n]), range(len(batches)), heavy=heavy)
        for done, (n, result) in enumerate(results, start=1):
            yield batches[n], result
            self.progress(stage, done, len(batches))


def _first_look(hierarchy: Hierarchy, theta: Floats, batch: GeneData) -> tuple[Floats, Floats]:
    if_matters, _, chance = gene_terms([hierarchy.on(batch)(theta)])
    return if_matters[0], chance[0]


def _weigh(hierarchy: Hierarchy, theta: Floats, seed: int, batch: GeneData) -> Weighed:
    points = [*map(hierarchy.on(batch), theta)]
    if_matters, _, chance = gene_terms(points)
    chances, posteriors = [], []
    for g, (priors, prior) in enumerate(priors_at(points, batch, hierarchy.scales, np.random.default_rng(seed))):
        chances.append(prior)
        posteriors.append(independent_posterior(batch.curves[batch.rows(g)], priors))
    log_bf = logsumexp(if_matters, axis=0) - np.log(len(theta))
    mass, before, log_gain = map(np.concatenate, zip(*posteriors, strict=True))
    variants = VariantPosteriors(mass.astype(np.float32), before, log_gain)
    return Weighed(log_bf, chance.mean(axis=0), np.concatenate(chances), variants)
