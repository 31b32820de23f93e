"""Run a PyTensor graph as plain NumPy calls. That needs no compiling, and PyTensor's own interpreter is much slower."""

from collections.abc import Callable
from functools import partial, reduce
from operator import itemgetter
from threading import RLock
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph import Apply, Constant, FunctionGraph, Op, Variable
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from scipy.special import expit

_ONE_AT_A_TIME = RLock()  # for operations that keep storage of their own, which threads would share
_UFUNCS: dict[type, Callable[..., Any]] = {
    scalar.Add: np.add,
    scalar.Mul: np.multiply,
    scalar.Sub: np.subtract,
    scalar.TrueDiv: np.divide,
    scalar.Neg: np.negative,
    scalar.Abs: np.abs,
    scalar.Sign: np.sign,
    scalar.Sqr: np.square,
    scalar.Pow: np.power,
    scalar.Exp: np.exp,
    scalar.Log: np.log,
    scalar.Log1p: np.log1p,
    scalar.Maximum: np.maximum,
    scalar.Minimum: np.minimum,
    scalar.GT: np.greater,
    scalar.GE: np.greater_equal,
    scalar.LT: np.less,
    scalar.LE: np.less_equal,
    scalar.EQ: np.equal,
    scalar.Switch: np.where,
    scalar.Sigmoid: expit,
    scalar.Softplus: partial(np.logaddexp, 0),
}


def as_function(graph: FunctionGraph, skipped: int = 0) -> Callable[..., list[Any]]:
    """Return a function from the graph's inputs to its outputs. The first `skipped` are not computed, and are None."""
    wanted = graph.outputs[skipped:]
    needed = {variable.owner for variable in ancestors(wanted)}
    nodes = [node for node in graph.toposort() if node in needed]
    steps = [(_as_numpy(node.op, node), _getter(node.inputs), node.outputs) for node in nodes]
    constants = {variable: variable.data for variable in graph.variables if isinstance(variable, Constant)}

    @np.errstate(all="ignore")
    def function(*arguments: Any) -> list[Any]:
        values: dict[Variable, Any] = constants | dict(zip(graph.inputs, arguments, strict=True))
        for step, inputs_from, outputs in steps:
            result = step(*inputs_from(values))
            if len(outputs) == 1:
                values[outputs[0]] = result
            else:
                values.update(zip(outputs, result, strict=True))
        return [None] * skipped + [values[variable] for variable in wanted]

    return function


def _getter(inputs: list[Variable]) -> Callable[[dict[Variable, Any]], Any]:
    # With one key, itemgetter would return the value bare.
    return itemgetter(*inputs) if len(inputs) > 1 else lambda values: [values[variable] for variable in inputs]


def _as_numpy(op: Op, node: Apply) -> Callable[..., Any]:
    # With other types of number, NumPy and PyTensor may differ over the result's.
    doubles = any(getattr(variable.type, "dtype", None) == "float64" for variable in node.inputs)
    if isinstance(op, Elemwise) and doubles and (ufunc := _UFUNCS.get(type(op.scalar_op))):
        many = len(node.inputs) > 2 and ufunc is not np.where
        return (lambda *arrays: reduce(ufunc, arrays)) if many else ufunc
    if isinstance(op, DimShuffle) and not op.drop and list(op.shuffle) == sorted(op.shuffle):
        with_new_axes = tuple(None if axis == "x" else slice(None) for axis in op.new_order)
        return itemgetter(with_new_axes)
    if isinstance(op, Sum) and doubles:
        return lambda array: np.add.reduce(array, op.axis)
    return partial(_perform_alone if isinstance(op, HasInnerGraph | Blockwise) else _perform, op, node)


def _perform_alone(op: Op, node: Apply, *arguments: Any) -> Any:
    with _ONE_AT_A_TIME:
        return _perform(op, node, *arguments)


def _perform(op: Op, node: Apply, *arguments: Any) -> Any:
    outputs: list[list[Any]] = [[None] for _ in node.outputs]
    inputs = [np.asarray(value) if isinstance(value, np.generic) else value for value in arguments]
    op.perform(node, inputs, outputs)
    return outputs[0][0] if len(outputs) == 1 else [output[0] for output in outputs]
