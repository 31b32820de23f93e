"""The ways in which traits are coded."""

from dataclasses import dataclass

import numpy as np

from hiervar.arrays import Floats
from hiervar.errors import InputError
from hiervar.inputs.table import Table, examples

_CASE = "1 case cases yes y true t affected aff positive pos present disease diseased patient"
_CONTROL = "0 control controls ctrl ctl no n false f unaffected unaff negative neg absent healthy non-case noncase"
_WORDS = {
    **dict.fromkeys(_CASE.split(), 1.0),
    **dict.fromkeys(_CONTROL.split(), 0.0),
    **dict.fromkeys(("-9", "unknown", "missing"), np.nan),
}


@dataclass(frozen=True)
class Trait:
    """A trait's values, NaN where missing, and for a binary trait the cells that mean case and control."""

    y: Floats
    meaning: tuple[str, str] | None

    @property
    def binary(self) -> bool:
        return self.meaning is not None


def measurements(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of numbers, with PLINK's -9 as missing unless other values come near it."""
    values = table.numbers(column)
    if (marked := values == -9).any():
        real = (values[~marked] <= -8).any()
        reading = "a real value, because others are as low; write NA if it means missing" if real else "missing"
        notes.append(f"In {column!r}, -9 ({marked.sum():,} people) is read as {reading}.")
        values[marked] = -9 if real else np.nan
    return values


def read_trait(table: Table, column: str, notes: list[str]) -> Trait:
    """Read a binary trait as 0 and 1, or a quantitative one as it is."""
    cells = table.text(column)
    words = cells.str.lower()
    if not table.is_numeric(column):
        advice = "Code a binary trait as 1/0, case/control or yes/no, and a missing value as NA."
        table.refuse(column, words.notna() & ~words.isin(_WORDS), advice)
        y = words.map(_WORDS).to_numpy(dtype=float)
    else:
        y = measurements(table, column, notes)
        levels = np.unique(y[~np.isnan(y)]).tolist()
        if levels == [1, 2]:
            y = y - 1
        elif levels != [0, 1] and len(levels) > 1:
            _refuse_unclear_coding(table, column, levels)
            return Trait(y, None)
    return Trait(y, (examples(cells[y == 1]), examples(cells[y == 0])))


def _refuse_unclear_coding(table: Table, column: str, levels: list[float]) -> None:
    binary_with_extra = len(levels) == 3 and 1 in levels and (0 in levels or 2 in levels)
    if len(levels) == 2 or binary_with_extra:
        raise InputError(
            f"{table.name}, column {column!r}: the trait takes only the values "
            f"{', '.join(f'{level:g}' for level in levels)}, which could be a case-control coding (PLINK's is "
            "0 missing, 1 control, 2 case) or a count. For cases and controls, recode it as 1, 0 and NA. "
            "For a count, add 10 to every value, which changes no result."
        )
