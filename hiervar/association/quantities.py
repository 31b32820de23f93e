"""The values that each argument of a Bayes factor or a power calculation may take. NaN is missing, and passes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hiervar.arrays import Bools, Floats
from hiervar.errors import InputError


@dataclass(frozen=True)
class Range:
    """Allowed values, in words and as a test."""

    words: str
    holds: Callable[[Floats], Bools]

    def outside(self, values: Floats) -> Bools:
        return ~(np.isnan(values) | (np.isfinite(values) & self.holds(values)))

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


_FINITE = Range("a finite number", np.isfinite)
_POSITIVE = Range("a finite number above 0", lambda x: x > 0)
_NOT_NEGATIVE = Range("a finite number, 0 or more", lambda x: x >= 0)
_FRACTION = Range("a number above 0 and below 1", lambda x: (x > 0) & (x < 1))
_COUNT = Range("a whole number, 0 or more", lambda x: (x >= 0) & (x == np.floor(x)))
_SIZE = Range("a whole number, 1 or more", lambda x: (x >= 1) & (x == np.floor(x)))
_COUNTED = ("carriers", "alleles", "genotypes", "hets", "homs")

RANGES = {
    **dict.fromkeys(("beta", "sign", "log10_bf"), _FINITE),
    **dict.fromkeys(("se", "odds_ratio", "trait_sd", "prior_odds", "posterior_odds", "controls_per_case"), _POSITIVE),
    **dict.fromkeys(("neg_log10_p", "prior_sd", "weights"), _NOT_NEGATIVE),
    **dict.fromkeys(("frequency", "alpha"), _FRACTION),
    **dict.fromkeys(("cases", "controls", "people", "carriers"), _SIZE),
    **{f"{group}_{counted}": _COUNT for group in ("case", "control") for counted in _COUNTED},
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
