"""Fit the hierarchical model to genes' curves."""

from dataclasses import dataclass

import numpy as np

from hiervar.arrays import Floats
from hiervar.bayes.evidence import gene_evidence
from hiervar.bayes.genes import Genes
from hiervar.bayes.model import Hierarchy
from hiervar.bayes.sampling import Draws, Gaussian, laplace, laplace_draws, nuts_draws
from hiervar.bayes.variant_posterior import gene_laws, independent_posterior
from hiervar.progress import Progress

# Among many variants the hyperparameters vary little, so fewer points do.
EVIDENCE_POINTS = {False: 1000, True: 400}
LAW_DRAWS = {False: 500, True: 100}
BATCH_GENES = 50


@dataclass(frozen=True)
class Solution:
    """Per gene, `log_bf` and `probability`. Per variant and given that its gene matters, `prior` and `mass`."""

    draws: Draws
    log_bf: Floats
    probability: Floats
    prior: Floats
    mass: Floats


def solve(hierarchy: Hierarchy, genes: Genes, rng: np.random.Generator, progress: Progress) -> Solution:
    progress("Learning the prior", 0, 2)
    no_genes = hierarchy.on(genes.take(np.arange(0)))
    hyperprior = laplace(no_genes, Gaussian(hierarchy.start, np.eye(len(hierarchy.start))))
    density = hierarchy.on(genes)
    sample = laplace_draws if hierarchy.large else nuts_draws
    draws = sample(density, laplace(density, hyperprior), rng)
    progress("Learning the prior", 1, 2)
    log_bf, probability = gene_evidence(density, draws.gaussian, hyperprior, EVIDENCE_POINTS[hierarchy.large], rng)
    progress("Learning the prior", 2, 2)

    priors, masses = [], []
    for first in range(0, len(genes), BATCH_GENES):
        batch = genes.take(np.arange(first, min(first + BATCH_GENES, len(genes))))
        for g, (laws, prior) in enumerate(gene_laws(hierarchy, batch, draws.thinned(LAW_DRAWS[hierarchy.large]), rng)):
            masses.append(independent_posterior(batch.curves[batch.rows(g)], laws))
            priors.append(prior)
            progress("Weighing variants", first + g + 1, len(genes))
    return Solution(draws, log_bf, probability, np.concatenate(priors), np.concatenate(masses))
