"""Fit the hierarchical model to genes' curves."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from hiervar.base.arrays import Floats, Ints
from hiervar.base.long_arrays import long_zeros
from hiervar.base.workers import Progress, Workers
from hiervar.model.curves import NODES
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import gene_evidence, lone_gene_evidence
from hiervar.model.inference.draws import Draws, Gaussian, laplace, laplace_draws, match_moments
from hiervar.model.inference.hierarchy import Density, Hierarchy, Point
from hiervar.model.joint.feedback import FEW_GENES, GeneReader, Linkage
from hiervar.model.joint.ld import credible_sets
from hiervar.model.panel import LARGEST_WHOLE_FIT, Exome
from hiervar.model.variant_posterior import VariantPosteriors, VariantPriors, gene_priors, independent_posterior

ROUNDS = 4  # of joint sampling and refitting, at most
MOVED = 1.0  # standard deviations of the hyperparameters, beyond which every gene is sampled again
PRIOR_DRAWS = 300
RULED_OUT = 20.0  # log likelihood below a gene's best state


@dataclass(frozen=True)
class Solution:
    """The fit. `prior`, and the three fields of `VariantPosteriors`, are per variant, given that its gene matters.

    `panel` holds the genes that the hyperparameters were fitted to, with effective curves, and `members` their
    numbers. In all but the largest studies these are all the genes.
    """

    panel: GeneData
    members: Ints
    draws: Draws
    gene_prior: float
    log_bf: Floats
    probability: Floats
    prior: Floats
    mass: Floats
    before: Floats
    log_gain: Floats
    credible_set: Ints

    def set_variants(self, rows: Ints | slice, prior: Floats, posteriors: VariantPosteriors) -> None:
        self.prior[rows] = prior
        self.mass[rows], self.before[rows], self.log_gain[rows] = posteriors


def solve(
    hierarchy: Hierarchy,
    genes: GeneData,
    read: GeneReader | None,
    gene_prior: float,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Solution:
    """Fit the hyperparameters, then weigh every gene and variant. Without `read`, variants share no carriers.

    `gene_prior` serves a lone gene. Among several, the prior says how likely each is to matter.
    """
    no_genes = hierarchy.on(genes.take(np.arange(0)))
    hyperprior = laplace(no_genes, Gaussian(hierarchy.start, np.eye(len(hierarchy.start))))
    hyperprior = match_moments(no_genes, hyperprior, None, steps=3)
    exome, panel = Exome(hierarchy, genes, workers, progress), genes
    members: Ints = np.arange(len(genes))
    model: Callable[[GeneData], Density] = partial(hierarchy.on, cores=workers.cores)
    if len(genes.curves) > LARGEST_WHOLE_FIT and len(genes) > FEW_GENES:
        chosen, posterior = exome.first_fit(hyperprior)
        panel, members, model = chosen.genes, chosen.members, chosen.on
    else:
        posterior = laplace(model(genes), hyperprior)
    progress("Learning the prior", 0, ROUNDS + 1)

    # The samplers release the interpreter's lock, and each gene has its own random numbers.
    with ThreadPoolExecutor(workers.cores) as threads:
        linkage = Linkage(hierarchy, read and (lambda numbers: read(members[numbers])), rng, threads.map)
        panel, draws = _learn(model, panel, linkage, posterior, hyperprior, rng, progress)
        theta = draws.thinned(PRIOR_DRAWS)
        chances = np.array([point.gene for point in map(no_genes, theta)])
        solution = _blank(genes, panel, members, draws, float(chances.mean()) if len(genes) > 1 else gene_prior)
        if len(genes) == 1:
            solution.log_bf[:] = lone_gene_evidence(model(panel), draws.gaussian, hyperprior, rng)
            solution.probability[:] = expit(logit(gene_prior) + solution.log_bf) if hierarchy.sparse else 1
        else:
            states = hierarchy.states_on(panel, cores=workers.cores)
            found = gene_evidence(states, theta, chances, draws.gaussian, hyperprior)
            solution.log_bf[members], solution.probability[members] = found

        def weigh(gene: tuple[int, VariantPriors, Floats]) -> None:
            g, priors, chance = gene
            rows = genes.rows(members[g])
            solution.set_variants(rows, chance, independent_posterior(panel.curves[panel.rows(g)], priors))
            if g not in linkage.joint:
                return
            joint = linkage.finish(g, priors)
            solution.mass[rows] = joint.mass
            if hierarchy.sparse:
                solution.credible_set[rows] = credible_sets(joint.ld, joint.causal, solution.probability[members[g]])

        for batch in panel.batches(np.arange(len(panel))):
            list(threads.map(weigh, gene_priors(hierarchy, panel, batch, theta, rng)))
            progress("Weighing variants", batch[-1] + 1, len(panel))

    for numbers, others in exome.weigh(np.setdiff1d(np.arange(len(genes)), members), theta, int(rng.integers(2**31))):
        solution.log_bf[numbers], solution.probability[numbers] = others.log_bf, others.probability
        solution.set_variants(genes.rows_of(numbers), others.prior, others.variants)
    return solution


def _learn(
    model: Callable[[GeneData], Density],
    genes: GeneData,
    linkage: Linkage,
    start: Gaussian,
    hyperprior: Gaussian,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[GeneData, Draws]:
    """Alternate between the hyperparameters and the joint sampler. Returns the effective genes and the posterior."""
    posterior = match_moments(model(genes), start, hyperprior, steps=1)
    for step in range(ROUNDS):
        progress("Learning the prior", step + 1, ROUNDS + 1)
        genes, sampled_at = linkage.update(genes, posterior.mean), posterior.mean
        posterior = match_moments(model(genes), posterior, hyperprior, steps=2)
        if (shift := posterior.mean - sampled_at) @ posterior.precision @ shift > MOVED**2:
            linkage.converged.clear()
        if linkage.all_converged:
            break
    genes = _without_negligible_states(genes, model(genes)(posterior.mean))
    density, large = model(genes), linkage.hierarchy.large
    draws = laplace_draws(density, posterior, hyperprior, rng) if large else posterior
    if isinstance(draws, Gaussian):
        from hiervar.model.inference.nuts import nuts_draws

        draws = nuts_draws(density, draws, rng, bounded=large)
    progress("Learning the prior", ROUNDS + 1, ROUNDS + 1)
    return genes, draws


def _blank(genes: GeneData, panel: GeneData, members: Ints, draws: Draws, gene_prior: float) -> Solution:
    size = len(genes.curves)
    per_variant = (
        np.empty(size),
        long_zeros((size, NODES), np.float32),
        np.empty(size),
        np.empty(size),
        np.zeros(size, int),
    )
    return Solution(panel, members, draws, gene_prior, np.empty(len(genes)), np.empty(len(genes)), *per_variant)


def _without_negligible_states(genes: GeneData, point: Point) -> GeneData:
    """Rule out states such as a protective effect in a clear risk gene, which spares the sampler their cost."""
    ruled_out = point.log_ratio < point.log_ratio.max(axis=(1, 2), keepdims=True) - RULED_OUT
    return replace(genes, linkage=np.where(ruled_out.all(axis=1, keepdims=True), -np.inf, genes.linkage))
