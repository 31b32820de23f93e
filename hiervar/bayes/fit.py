"""Fit the hierarchical model to genes' curves."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from hiervar.arrays import Floats, Ints
from hiervar.bayes.evidence import gene_evidence, lone_gene_evidence
from hiervar.bayes.genes import Genes
from hiervar.bayes.grid import NODES
from hiervar.bayes.laplace import Gaussian, laplace, settle
from hiervar.bayes.linkage import GeneReader, Linkage
from hiervar.bayes.model import Hierarchy, Point
from hiervar.bayes.rivals import credible_sets
from hiervar.bayes.sampling import Draws, laplace_draws, nuts_draws
from hiervar.bayes.variant_posterior import gene_laws, independent_posterior
from hiervar.progress import Progress

ROUNDS = 4  # of joint sampling and refitting, at most
MOVED = 1.0  # standard deviations of the hyperparameters, beyond which every gene is sampled again
# Among many variants (the keys are `Hierarchy.large`) the hyperparameters vary little, so fewer points do.
LAW_DRAWS = {False: 300, True: 100}
HOPELESS = 20.0  # log likelihood below a gene's best state


@dataclass(frozen=True)
class Solution:
    """The fit. `genes` has the effective curves. `prior` and `mass` are per variant, given that its gene matters."""

    genes: Genes
    draws: Draws
    log_bf: Floats
    probability: Floats
    prior: Floats
    mass: Floats
    credible_set: Ints


def solve(
    hierarchy: Hierarchy,
    genes: Genes,
    read: GeneReader | None,
    gene_prior: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Solution:
    """Fit the hyperparameters, then weigh every gene and variant. Without `read`, variants share no carriers."""
    stage, steps = "Learning the prior", ROUNDS + 2
    progress(stage, 0, steps)
    no_genes = hierarchy.on(genes.take(np.arange(0)))
    hyperprior = laplace(no_genes, Gaussian(hierarchy.start, np.eye(len(hierarchy.start))))
    hyperprior, _ = settle(no_genes, hyperprior, None, steps=3)
    posterior, linkage = laplace(hierarchy.on(genes), hyperprior), Linkage(hierarchy, read, rng)
    posterior, _ = settle(hierarchy.on(genes), posterior, hyperprior, steps=1)
    for step in range(ROUNDS):
        progress(stage, step + 1, steps)
        genes, sampled_at = linkage.update(genes, posterior.mean), posterior.mean
        posterior, _ = settle(hierarchy.on(genes), posterior, hyperprior, steps=2)
        if (shift := posterior.mean - sampled_at) @ posterior.precision @ shift > MOVED**2:
            linkage.settled.clear()
        if linkage.at_rest:
            break
    progress(stage, steps - 1, steps)
    genes = _without_hopeless_states(genes, hierarchy.on(genes)(posterior.mean))
    density = hierarchy.on(genes)
    draws = (
        laplace_draws(density, posterior, hyperprior, rng) if hierarchy.large else nuts_draws(density, posterior, rng)
    )
    theta = draws.thinned(LAW_DRAWS[hierarchy.large])
    if len(genes) == 1:
        log_bf = lone_gene_evidence(density, draws.gaussian, hyperprior, rng)
        probability = expit(logit(gene_prior) + log_bf) if hierarchy.sparse else np.ones(1)
    else:
        log_bf, probability = gene_evidence(density, theta, draws.gaussian, hyperprior)
    progress(stage, steps, steps)

    size = len(genes.curves)
    prior, mass, credible_set = np.empty(size), np.empty((size, NODES), np.float32), np.zeros(size, int)
    for g, laws, before_data in gene_laws(hierarchy, genes, np.arange(len(genes)), theta, rng):
        rows = genes.rows(g)
        prior[rows] = before_data
        if g in linkage.joint:
            joint = linkage.finish(g, laws)
            mass[rows] = joint.mass
            if hierarchy.sparse:
                credible_set[rows] = credible_sets(joint.rivals, joint.causal, probability[g])
        else:
            mass[rows] = independent_posterior(genes.curves[rows], laws)
        progress("Weighing variants", g + 1, len(genes))
    return Solution(genes, draws, log_bf, probability, prior, mass, credible_set)


def _without_hopeless_states(genes: Genes, point: Point) -> Genes:
    """Rule out states such as a protective effect in a clear risk gene, which spares the sampler their cost."""
    hopeless = point.log_ratio < point.log_ratio.max(axis=(1, 2), keepdims=True) - HOPELESS
    return replace(genes, linkage=np.where(hopeless.all(axis=1, keepdims=True), -np.inf, genes.linkage))
