"""Turn a PyMC model into a function of its parameters and data, once a process for each form of model."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import Mode
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import graph_replace
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import graph_inputs

from hiervar.bayes.effects import Tensor

# Unfused operations run as NumPy ufuncs; fused ones would loop in Python.
INTERPRETED = Mode("py", "fast_run").excluding("fusion", "inplace", "BlasOpt")


@dataclass(frozen=True)
class _Known:
    form: tuple[Any, ...]
    graph: list[Tensor]
    shared: list[Tensor]
    function: Callable[..., Any]


_recent: deque[_Known] = deque(maxlen=8)


def density_function(model: pm.Model, outputs: list[Tensor], *, jit: bool) -> tuple[Callable[..., Any], list[Tensor]]:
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


def _compile(model: pm.Model, outputs: list[Tensor], data: list[Tensor], *, jit: bool) -> Callable[..., Any]:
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
    return function.vm.jit_fn if jit else np.errstate(all="ignore")(function.__call__)
