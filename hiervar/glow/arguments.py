"""The arguments that GLOW's models and tests share: a number for each variant, and the trait's type and scale."""

import numpy as np
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats
from hiervar.base.checks import FRACTION, POSITIVE, Range, one_of
from hiervar.base.errors import InputError


def per_variant(
    name: str, values: ArrayLike | None, allowed: Range, size: int | None = None, *, missing: bool = False
) -> Floats:
    """Return one allowed float a variant. A single number stands for all of them, and None for all missing."""
    array = allowed.check(name, np.nan if values is None else values, missing=missing)
    if array.ndim == 0:
        return np.full(1 if size is None else size, array)
    if array.ndim > 1 or size not in (None, len(array)):
        raise InputError(f"{name} has shape {array.shape}. Give one number for each variant.")
    return array.copy()


def trait_type(trait: str | None) -> str | None:
    """Return "binary", "continuous" (also spelt "quantitative"), "mixed" or None."""
    if trait is None:
        return None
    found = one_of(trait, ("binary", "continuous", "quantitative", "mixed"), "trait")
    return "continuous" if found == "quantitative" else found


def trait_spread(trait: str | None, case_share: ArrayLike | None, sd: ArrayLike | None, size: int) -> Floats | None:
    """Return the factor that turns a standardised effect into one on this trait, if the arguments give it."""
    if trait == "binary" and case_share is not None:
        share = per_variant("case_share", case_share, FRACTION, size)
        return 1 / np.sqrt(share * (1 - share))
    if trait == "continuous" and sd is not None:
        return per_variant("sd", sd, POSITIVE, size)
    return None
