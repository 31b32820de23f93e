"""Checks of the arguments that the trained models share."""

import numpy as np
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats
from hiervar.base.checks import one_of, per_variant, require


def trait_type(trait: str | None) -> str | None:
    """Return "binary", "continuous" (also spelt "quantitative"), "mixed" or None."""
    if trait is None:
        return None
    found = one_of(trait, ("binary", "continuous", "quantitative", "mixed"), "trait")
    return "continuous" if found == "quantitative" else found


def trait_spread(trait: str | None, case_share: ArrayLike | None, sd: ArrayLike | None, size: int) -> Floats | None:
    """Return the factor that turns a standardised effect into one on this trait, if the arguments give it."""
    if trait == "binary" and case_share is not None:
        share = per_variant(case_share, "case_share", size)
        require((share > 0) & (share < 1), share, "case_share must lie between 0 and 1")
        return 1 / np.sqrt(share * (1 - share))
    if trait == "continuous" and sd is not None:
        spread = per_variant(sd, "sd", size)
        require((spread > 0) & np.isfinite(spread), spread, "sd must be positive")
        return spread
    return None
