"""Each variant's effect given that its gene matters, averaged over hyperparameters and the gene's states."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiervar.base.arrays import Floats, Ints, kernel
from hiervar.model.curves import NODES, Curves, normal_mass
from hiervar.model.gene_data import Genes
from hiervar.model.gene_posterior import gene_terms
from hiervar.model.inference.hierarchy import Hierarchy, Point


class Laws(NamedTuple):
    """Draws of the prior that one gene's variants follow, each draws x variants."""

    causal: Floats
    mean: Floats
    sd: Floats


def _scaled(causal: Floats, mean: Floats, sd: Floats, scale: Floats) -> Laws:
    # The samplers take logarithms of both chances.
    return Laws(np.clip(causal, 1e-12, 1 - 1e-12), scale[:, None] * mean, np.abs(scale[:, None]) * sd)


def even_picks(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, ...]:
    """Pick indices by weight, evenly spaced and in order: less noise, and neighbouring picks are alike."""
    cumulative = np.cumsum(weights)
    picks = np.searchsorted(cumulative, cumulative[-1] * (np.arange(size) + rng.random()) / size)
    return np.unravel_index(picks, weights.shape)


def state_laws(point: Point, rows: slice, scales: Floats, regime: Ints, state: Ints) -> Laws:
    """Return one gene's law in each of these states, at one value of the hyperparameters."""
    return _scaled(point.causal[regime, rows], point.mean[rows], point.sd[rows], scales[state])


def gene_laws(
    hierarchy: Hierarchy, genes: Genes, chosen: Ints, theta: Floats, rng: np.random.Generator
) -> Iterator[tuple[int, Laws, Floats]]:
    """For each chosen gene, yield its number, posterior draws of its law if it matters, and its variants' priors."""
    for numbers in genes.batches(chosen):
        batch = genes.take(numbers)
        found = laws_at([*map(hierarchy.on(batch), theta)], batch, hierarchy.scales, rng)
        yield from ((number, laws, prior) for number, (laws, prior) in zip(numbers, found, strict=True))


def laws_at(
    points: list[Point], genes: Genes, scales: Floats, rng: np.random.Generator
) -> Iterator[tuple[Laws, Floats]]:
    """Like `gene_laws` for all these genes, from the model already evaluated on them at each draw."""
    _, _, log_ratio, causal, mean, sd, weights, matters = map(np.array, zip(*points, strict=True))
    mixture, prior = gene_terms(points)[1], np.einsum("ta,taj->j", weights.sum(axis=2), causal) / len(points)
    for g in range(len(genes)):
        log_share, rows = log_ratio[:, g] - mixture[:, g, None, None], genes.rows(g)
        share = np.exp(log_share - log_share.max()) * weights * matters[:, :, None]
        state, regime, draw = even_picks(share.T, len(points), rng)
        yield _scaled(causal[draw, regime, rows], mean[draw, rows], sd[draw, rows], scales[state]), prior[rows]


def independent_posterior(curves: Curves, laws: Laws) -> Floats:
    """Return P(causal, with the effect at this node), variants x NODES, for variants that do not compete."""
    ratio, peak = curves.scaled()
    posterior = np.zeros(ratio.shape)
    _add_draws(curves.nodes, ratio, np.exp(-peak), *laws, posterior)
    return posterior / len(laws.causal)


@kernel
def _add_draws(
    nodes: Floats, ratio: Floats, at_zero: Floats, causal: Floats, mean: Floats, sd: Floats, posterior: Floats
) -> None:
    mass = np.empty(NODES)
    for j in range(len(nodes)):
        for t in range(len(causal)):
            normal_mass(nodes[j], mean[t, j], sd[t, j], mass)
            total = (1 - causal[t, j]) * at_zero[j]
            for g in range(len(mass)):
                mass[g] *= causal[t, j] * ratio[j, g]
                total += mass[g]
            for g in range(len(mass)):
                posterior[j, g] += mass[g] / total
