"""Fit an exome in bounded memory: learn the prior from a panel of genes, then weigh the others a batch at a time.

The panel holds every gene with signal and a sample of the rest, each of which counts for the genes that it stands for.
So does its chance excess, which a fit would take for signal in a great many genes. Two things prevent that: the counts
are calibrated to a look at every gene, and the fit is kept to where the sample's likelihood can be trusted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from hiervar.base.arrays import Floats, Ints
from hiervar.base.workers import Progress, Workers
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import SOME_EVIDENCE, gene_terms
from hiervar.model.inference.calibration import calibrate
from hiervar.model.inference.draws import Gaussian, laplace
from hiervar.model.inference.hierarchy import Density, Hierarchy, Point
from hiervar.model.joint.feedback import SMALLEST_PROBABILITY
from hiervar.model.variant_posterior import (
    POINTS_AT_ONCE,
    VariantPosteriors,
    VariantPriors,
    independent_posterior,
    priors_at,
)

LARGEST_WHOLE_FIT = 50_000  # variants
SAMPLED_VARIANTS, SAMPLED_SHARE = 16_000, 0.01  # the panel has the larger, besides the genes with signal
LOOKS = 5  # at every gene, at most
TRUSTED_ERROR = 3.0  # the standard error that sampling may leave in the log likelihood, at no cost
DISCOUNT = 3.0  # standard errors, taken off the log likelihood beyond that
# For a gene outside the panel, whose answers hardly vary with the hyperparameters: draws of those, and of its prior.
DRAWS, PRIORS = 8, 16


class Weighed(NamedTuple):
    """Answers for some genes, as in `Solution`."""

    log_bf: Floats
    probability: Floats
    prior: Floats
    variants: VariantPosteriors


@dataclass(frozen=True)
class Panel:
    """Genes that stand for an exome, and their numbers in it.

    Attributes
    ----------
    sampled : the places, among `genes`, of those that stand for others
    terms : their log likelihood ratios where the panel was calibrated
    errors : takes changes in those to the parts of the sampling error
    """

    hierarchy: Hierarchy
    genes: GeneData
    members: Ints
    sampled: Ints
    terms: Floats
    errors: Floats
    cores: int

    def error(self, point: Point) -> Floats:
        """Return a vector whose length is the standard error of the panel's log likelihood at this point."""
        return self.errors @ (_terms(point)[self.sampled] - self.terms)

    def on(self, genes: GeneData) -> Density:
        """As `Hierarchy.on` for the panel's genes or their effective curves, less what sampling may have added."""
        density = self.hierarchy.on(genes, cores=self.cores)

        def at(theta: Floats) -> Point:
            point = density(theta)
            size = np.linalg.norm(error := self.error(point))
            if not (excess := size - TRUSTED_ERROR) > 0:
                return point
            # The discount sets in smoothly. It is a function of the genes' terms, so other counts give its gradient.
            bend, copies = np.hypot(excess, 1), np.array(genes.copies)
            copies[self.sampled] -= DISCOUNT * excess / bend * (error / size) @ self.errors
            gradient = self.hierarchy.on(genes, copies)(theta).gradient
            return point._replace(logp=point.logp - DISCOUNT * (bend - 1), gradient=gradient)

        return replace(density, at=at)


@dataclass(frozen=True)
class Exome:
    """More genes than are fitted at once."""

    hierarchy: Hierarchy
    genes: GeneData
    workers: Workers
    progress: Progress

    def first_fit(self, hyperprior: Gaussian) -> tuple[Panel, Gaussian]:
        """Choose a panel and fit it, then again from that fit, until the panel can be trusted where it leads."""
        posterior = hyperprior
        for look in range(LOOKS):
            panel = self.panel(posterior.mean)
            density = panel.on(panel.genes)
            posterior = laplace(density, posterior).no_wider_than(hyperprior)
            # The first look knows too little to find every gene with signal.
            if look and np.linalg.norm(panel.error(density(posterior.mean))) < TRUSTED_ERROR:
                break
        return panel, posterior

    def panel(self, theta: Floats) -> Panel:
        """Sample genes, and count them so that near `theta` their likelihood changes as that of all the genes does."""
        whole = self._look(theta)
        members, share = self._sample(whole)
        genes, sampled = self.genes.take(members), np.flatnonzero(share < 1)
        density, step = self.hierarchy.states_on(genes, cores=self.workers.cores), 1e-5
        terms = _terms(density(theta))
        slopes = (gene_terms(density.over(theta + step * np.eye(len(theta))))[1] - terms).T / step
        # Slopes hold only near `theta`. Each state's evidence also serves where many more genes matter, or other kinds.
        states = np.logaddexp(np.log(4), whole.log_ratio.reshape(len(self.genes), -1)) - np.log(5)
        features = np.hstack([slopes, states[members]])
        left_out = np.append(whole.gradient, states.sum(axis=0)) - features.sum(axis=0)
        calibrated, copies = calibrate(1 / share[sampled] - 1, features[sampled], left_out), np.ones(len(members))
        copies[sampled] += calibrated.others
        counted = replace(genes, copies=copies)
        return Panel(self.hierarchy, counted, members, sampled, terms[sampled], calibrated.errors, self.workers.cores)

    def _look(self, theta: Floats) -> Point:
        """Return the model with every gene's `log_ratio`, and the `gradient` of their likelihood alone."""
        prior = self.hierarchy.on(self.genes.take(np.arange(0)))(theta)
        work, numbers = partial(_look, self.hierarchy, theta), np.arange(len(self.genes))
        found = {batch[0]: parts for batch, parts in self._map("Looking over the genes", work, numbers)}
        log_ratios, gradients = zip(*(found[first] for first in sorted(found)), strict=True)
        return prior._replace(log_ratio=np.concatenate(log_ratios), gradient=(gradients - prior.gradient).sum(axis=0))

    def _sample(self, whole: Point) -> tuple[Ints, Floats]:
        """Choose genes by how much they could move the hyperparameters. Returns their chances of being chosen too."""
        (log_ratio,), _, (chance,) = gene_terms([whole])
        if self.hierarchy.sparse:
            influence = chance + chance.mean()
            certain = log_ratio > np.where(chance > SMALLEST_PROBABILITY, 1, SOME_EVIDENCE)
        else:
            influence, certain = 1 + np.abs(log_ratio), log_ratio > 5
        sizes = np.diff(self.genes.starts)
        rate = max(SAMPLED_VARIANTS, SAMPLED_SHARE * sizes.sum()) / max(influence @ (sizes * ~certain), 1e-300)
        share = np.where(certain, 1, np.minimum(rate * influence, 1))
        # Evenly spaced picks in order of evidence leave the panel's likelihood near that of all the genes.
        order = np.argsort(log_ratio, kind="stable")
        picked = np.diff(np.floor(np.cumsum(share[order]) + 0.5), prepend=0) > 0
        members = np.sort(order[picked | certain[order]])
        return members, share[members]

    def weigh(self, numbers: Ints, theta: Floats, seed: int) -> Iterator[tuple[Ints, Weighed]]:
        """Yield batches of these genes with their answers. They are too weak to have moved the hyperparameters."""
        if not len(numbers):
            return
        trial = self.hierarchy.states_on(self.genes.take(self.genes.batches(numbers, POINTS_AT_ONCE // len(theta))[0]))
        work = partial(_weigh, self.hierarchy, theta[_typical([*map(trial, theta)])], seed)
        yield from self._map("Weighing the other genes", work, numbers)

    def _map(self, stage: str, work: Callable[[GeneData], Any], numbers: Ints) -> Iterator[tuple[Ints, Any]]:
        batches = self.genes.batches(numbers)
        results = self.workers.in_threads(work, lambda n: self.genes.take(batches[n]), range(len(batches)))
        for done, (n, result) in enumerate(results, start=1):
            yield batches[n], result
            self.progress(stage, done, len(batches))


def _terms(point: Point) -> Floats:
    return gene_terms([point])[1][0]


def _look(hierarchy: Hierarchy, theta: Floats, batch: GeneData) -> tuple[Floats, Floats]:
    point = hierarchy.on(batch)(theta)
    return point.log_ratio, point.gradient


def _typical(points: list[Point]) -> Ints:
    """Choose DRAWS of the points, which on average say what all of them say of some genes and their variants."""
    if_matters, _, chance = gene_terms(points)
    causal = np.array([point.weights.sum(axis=1) @ point.causal for point in points])
    gaps = [answers - answers.mean(axis=0) for answers in (softmax(if_matters, axis=0), chance, causal)]
    products = np.sum([gap @ gap.T / (np.vdot(gap, gap) + 1e-12) for gap in gaps], axis=0)
    picks = np.arange(DRAWS) * len(points) // DRAWS
    for place in np.tile(np.arange(DRAWS), 4):  # swap each for the one that best cancels the gaps of the rest
        picks[place] = np.argmin(np.diag(products) + 2 * products[np.delete(picks, place)].sum(axis=0))
    return picks


def _weigh(hierarchy: Hierarchy, theta: Floats, seed: int, batch: GeneData) -> Weighed:
    points = [*map(hierarchy.states_on(batch), theta)]
    if_matters, _, chance = gene_terms(points)
    by_gene, chances = zip(
        *priors_at(points, batch, hierarchy.scales, PRIORS, np.random.default_rng(seed)), strict=True
    )
    priors = VariantPriors(*map(np.hstack, zip(*by_gene, strict=True)))
    mass, before, log_gain = independent_posterior(batch.curves, priors)
    log_bf = logsumexp(if_matters, axis=0) - np.log(len(theta))
    variants = VariantPosteriors(mass.astype(np.float32), before, log_gain)
    return Weighed(log_bf, chance.mean(axis=0), np.concatenate(chances), variants)
