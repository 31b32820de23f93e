"""The values of one FORMAT field, from a record's text or from cyvcf2's arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from hiervar.base.arrays import Floats, Ints
from hiervar.core.calls import UNNAMED_SET
from hiervar.io.genotypes.vcf.scan import NAMED_SETS, cut_field, scan_numbers, scan_phase_sets

_LOWEST_INTEGER = np.iinfo(np.int32).min + 8  # htslib keeps those below for "." and for padding


class UnreadableError(Exception):
    """A record's calls cannot be read this way. The message says what was found."""


class Fields(Protocol):
    """A record's FORMAT fields. `people` are places in the file, and None is everyone."""

    @property
    def keys(self) -> list[str]: ...

    def text(self, key: str, people: Ints | None = None) -> Ints:
        """Return bytes in which a tab comes before each person's value."""

    def numbers(self, key: str, width: int, people: Ints | None = None) -> Floats:
        """Return people x `width` values, with NaN for those that are missing."""

    def phase_sets(self, key: str, people: Ints) -> Ints:
        """Return the number of the phase set that each person's value names."""


@dataclass(frozen=True)
class TextFields:
    """`cells` holds the bytes from the tab after FORMAT to the end of the line, without its ending."""

    keys: list[str]
    cells: Ints

    @cached_property
    def tabs(self) -> Ints:
        return np.flatnonzero(self.cells == ord("\t"))

    def text(self, key: str, people: Ints | None = None) -> Ints:
        return cut_field(self.cells, self.tabs if people is None else self.tabs[people], self.keys.index(key))

    def numbers(self, key: str, width: int, people: Ints | None = None) -> Floats:
        return _numbers_in(self.text(key, people), key, width)

    def phase_sets(self, key: str, people: Ints) -> Ints:
        return scan_phase_sets(self.text(key, people))


@dataclass(frozen=True)
class ParsedFields:
    keys: list[str]
    record: Any

    def text(self, key: str, people: Ints | None = None) -> Ints:
        values = self._values(key, people)
        if values.dtype.kind != "U":
            raise UnreadableError(f"{key} declared as a number, where it must be a String")
        return _joined(values)

    def numbers(self, key: str, width: int, people: Ints | None = None) -> Floats:
        values = self._values(key, people)
        if values.dtype.kind == "U":  # as htslib takes a field that the header does not declare
            return _numbers_in(_joined(values), key, width)
        values = np.where(values >= _LOWEST_INTEGER, values, np.nan)
        if not np.isnan(values[:, width:]).all():
            raise _not_numbers(key, width)
        numbers = np.full((len(values), width), np.nan)
        numbers[:, : values.shape[1]] = values[:, :width]
        return numbers

    def phase_sets(self, key: str, people: Ints) -> Ints:
        values = self._values(key, people)
        if values.dtype.kind == "U":
            return scan_phase_sets(_joined(values))
        return np.where(values[:, 0] >= 0, UNNAMED_SET + 1 + values[:, 0] % NAMED_SETS, UNNAMED_SET)

    def _values(self, key: str, people: Ints | None) -> np.ndarray:
        try:
            values = self.record.format(key)
        except UnicodeDecodeError as error:
            raise UnreadableError(f"a value of {key} that is not ASCII") from error
        if values is None:
            raise UnreadableError(f"no value of {key} that can be read")
        return values if people is None else values[people]


def _joined(values: np.ndarray) -> Ints:
    return np.frombuffer("\t".join(["", *values.tolist()]).encode(), dtype=np.uint8)


def _numbers_in(text: Ints, key: str, width: int) -> Floats:
    if (numbers := scan_numbers(text, width)) is None:
        raise _not_numbers(key, width)
    return numbers


def _not_numbers(key: str, width: int) -> UnreadableError:
    expected = "one number" if width == 1 else f"a list of at most {width} numbers"
    return UnreadableError(f"a value of {key} that is not {expected}")
