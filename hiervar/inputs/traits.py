"""The ways in which traits are coded."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.arrays import Floats
from hiervar.errors import InputError, suggestion
from hiervar.inputs.table import Table, examples

TRAIT_TYPES = ("binary", "quantitative")

_CASE = "1 case cases yes y true t affected aff positive pos present disease diseased patient"
_CONTROL = "0 control controls ctrl ctl no n false f unaffected unaff negative neg absent healthy non-case noncase"
_UNKNOWN = ("-9", "unknown", "missing")
_WORDS = dict.fromkeys(_CASE.split(), 1.0) | dict.fromkeys(_CONTROL.split(), 0.0)
_PLINK_LEVELS = [0, 1, 2]
_NAME_THE_CASE = "If it has two values, name the one that means case (--case-value)."


@dataclass(frozen=True)
class Coding:
    """What the user says of a trait whose values do not speak for themselves."""

    trait_type: str | None = None
    case_value: str | float | None = None

    def __post_init__(self) -> None:
        if self.trait_type not in (None, *TRAIT_TYPES):
            nearest = suggestion(str(self.trait_type), TRAIT_TYPES)
            raise InputError(f"There is no trait type {self.trait_type!r}. {nearest}")
        if self.trait_type == "quantitative" and self.case_value is not None:
            raise InputError("A quantitative trait has no cases. Leave out --case-value or --trait-type.")


@dataclass(frozen=True)
class Trait:
    """A trait's values, NaN where missing, and for a binary trait the cells that mean case and control."""

    y: Floats
    meaning: tuple[str, str] | None

    @property
    def binary(self) -> bool:
        return self.meaning is not None


def measurements(table: Table, column: str, notes: list[str]) -> Floats:
    """Return a column of numbers, with PLINK's -9 and its like as missing unless other values come near them."""
    values = table.numbers(column)
    for mark in (-9999, -999, -99, -9):
        if (marked := values == mark).any():
            real = (values[~marked] <= mark * 8 / 9).any()
            reading = "a real value, because others are as low; write NA if it means missing" if real else "missing"
            notes.append(f"In {column!r}, {mark} ({marked.sum():,} rows) is read as {reading}.")
            values[marked] = mark if real else np.nan
    return values


def read_trait(table: Table, column: str, coding: Coding, notes: list[str]) -> Trait:
    """Read a binary trait as 0 and 1, or a quantitative one as it is."""
    if coding.trait_type == "quantitative":
        return Trait(measurements(table, column, notes), None)
    cells = table.text(column)
    if table.is_numeric(column):
        values = pd.Series(measurements(table, column, notes))
        if _levels(values) == _PLINK_LEVELS and (coding.trait_type == "binary" or table.from_plink):
            notes.append(f"In {column!r}, 0 ({(values == 0).sum():,} people) is read as missing, as PLINK does.")
            values = values.mask(values == 0)
    else:
        values = cells.str.lower().mask(lambda words: words.isin(_UNKNOWN))

    if coding.case_value is not None:
        y = _by_case_value(table, column, values, coding.case_value)
    elif not pd.api.types.is_numeric_dtype(values):
        advice = f"Code a binary trait as 1/0, case/control or yes/no, and a missing value as NA. {_NAME_THE_CASE}"
        table.refuse(column, values.notna() & ~values.isin(_WORDS), advice)
        y = values.map(_WORDS).to_numpy(dtype=float)
    elif (levels := _levels(values)) in ([0, 1], [1, 2]) or len(levels) < 2:
        y = values.to_numpy() - (levels == [1, 2])
    else:
        _refuse_unclear_coding(table, column, levels, coding)
        return Trait(values.to_numpy(), None)
    return Trait(y, (examples(cells[y == 1]), examples(cells[y == 0])))


def _levels(values: pd.Series) -> list[float]:
    return sorted(values.dropna().unique().tolist())


def _by_case_value(table: Table, column: str, values: pd.Series, case_value: str | float) -> Floats:
    cells, wanted = table.text(column), str(case_value).strip().lower()
    is_case = (cells.str.lower() == wanted).to_numpy() | (values == pd.to_numeric(wanted, errors="coerce")).to_numpy()
    present = cells[values.notna().to_numpy()]
    if values.nunique() > 2:
        raise InputError(
            f"{table.name}, column {column!r}: found {examples(present, 6)}, so the controls are not clear. Keep two "
            "values and write NA for the rest. For PLINK's 0, 1 and 2, give --trait-type binary."
        )
    if not (case := values[is_case].dropna()).size:
        nearest = suggestion(wanted, present.unique())
        raise InputError(f"{table.name}, column {column!r}: nobody has the case value {case_value!r}. {nearest}")
    return np.where(values.isna(), np.nan, values == case.iloc[0])


def _refuse_unclear_coding(table: Table, column: str, levels: list[float], coding: Coding) -> None:
    if levels == _PLINK_LEVELS:
        advice = "For PLINK's coding (0 missing, 1 control, 2 case), give --trait-type binary."
    elif len(levels) == 2:
        advice = "For cases and controls, name the value that means case (--case-value)."
    elif coding.trait_type == "binary" or (len(levels) == 3 and 1 in levels and (0 in levels or 2 in levels)):
        advice = "For cases and controls, keep two values and write NA for the rest."
    else:
        return
    shown = ", ".join(f"{level:g}" for level in levels[:6]) + (" and more" if len(levels) > 6 else "")
    raise InputError(
        f"{table.name}, column {column!r}: the trait takes the values {shown}, which do not show who is a case. "
        f"{advice} For a count or a measurement, give --trait-type quantitative."
    )
