"""The summed likelihood as a PyTensor operation, so that any PyMC prior can be joined to it."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from hiervar.bayes import marginal
from hiervar.bayes.marginal import summed_likelihood

DIFFERENTIABLE = 5  # the kernel's leading arguments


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
        shared = tidy(a[0]), tidy(a[1]), tidy(a[2]), tidy(a[3]), tidy(a[4])
        return summed_likelihood(*shared, tidy(a[5]), tidy(a[6]), tidy(a[7]), tidy(a[8]), tidy(a[9]), tidy(a[10]))

    # PyTensor's disk cache must notice a new release of the kernel.
    return call, hashlib.sha256(inspect.getsource(marginal).encode()).hexdigest()
