"""Array types and the options that every compiled kernel shares."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_INNER: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and cache on disk. Sums may be reordered for SIMD; NaN and infinity keep their meaning."""
    return _compiled(function, _OPTIONS)


def inner_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that only other kernels call, and that allocates nothing, so it need not count references to arrays."""
    return _compiled(function, _OPTIONS | _INNER)


def _compiled[F: Callable[..., Any]](function: F, options: dict[str, Any]) -> F:
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba can write to none of its folders, as in a read-only container
        return cast(F, numba.njit(**options)(function))
