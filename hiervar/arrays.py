"""Array types and the options that every compiled kernel shares."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use and cache on disk. Sums may be reordered for SIMD; NaN and infinity keep their meaning."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(F, numba.njit(**options)(function))
