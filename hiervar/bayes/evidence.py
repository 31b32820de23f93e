"""Each gene's Bayes factor and probability, under hyperparameters learned from the other genes alone."""

import numpy as np
from scipy.special import expit, logsumexp

from hiervar.arrays import Floats
from hiervar.bayes.model import Point
from hiervar.bayes.sampling import Density, Gaussian

# Leaving a gene out moves the hyperparameters back toward their prior: a little among many genes, all the way for a
# lone one. So points are drawn along that path: (how far toward the prior, twentieths of them).
PROPOSALS = ((0.0, 8), (0.4, 6), (0.8, 3), (1.0, 3))


def log_gene_ratio(point: Point) -> Floats:
    """Return each gene's log likelihood ratio if it matters, summed over its states."""
    top = point.log_ratio.max(axis=(1, 2))
    return top + np.log(np.tensordot(np.exp(point.log_ratio - top[:, None, None]), point.weights))


def gene_evidence(
    density: Density, posterior: Gaussian, prior: Gaussian, points: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return each gene's log Bayes factor and its probability of mattering, by importance sampling."""
    proposals = [(posterior.toward(prior, share), points // 20 * part) for share, part in PROPOSALS]
    theta = np.concatenate([proposal.draw(size, rng) for proposal, size in proposals])
    log_proposal = logsumexp([np.log(size) + proposal.log_density(theta) for proposal, size in proposals], axis=0)
    rows = [(point.logp, point.gene[0], log_gene_ratio(point)) for point in map(density, theta)]
    logp, matters, log_ratio = (np.array(column) for column in zip(*rows, strict=True))
    with np.errstate(divide="ignore"):
        log_matters, log_idle = np.log(matters)[:, None], np.log1p(-matters)[:, None]
    without_gene = (logp - log_proposal)[:, None] - np.logaddexp(log_idle, log_matters + log_ratio)

    def log_total(log_values: Floats | float) -> Floats:
        return logsumexp(without_gene + log_values, axis=0)

    return log_total(log_ratio) - log_total(0.0), expit(log_total(log_matters + log_ratio) - log_total(log_idle))
