"""Exponentials and logarithms for kernels' inner loops, which the C library's would keep from using SIMD."""

import math

import numpy as np

from hiervar.base.arrays import Floats, inner_kernel


@inner_kernel
def decay(x: float) -> float:
    """Return exp(-x) for x within 600 of zero, to nine digits within 50."""
    small = x / 1024
    value = 1 - small * (
        1 - small * (1 / 2 - small * (1 / 6 - small * (1 / 24 - small * (1 / 120 - small * (1 / 720)))))
    )
    for _ in range(10):
        value *= value
    return value


@inner_kernel
def log_product(factors: Floats) -> float:
    """Return the sum of the logarithms with one logarithm per block, unless a block underflows."""
    total = 0.0
    for start in range(0, len(factors), 64):
        stop, product = min(start + 64, len(factors)), 1.0
        for j in range(np.uint64(start), np.uint64(stop)):
            product *= factors[j]
        if product > 1e-290:
            total += math.log(product)
        else:
            for j in range(start, stop):
                total += math.log(factors[j])
    return total
