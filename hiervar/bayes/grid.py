"""The grid of effects on which likelihoods and priors meet.

Every variant has NODES effects from -LIMIT to LIMIT, dense near a centre and sparser away from it. Most variants
share the default centre and width. One with many carriers gets a grid around its own estimate.
"""

import math

import numpy as np

from hiervar.arrays import Floats, inner_kernel, kernel

NODES = 48
LIMIT = 8.0
DEFAULT_WIDTH = 0.4


def effect_nodes(centre: Floats, width: Floats) -> Floats:
    """Return the grid of each variant, variants x NODES."""
    steps = np.linspace(np.arcsinh((-LIMIT - centre) / width), np.arcsinh((LIMIT - centre) / width), NODES, axis=-1)
    return np.ascontiguousarray(centre[:, None] + width[:, None] * np.sinh(steps))


@inner_kernel
def normal_mass(nodes: Floats, mean: float, sd: float, mass: Floats) -> None:
    """Fill `mass` with the probabilities that a normal law gives to the nodes."""
    mean = min(max(mean, -LIMIT), LIMIT)
    above = 1
    while above < NODES - 1 and nodes[above] < mean:
        above += 1
    # A law narrower than the spacing would fall between nodes and lose its mean.
    precision = 1 / max(sd, 0.6 * (nodes[above] - nodes[above - 1])) ** 2
    total = 0.0
    for g in range(len(mass)):
        spacing = nodes[min(g + 1, NODES - 1)] - nodes[max(g - 1, 0)]
        mass[g] = spacing * math.exp(-min(0.5 * precision * (nodes[g] - mean) ** 2, 600.0))
        total += mass[g]
    for g in range(len(mass)):
        mass[g] /= total


@kernel
def normal_masses(nodes: Floats, means: Floats, sds: Floats, masses: Floats) -> None:
    """Fill `masses` (laws x NODES) for many normal laws on one grid."""
    for law in range(len(means)):
        normal_mass(nodes, means[law], sds[law], masses[law])
