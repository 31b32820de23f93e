"""Checks of arguments: ranges of numbers, and choices among names."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import plain_name


@dataclass(frozen=True)
class Range:
    """Allowed values, in words and as a test."""

    words: str
    holds: Callable[[Floats], Bools]
    whole: bool = False

    def outside(self, values: Floats) -> Bools:
        """Mark the values that are not allowed. NaN is missing, and passes."""
        allowed = np.isfinite(values) & self.holds(values) & ((values == np.floor(values)) | (not self.whole))
        return ~(allowed | np.isnan(values))

    def check(self, name: str, values: ArrayLike | None) -> Floats:
        """Return the values as floats, or name the first that is not allowed."""
        if values is None:
            raise InputError(f"Give {name}: {self.words}.")
        try:
            numbers = np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be {self.words}: {error}.") from error
        if (bad := self.outside(numbers)).any():
            raise InputError(f"{name} must be {self.words}, but found {numbers[bad][0]:g}.")
        return numbers

    def check_one(self, name: str, value: Any) -> None:
        """Refuse anything but one allowed number."""
        if not isinstance(value, Integral if self.whole else Real) or np.isnan(self.check(name, float(value))):
            raise InputError(f"{name} must be {self.words}, but found {value!r}.")


FINITE = Range("a finite number", np.isfinite)
POSITIVE = Range("a finite number above 0", lambda x: x > 0)
NOT_NEGATIVE = Range("a finite number, 0 or more", lambda x: x >= 0)
FRACTION = Range("a number above 0 and below 1", lambda x: (x > 0) & (x < 1))
COUNT = Range("a whole number, 0 or more", lambda x: x >= 0, whole=True)
SIZE = Range("a whole number, 1 or more", lambda x: x >= 1, whole=True)
_COUNTED = ("carriers", "alleles", "genotypes", "hets", "homs")

RANGES = {
    **dict.fromkeys(("beta", "sign", "log10_bf"), FINITE),
    **dict.fromkeys(("se", "odds_ratio", "trait_sd", "prior_odds", "posterior_odds", "controls_per_case"), POSITIVE),
    **dict.fromkeys(("neg_log10_p", "prior_sd", "weights"), NOT_NEGATIVE),
    **dict.fromkeys(("frequency", "alpha"), FRACTION),
    **dict.fromkeys(("cases", "controls", "people", "carriers"), SIZE),
    **{f"{group}_{counted}": COUNT for group in ("case", "control") for counted in _COUNTED},
    "p_value": Range("a number above 0 and at most 1 (give -log10 p for the tiniest)", lambda x: (x > 0) & (x <= 1)),
    "power": Range("a number from 0 to 1", lambda x: (x >= 0) & (x <= 1)),
    "above": Range("an odds ratio above 1", lambda x: x > 1),
    "probability": Range("a number above 0 and below 0.5", lambda x: (x > 0) & (x < 0.5)),
}


def checked(**arguments: ArrayLike | None) -> tuple[Floats, ...]:
    """Check each argument against the range for its name, and broadcast them together."""
    return broadcast(*(RANGES[name].check(name, values) for name, values in arguments.items()))


def broadcast(*arrays: Floats) -> tuple[Floats, ...]:
    """Give arrays one shape, or say that they have none in common."""
    try:
        return tuple(np.broadcast_arrays(*arrays))
    except ValueError as error:
        shapes = " and ".join(dict.fromkeys(str(np.shape(array)) for array in arrays if np.ndim(array)))
        raise InputError(f"The arguments have shapes {shapes}, which do not broadcast together.") from error


def check_at_most(part: Floats, whole: Floats, part_name: str, whole_name: str) -> None:
    """Refuse a count that exceeds its total."""
    part, whole = broadcast(part, whole)
    if (over := part > whole).any():
        raise InputError(f"Found {part[over][0]:,.0f} {part_name}, but only {whole[over][0]:,.0f} {whole_name}.")


def for_each(function: Callable[..., float], *arrays: Floats) -> Floats:
    """Call a function of scalars once for each distinct set of arguments, and give NaN where one is missing."""
    stacked = np.stack(broadcast(*arrays), axis=-1)
    known = ~np.isnan(stacked).any(axis=-1)
    distinct, which = np.unique(stacked[known], axis=0, return_inverse=True)
    result = np.full(known.shape, np.nan)
    result[known] = np.array([function(*row) for row in distinct.tolist()])[which]
    return result[()]


def as_probabilities(p: ArrayLike, name: str = "p-values") -> Floats:
    """Return a copy as an array of floats, each between 0 and 1 or NaN."""
    values = np.array(p, dtype=float, ndmin=1)
    if (outside := (values < 0) | (values > 1)).any():
        raise InputError(f"{name} lie between 0 and 1, but one is {values[outside][0]:g}.")
    return values


def check_level(alpha: float, name: str = "alpha") -> None:
    """Refuse a level that is not strictly between 0 and 1."""
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise InputError(f"{name} must be above 0 and below 1, but is {alpha!r}.")


def one_of(value: object, choices: Collection[str], name: str) -> str:
    """Return the choice that `value` spells, in any letter case."""
    for choice in choices:
        if plain_name(choice) == plain_name(value):
            return choice
    raise InputError(f"{name} cannot be {value!r}. {suggestion(str(value), choices)}")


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
