"""Each variant's effect given that its gene matters, averaged over hyperparameters and the gene's states."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiervar.arrays import Floats, kernel
from hiervar.bayes.curves import Curves
from hiervar.bayes.evidence import log_gene_ratio
from hiervar.bayes.genes import Genes
from hiervar.bayes.grid import NODES, normal_mass
from hiervar.bayes.model import Hierarchy


class Laws(NamedTuple):
    """Draws of the prior that one gene's variants follow, each draws x variants."""

    causal: Floats
    mean: Floats
    sd: Floats


def gene_laws(
    hierarchy: Hierarchy, genes: Genes, theta: Floats, rng: np.random.Generator
) -> Iterator[tuple[Laws, Floats]]:
    """For each gene, yield posterior draws of its law if it matters, and its variants' prior probabilities."""
    points = list(map(hierarchy.on(genes), theta))
    causal, mean, sd, weights, matters, log_ratio = (
        np.array([getattr(point, name) for point in points])
        for name in ("causal", "mean", "sd", "weights", "gene", "log_ratio")
    )
    with np.errstate(divide="ignore"):
        mixture = np.logaddexp(np.log1p(-matters), np.log(matters) + np.array([*map(log_gene_ratio, points)]))
    prior = np.einsum("ta,taj->j", weights.sum(axis=2), causal) / len(theta)
    for g in range(len(genes)):
        log_share = log_ratio[:, g] - mixture[:, g, None, None]
        share = np.exp(log_share - log_share.max()) * weights * matters[:, :, None]
        # Evenly spaced picks, state by state: less noise, and neighbouring draws are alike.
        cumulative = np.cumsum(share.T)
        picks = np.searchsorted(cumulative, cumulative[-1] * (np.arange(len(theta)) + rng.random()) / len(theta))
        state, regime, draw = np.unravel_index(picks, share.T.shape)
        rows, scale = genes.rows(g), hierarchy.scales[state, None]
        yield Laws(causal[draw, regime, rows], scale * mean[draw, rows], np.abs(scale) * sd[draw, rows]), prior[rows]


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
            for g in range(NODES):
                mass[g] *= causal[t, j] * ratio[j, g]
                total += mass[g]
            for g in range(NODES):
                posterior[j, g] += mass[g] / total
