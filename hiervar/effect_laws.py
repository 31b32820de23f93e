"""A variant's posterior effect: zero with some probability, and otherwise spread over a grid."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hiervar.arrays import Floats, Ints

if TYPE_CHECKING:
    from xarray import Dataset


@dataclass(frozen=True)
class EffectLaws:
    """`mass[j, g]` is the probability that variant j is causal with an effect near `nodes[j, g]`."""

    nodes: Floats
    mass: Floats

    @classmethod
    def from_dataset(cls, saved: Dataset) -> Self:
        return cls(
            saved["grids"].to_numpy()[saved["grid"].to_numpy()], (saved["mass"] * saved["gene_probability"]).to_numpy()
        )

    @cached_property
    def causal(self) -> Floats:
        return np.minimum(self.mass.sum(axis=1, dtype=float), 1)

    def expect(self, values: Floats) -> Floats:
        """Return the mean of a function of the effect that is 0 at no effect, given its values at the nodes."""
        return (self.mass * values).sum(axis=1)

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        """The edges of the nodes' cells, and the mass below each edge."""
        edges = np.column_stack([self.nodes[:, 0], (self.nodes[:, 1:] + self.nodes[:, :-1]) / 2, self.nodes[:, -1]])
        return edges, np.pad(np.cumsum(self.mass, axis=1, dtype=float), ((0, 0), (1, 0)))

    def above(self, effect: float) -> Floats:
        """Return the probability of an effect strictly greater than this."""
        edges, below = self._cumulative
        spread = below[:, -1] - _interpolate(np.full(len(edges), effect), edges, below)
        return np.clip(spread + (effect < 0) * (1 - self.causal), 0, 1)

    def below(self, effect: float) -> Floats:
        """Return the probability of an effect strictly less than this."""
        return EffectLaws(-self.nodes[:, ::-1], self.mass[:, ::-1]).above(-effect)

    def quantile(self, level: float) -> Floats:
        edges, below = self._cumulative
        # The quantile is negative, or positive with the point mass at zero beneath it, or else zero itself.
        negative = _interpolate(np.full(len(edges), level), below, edges)
        positive = _interpolate(level - (1 - self.causal), below, edges)
        return np.minimum(negative, 0) + np.maximum(positive, 0)


def effects_dataset(mass: Floats, gene_probability: Floats, grids: Floats, grid: Ints, rows: Ints) -> Dataset:
    """Store `mass` given that the gene matters, and each distinct grid once. `rows` are those of the results."""
    from xarray import Dataset

    variables: dict[str, Any] = {
        "mass": (("row", "node"), mass),
        "grid": ("row", grid),
        "grids": (("grid_number", "node"), grids),
    }
    return Dataset(variables | {"gene_probability": ("row", gene_probability)}, coords={"row": rows})


def _interpolate(x: Floats, known_x: Floats, known_y: Floats) -> Floats:
    """Like `np.interp`, with its own table in every row."""
    upper = np.clip((known_x < x[:, None]).sum(axis=1), 1, known_x.shape[1] - 1)
    rows = np.arange(len(x))
    x0, x1, y0, y1 = known_x[rows, upper - 1], known_x[rows, upper], known_y[rows, upper - 1], known_y[rows, upper]
    return y0 + np.clip((x - x0) / np.maximum(x1 - x0, 1e-300), 0, 1) * (y1 - y0)
