"""Corrections for testing many genes or variants."""

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Floats


def false_discovery_q(p: ArrayLike) -> Floats:
    """Return Benjamini-Hochberg adjusted p-values. A missing p-value stays missing and is not counted as a test."""
    from scipy.stats import false_discovery_control  # slow to import

    q = np.array(p, dtype=float)
    tested = ~np.isnan(q)
    q[tested] = false_discovery_control(q[tested])
    return q
