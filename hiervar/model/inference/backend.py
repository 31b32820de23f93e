"""Compile a model. Only this and `numpy_graph` use the internals of PyMC and PyTensor.

Compiled code is cached on disk, and serves every gene and every set of scores.
"""

import hashlib
import inspect
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import Mode
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op, Variable, graph_replace
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import graph_inputs
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from hiervar.model import marginal
from hiervar.model.inference.numpy_graph import as_function
from hiervar.model.marginal import summed_likelihood
from hiervar.model.priors.contract import Tensor

# Unfused operations run as NumPy ufuncs; fused ones would loop in Python.
INTERPRETED = Mode("py", "fast_run").excluding("fusion", "inplace", "BlasOpt")

DIFFERENTIABLE = 6  # the kernel's leading arguments


class Compiled(NamedTuple):
    """Both functions return logp, its gradient and the outputs, but the second may leave the first two as None."""

    whole: Callable[..., Any]
    outputs_only: Callable[..., Any]


@dataclass(frozen=True)
class _Known:
    form: tuple[Any, ...]
    graph: list[Tensor]
    shared: list[Tensor]
    function: Compiled


_recent: deque[_Known] = deque(maxlen=8)


def density_function(model: pm.Model, outputs: list[Tensor], *, jit: bool) -> tuple[Compiled, list[Tensor]]:
    """Return a function that gives logp, its gradient and `outputs`, and the data variables that it takes.

    The function's arguments are the model's value variables, then the data. Models are recognised by comparing their
    graphs, so a prior that the user has edited is never mistaken for the old one.
    """
    graph = [*outputs, *model.potentials]
    shared: list[Tensor] = [variable for variable in graph_inputs(graph) if isinstance(variable, SharedVariable)]
    data = [variable for variable in shared if isinstance(variable.type, pt.TensorType)]
    form = (jit, len(graph), len(shared), [type(model.rvs_to_transforms[variable]) for variable in model.free_RVs])
    for known in _recent:
        if known.form == form and equal_computations(graph, known.graph, shared, known.shared):
            return known.function, data
    _recent.append(_Known(form, graph, shared, _compile(model, outputs, data, jit=jit)))
    return _recent[-1].function, data


def _compile(model: pm.Model, outputs: list[Tensor], data: list[Tensor], *, jit: bool) -> Compiled:
    # One replacement for potentials and outputs together, or the likelihood would be computed twice.
    values = model.replace_rvs_by_values([*outputs, *model.potentials])
    logp = rewrite_pregrad(model.varlogp) + sum(potential.sum() for potential in values[len(outputs) :])
    parts: Tensor = pt.grad(logp, model.value_vars)
    gradient = pt.concatenate([part.ravel() for part in parts])
    arguments = {variable: variable.type() for variable in data}
    results = graph_replace([logp, gradient, *values[: len(outputs)]], arguments, strict=False)
    mode = "NUMBA" if jit else INTERPRETED
    function = pm.compile([*model.value_vars, *arguments.values()], results, mode=mode, on_unused_input="ignore")
    function.trust_input = True
    if jit:
        return Compiled(function.vm.jit_fn, function.vm.jit_fn)
    return Compiled(as_function(function.maker.fgraph), as_function(function.maker.fgraph, skipped=2))


class SummedLikelihood(Op):
    """Has the arguments and results of `marginal.summed_likelihood`. Only the first result has a gradient."""

    __props__ = ()

    def make_node(self, *arguments: Any) -> Apply:
        inputs = [pt.as_tensor(argument) for argument in arguments]
        gradients = [argument.type() for argument in inputs[:DIFFERENTIABLE]]
        return Apply(self, inputs, [pt.dvector(), *gradients, pt.dtensor3()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        for storage, value in zip(output_storage, summed_likelihood(*map(np.ascontiguousarray, inputs)), strict=True):
            storage[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i < DIFFERENTIABLE and o == 0 for o in range(node.nout)] for i in range(node.nin)]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        gradients = [cotangents[0][0] * gradient for gradient in outputs[1 : 1 + DIFFERENTIABLE]]
        return gradients + [disconnected_type() for _ in inputs[DIFFERENTIABLE:]]


@register_funcify_and_cache_key(SummedLikelihood)
def _to_numba(op: Op, node: Apply, **options: Any) -> tuple[Callable[..., Any], str]:
    tidy = np.ascontiguousarray  # one memory layout, so one compilation of the kernel

    @numba_njit
    def call(*a: Any) -> Any:
        shared = tidy(a[0]), tidy(a[1]), tidy(a[2]), tidy(a[3]), tidy(a[4]), tidy(a[5])
        return summed_likelihood(*shared, tidy(a[6]), tidy(a[7]), tidy(a[8]), tidy(a[9]), tidy(a[10]), tidy(a[11]))

    # PyTensor's disk cache must notice a new release of the kernel.
    return call, hashlib.sha256(inspect.getsource(marginal).encode()).hexdigest()
