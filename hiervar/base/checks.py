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

    def check(self, name: str, values: ArrayLike | None, *, missing: bool = True) -> Floats:
        """Return the values as floats, or name the first that is not allowed. `missing` says whether NaN is."""
        if values is None:
            raise InputError(f"Give {name}: {self.words}.")
        try:
            numbers = np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be {self.words}: {error}.") from error
        bad = np.flatnonzero(self.outside(numbers) | (np.isnan(numbers) & (not missing)))
        if len(bad):
            place = f" (value {bad[0] + 1:,} of {numbers.size:,})" if numbers.size > 1 else ""
            raise InputError(f"{name} must be {self.words}, but found {numbers.flat[bad[0]]:g}{place}.")
        return numbers

    def check_one(self, name: str, value: Any) -> None:
        """Refuse anything but one allowed number."""
        if not isinstance(value, Integral if self.whole else Real):
            raise InputError(f"{name} must be {self.words}, but found {value!r}.")
        self.check(name, float(value), missing=False)


FINITE = Range("a finite number", np.isfinite)
POSITIVE = Range("a finite number above 0", lambda x: x > 0)
NOT_NEGATIVE = Range("a finite number, 0 or more", lambda x: x >= 0)
FRACTION = Range("a number above 0 and below 1", lambda x: (x > 0) & (x < 1))
PROBABILITY = Range("between 0 and 1 inclusive", lambda x: (x >= 0) & (x <= 1))
COUNT = Range("a whole number, 0 or more", lambda x: x >= 0, whole=True)
SIZE = Range("a whole number, 1 or more", lambda x: x >= 1, whole=True)


def up_to(most: int, kind: str = "a whole number") -> Range:
    """Return the whole numbers from 1 to `most`."""
    return Range(f"{kind} from 1 to {most}", lambda x: (x >= 1) & (x <= most), whole=True)


def check_type(name: str, value: object, kind: Any, words: str) -> None:
    """Refuse an argument that is not of this type, or union of types."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {words}, but found {value!r}.")


def one_of(value: object, choices: Collection[str], name: str) -> str:
    """Return the choice that `value` spells, in any letter case."""
    for choice in choices:
        if plain_name(choice) == plain_name(value):
            return choice
    raise InputError(f"{name} cannot be {value!r}. {suggestion(str(value), choices)}")


def as_probabilities(p: ArrayLike, name: str = "p-values") -> Floats:
    """Return a copy as an array of floats, each between 0 and 1 or NaN."""
    return np.array(PROBABILITY.check(name, p), ndmin=1)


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


def whole_size(name: str, size: object) -> int:
    """Check a number of people, which a table may have made a float."""
    SIZE.check_one(name, int(size) if isinstance(size, float) and size.is_integer() else size)
    return int(size)  # type: ignore[call-overload]  # just checked
