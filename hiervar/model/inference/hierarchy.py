"""Join a prior to the genes' curves as a PyMC model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import Mode
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import graph_inputs

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.workers import threaded
from hiervar.model.gene_data import GeneData
from hiervar.model.inference.backend import SummedLikelihood, density_function
from hiervar.model.priors.contract import GeneCount, Prior, Scores, effects_of, gene_probability
from hiervar.model.priors.features import Feature
from hiervar.null.family import Family

LARGEST_NUTS_FIT = 600  # variants; beyond that, weighted draws from a normal are as precise in a fifth of the time
LONG_ARRAYS = 4000  # variants; on fewer, threads mostly wait for the interpreter
_UNOPTIMISED = Mode("py", "fast_compile")


class Point(NamedTuple):
    """The model at one value of its hyperparameters. The arrays are those of `marginal.summed_likelihood`."""

    logp: Floats
    gradient: Floats
    log_ratio: Floats
    causal: Floats
    opposite: Floats
    mean: Floats
    sd: Floats
    weights: Floats
    gene: Floats


@dataclass(frozen=True)
class Density:
    """A model as a function of its hyperparameters, which `over` shares among so many threads."""

    at: Callable[[Floats], Point]
    cores: int = 1

    def __call__(self, theta: Floats) -> Point:
        return self.at(theta)

    def over(self, points: Iterable[Floats]) -> Iterator[Point]:
        return threaded(self.at, points, self.cores)


class Hierarchy:
    """A prior on given genes: `model` for PyMC, and `on` for fast evaluation at a flat, unconstrained vector.

    `count` and `n_variants` are those of the whole fit, of which `genes` may be a part.
    """

    def __init__(
        self,
        prior: Prior,
        genes: GeneData,
        features: Sequence[Feature],
        family: Family,
        count: GeneCount,
        n_variants: int,
    ) -> None:
        self._arguments = prior, genes, features, family, count, n_variants
        with pm.Model() as self.model:
            scores = Scores(genes.design, features, count, family)
            effects = effects_of(prior, scores)
            self.sparse = effects.causal is not None
            self.scales, self.regime_names = effects.signed_scales, list(effects.regime_names)
            arrays = (*effects.arrays(scores), gene_probability(effects, scores).reshape((1,)))
            shared_by_all = [v for v in self.model.deterministics if scores.design not in graph_inputs([v])]
            self._named = self.model.free_RVs + shared_by_all
            if not self.model.free_RVs or self.model.discrete_value_vars:
                raise InputError("A prior needs at least one random variable, and all of them must be continuous.")
            self.states = (int(arrays[0].shape[0].eval(mode=_UNOPTIMISED)), len(self.scales))
            data = {"scales": self.scales, **genes.data(self.states)}
            shared = [pytensor.shared(data[name], name, borrow=True) for name in data if name != "scores"]
            total, *_, log_ratio = SummedLikelihood().make_node(*arrays, *shared).outputs
            pm.Potential("likelihood", pt.sum(total))

        # NUTS takes thousands of steps and repays compiling. A Laplace fit takes few, on long arrays, and does not.
        self.large = n_variants > LARGEST_NUTS_FIT
        self._function, self._inputs = density_function(self.model, [log_ratio, *arrays], jit=not self.large)
        start = self.model.initial_point()
        self.start = np.concatenate([start[value.name].ravel() for value in self.model.value_vars])
        shapes = [start[value.name].shape for value in self.model.value_vars]
        edges = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)]).tolist()
        self._parts = [(slice(*edges[i : i + 2]), shape) for i, shape in enumerate(shapes)]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A worker builds its own, since a compiled function does not travel."""
        return type(self), self._arguments

    def on(self, genes: GeneData, copies: Floats | None = None, *, cores: int = 1) -> Density:
        """Return the model as a function of its hyperparameters, on these genes. `copies` overrides their own."""
        return self._bound(self._function.whole, genes, copies, cores)

    def states_on(self, genes: GeneData, *, cores: int = 1) -> Density:
        """As `on`, but quicker, for those who read neither `logp` nor `gradient`."""
        # The kernel spends nothing on the gradient of a gene that counts for nothing.
        return self._bound(self._function.outputs_only, genes, np.zeros(len(genes)), cores)

    def _bound(self, function: Callable[..., Any], genes: GeneData, copies: Floats | None, cores: int) -> Density:
        own = genes.data(self.states) | ({} if copies is None else {"copies": copies})
        data = [own.get(v.name, v.get_value(borrow=True)) for v in self._inputs]
        parts = self._parts

        latest: dict[bytes, Point] = {}  # draws that are picked by weight come in runs

        def at(theta: Floats) -> Point:
            if (point := latest.get(key := theta.tobytes())) is None:
                point = Point(*function(*[theta[span].reshape(shape) for span, shape in parts], *data))
                latest.clear()
                latest[key] = point
            return point

        return Density(at, cores if len(genes.curves) > LONG_ARRAYS else 1)

    def name_draws(self, theta: Floats) -> dict[str, Floats]:
        """Turn unconstrained draws (chains x draws x dimensions) into the prior's own variables."""
        values = self.model.replace_rvs_by_values(self._named)
        parts = zip(self.model.value_vars, self._parts, strict=True)
        draws = {
            value: pt.as_tensor(theta[..., span].reshape(*theta.shape[:2], *shape)) for value, (span, shape) in parts
        }
        arrays = pytensor.function([], vectorize_graph(values, draws), mode=_UNOPTIMISED)()
        named = zip(self._named, arrays, strict=True)
        return {variable.name: array for variable, array in named if array.shape[:2] == theta.shape[:2]}
