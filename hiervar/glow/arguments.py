"""Checks of the arguments that the trained models share."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Bools, Floats
from hiervar.errors import InputError, suggestion
from hiervar.scores import plain_name


def one_of(value: object, choices: Collection[str], name: str) -> str:
    """Return the choice that `value` spells, in any letter case."""
    for choice in choices:
        if plain_name(choice) == plain_name(value):
            return choice
    raise InputError(f"{name} cannot be {value!r}. {suggestion(str(value), choices)}")


def trait_type(trait: str | None) -> str | None:
    """Return "binary", "continuous" (also spelt "quantitative"), "mixed" or None."""
    if trait is None:
        return None
    found = one_of(trait, ("binary", "continuous", "quantitative", "mixed"), "trait")
    return "continuous" if found == "quantitative" else found


def per_variant(values: ArrayLike | None, name: str, size: int | None = None) -> Floats:
    """Return one float a variant. A single number stands for all of them, and None for all missing."""
    try:
        array = np.array(np.nan if values is None else values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}.") from error
    if array.ndim == 0:
        return np.full(1 if size is None else size, array)
    if array.ndim > 1 or size not in (None, len(array)):
        raise InputError(f"{name} has shape {array.shape}. Give one number for each variant.")
    return array


def require(valid: Bools, values: Floats, rule: str) -> None:
    """Raise an error that states the rule and the first value to break it."""
    if len(bad := np.flatnonzero(~valid)):
        raise InputError(f"{rule}, but value {bad[0] + 1:,} of {len(values):,} is {values[bad[0]]:g}.")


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
