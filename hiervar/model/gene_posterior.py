"""Each gene's Bayes factor, under hyperparameters that owe nothing to that gene, and its probability."""

from collections.abc import Iterable

import numpy as np
from scipy.special import logsumexp

from hiervar.base.arrays import Floats
from hiervar.model.inference.draws import REACH, Gaussian
from hiervar.model.inference.hierarchy import Density, Point

# Points for a lone gene are drawn along the path from the posterior to the prior: (how far along, how many).
PROPOSALS = ((0.0, 400), (0.4, 200), (0.8, 100), (1.0, 100))
SOME_EVIDENCE = np.log(10)  # a log Bayes factor
CLEAR = 0.99  # the probability above which a gene is left out by a normal approximation, and not by weighting draws


def log_gene_ratio(point: Point) -> Floats:
    """Return each gene's log likelihood ratio if it matters, summed over its states."""
    top = point.log_ratio.max(axis=(1, 2))
    return top + np.log(np.tensordot(np.exp(point.log_ratio - top[:, None, None]), point.weights))


def gene_terms(points: Iterable[Point]) -> tuple[Floats, Floats, Floats]:
    """Return, as points x genes, the log ratio if a gene matters, its log ratio in all, and its chance of mattering."""
    if_matters, chance = map(np.array, zip(*((log_gene_ratio(point), point.gene) for point in points), strict=True))
    with np.errstate(divide="ignore"):
        in_all = np.logaddexp(np.log1p(-chance), np.log(chance) + if_matters)
    return if_matters, in_all, np.minimum(chance * np.exp(if_matters - in_all), 1)


def bridge_points(posterior: Gaussian, prior: Gaussian, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return points that cover both normals, and the log of the number of points expected per unit volume at each."""
    proposals = [(posterior.toward(prior, share), size) for share, size in PROPOSALS]
    theta = np.concatenate([proposal.draw(size, rng) for proposal, size in proposals])
    log_proposal = logsumexp([np.log(size) + proposal.log_density(theta) for proposal, size in proposals], axis=0)
    return theta, log_proposal


def lone_gene_evidence(density: Density, posterior: Gaussian, prior: Gaussian, rng: np.random.Generator) -> Floats:
    """Return the only gene's log likelihood ratio averaged over the hyperprior, by importance sampling."""
    theta, log_proposal = bridge_points(posterior, prior, rng)
    return logsumexp(np.array([point.logp for point in density.over(theta)]) - log_proposal, keepdims=True)


def gene_evidence(
    density: Density, theta: Floats, gene_priors: Floats, posterior: Gaussian, prior: Gaussian
) -> tuple[Floats, Floats]:
    """Return each gene's log Bayes factor and probability, given posterior draws `theta` and their `gene_priors`.

    Leaving a gene out divides the posterior by the gene's term F, so its Bayes factor is E[Z / F] / E[1 / F], where Z
    is its ratio if it matters. Draws give the first mean, and the second while the gene may well not matter. For a
    clearer gene it depends on places that they rarely visit, so log F is taken as quadratic along each axis.
    """
    if_matters, in_all, chance = gene_terms(density.over(theta))
    # Where the data say nothing the axes tie, and rounding would choose among them. A slight ramp decides instead.
    ramp = np.diag(np.diag(prior.precision) * np.linspace(0, 0.01, len(prior.mean)))
    prior_precision, axes = posterior.axes(Gaussian(prior.mean, prior.precision + ramp))
    offsets = REACH * np.concatenate([np.zeros((1, len(axes))), axes, -axes])
    probed = gene_terms(density.over(posterior.mean + offsets))[1]
    centre, above, below = probed[0], *np.split(probed[1:], 2)
    slope = (above - below) / (2 * REACH)
    precision = np.maximum(1 + (above + below - 2 * centre) / REACH**2, np.minimum(prior_precision, 1)[:, None])
    log_inverse = 0.5 * (slope**2 / precision - np.log(precision)).sum(axis=0) - centre
    probability = chance.mean(axis=0)
    if (prior_chance := gene_priors.max()) < 1:  # more would contradict the probability
        log_inverse = np.minimum(log_inverse, np.log((1 - CLEAR) / (1 - prior_chance)))
    log_inverse = np.where(probability < CLEAR, logsumexp(-in_all, axis=0, b=1 / len(theta)), log_inverse)
    return logsumexp(if_matters - in_all, axis=0, b=1 / len(theta)) - log_inverse, probability
