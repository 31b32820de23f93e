"""Each variant's effect given that its gene matters, averaged over hyperparameters and the gene's states."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Floats, Ints, kernel
from hiervar.model.curves import NODES, Curves, slab_mass
from hiervar.model.gene_data import GeneData
from hiervar.model.gene_posterior import gene_terms
from hiervar.model.inference.hierarchy import Hierarchy, Point

POINTS_AT_ONCE = 400_000  # draws x variants


class VariantPriors(NamedTuple):
    """Draws of the prior that one gene's variants follow, each draws x variants."""

    causal: Floats
    opposite: Floats
    mean: Floats
    sd: Floats


class VariantPosteriors(NamedTuple):
    """What is known of each variant if its gene matters.

    Attributes
    ----------
    mass : P(causal, with the effect at this node), variants x NODES
    before : P(causal) without the traits of its own carriers
    log_gain : what those carriers add to the gene's log Bayes factor
    """

    mass: Floats
    before: Floats
    log_gain: Floats


def _scaled(causal: Floats, opposite: Floats, mean: Floats, sd: Floats, scale: Floats) -> VariantPriors:
    # The samplers take logarithms of both chances.
    return VariantPriors(
        np.clip(causal, 1e-12, 1 - 1e-12), opposite, scale[:, None] * mean, np.abs(scale[:, None]) * sd
    )


def even_picks(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, ...]:
    """Pick indices by weight, evenly spaced and in order: less noise, and neighbouring picks are alike."""
    cumulative = np.cumsum(weights)
    picks = np.searchsorted(cumulative, cumulative[-1] * (np.arange(size) + rng.random()) / size)
    return np.unravel_index(picks, weights.shape)


def state_priors(point: Point, rows: slice, scales: Floats, regime: Ints, state: Ints) -> VariantPriors:
    """Return one gene's prior in each of these states, at one value of the hyperparameters."""
    return _scaled(
        point.causal[regime, rows], point.opposite[regime, rows], point.mean[rows], point.sd[rows], scales[state]
    )


def gene_priors(
    hierarchy: Hierarchy, genes: GeneData, chosen: Ints, theta: Floats, rng: np.random.Generator
) -> Iterator[tuple[int, VariantPriors, Floats]]:
    """For each chosen gene, yield its number, posterior draws of its prior, and each variant's prior pip."""
    for numbers in genes.batches(chosen, POINTS_AT_ONCE // len(theta)):
        batch = genes.take(numbers)
        found = priors_at([*map(hierarchy.states_on(batch), theta)], batch, hierarchy.scales, len(theta), rng)
        yield from ((number, *gene) for number, gene in zip(numbers, found, strict=True))


def priors_at(
    points: list[Point], genes: GeneData, scales: Floats, size: int, rng: np.random.Generator
) -> Iterator[tuple[VariantPriors, Floats]]:
    """Like `gene_priors` for all these genes, with `size` priors each, from the model already evaluated on them."""
    _, _, log_ratio, causal, opposite, mean, sd, weights, matters = map(np.array, zip(*points, strict=True))
    mixture, prior = gene_terms(points)[1], np.einsum("ta,taj->j", weights.sum(axis=2), causal) / len(points)
    for g in range(len(genes)):
        log_share, rows = log_ratio[:, g] - mixture[:, g, None, None], genes.rows(g)
        share = np.exp(log_share - log_share.max()) * weights * matters[:, :, None]
        state, regime, draw = even_picks(share.T, size, rng)
        chances = causal[draw, regime, rows], opposite[draw, regime, rows]
        yield _scaled(*chances, mean[draw, rows], sd[draw, rows], scales[state]), prior[rows]


def independent_posterior(curves: Curves, priors: VariantPriors) -> VariantPosteriors:
    """Return the posteriors of variants that do not compete."""
    ratio, peak = curves.scaled()
    mass, likelihood = np.zeros(ratio.shape), np.empty(priors.causal.shape)
    _add_draws(curves.nodes, ratio, np.exp(-peak), *priors, mass, likelihood)
    # Weighting the draws by one over a variant's likelihood takes its carriers out of the gene's posterior.
    least = likelihood.min(axis=0)
    weights = least / likelihood
    log_gain = peak + np.log(least) - np.log(weights.mean(axis=0))
    return VariantPosteriors(mass / len(weights), np.average(priors.causal, axis=0, weights=weights), log_gain)


@kernel
def _add_draws(
    nodes: Floats,
    ratio: Floats,
    at_zero: Floats,
    causal: Floats,
    opposite: Floats,
    mean: Floats,
    sd: Floats,
    posterior: Floats,
    likelihood: Floats,
) -> None:
    mass, scratch = np.empty(NODES), np.empty(NODES)
    for j in range(len(nodes)):
        for t in range(len(causal)):
            slab_mass(nodes[j], mean[t, j], sd[t, j], opposite[t, j], mass, scratch)
            total = (1 - causal[t, j]) * at_zero[j]
            for g in range(len(mass)):
                mass[g] *= causal[t, j] * ratio[j, g]
                total += mass[g]
            likelihood[t, j] = max(total, 1e-300)
            scale = 1 / likelihood[t, j]
            for g in range(len(mass)):
                posterior[j, g] += mass[g] * scale
