"""How traits are coded, and how covariates become a numeric design of full rank."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import examples, per_distinct
from hiervar.core.result_columns import BINARY, QUANTITATIVE, SURVIVAL
from hiervar.io.phenotypes.values import answers, holds_dates, possible_codes, years
from hiervar.io.table.cells import Table

_CASE = "1 case cases yes y true t affected aff positive pos present disease diseased patient"
_CONTROL = "0 control controls ctrl ctl no n false f unaffected unaff negative neg absent healthy non-case noncase"
_UNKNOWN = ("-9", "unknown", "missing", "do not know", "don't know", "prefer not to answer")
_WORDS = dict.fromkeys(_CASE.split(), 1.0) | dict.fromkeys(_CONTROL.split(), 0.0)
_EVENT, _CENSORED = "event dead death died deceased", "censored censor cens alive living"
_EVENT_WORDS = _WORDS | dict.fromkeys(_EVENT.split(), 1.0) | dict.fromkeys(_CENSORED.split(), 0.0)
_CENSORING_NAME = re.compile("censor|cnsr|(?<![a-z])(is)?cens(?![a-z])", re.IGNORECASE)
_PLINK_LEVELS = [0, 1, 2]
_SURVEY_CODES = {7, 8, 9, 77, 88, 98, 99, 777, 888, 999}  # for a refusal and the like, beside negative numbers
_NAME_THE_CASE = "If it has two values, name the one that means case (--case-value)."

_MAX_LEVELS = 500
_FEW_LEVELS = range(3, 26)
_RANGE = re.compile(r"(.*?)([0-9]{1,4})-\1([0-9]{1,4})", re.IGNORECASE)


@dataclass(frozen=True)
class Coding:
    """What the user says of a trait whose values do not speak for themselves."""

    trait_type: str | None = None
    case_value: str | float | None = None

    def __post_init__(self) -> None:
        if self.trait_type not in (None, *TRAIT_TYPES):
            nearest = suggestion(str(self.trait_type), TRAIT_TYPES)
            raise InputError(f"There is no trait type {self.trait_type!r}. {nearest}")
        if self.trait_type == QUANTITATIVE and self.case_value is not None:
            raise InputError("A quantitative trait has no cases. Leave out --case-value or --trait-type.")


@dataclass(frozen=True)
class Trait:
    """A trait's values, NaN where missing, its family, and any cells that mean case and control, or event and none."""

    y: Floats
    family: str = QUANTITATIVE
    meaning: tuple[str, str] | None = None


def read_trait(table: Table, column: str, coding: Coding, notes: list[str]) -> Trait:
    """Read a trait as the kind that the user names. Unnamed, it is binary if its values allow."""
    return TRAIT_TYPES[coding.trait_type or BINARY](table, column, coding, notes)


def _read_quantitative(table: Table, column: str, coding: Coding, notes: list[str]) -> Trait:
    return Trait(answers(table, column, notes))


def _read_binary(table: Table, column: str, coding: Coding, notes: list[str]) -> Trait:
    cells = table.text(column)
    if table.is_numeric(column):
        values = pd.Series(answers(table, column, notes))
        if _levels(values) == _PLINK_LEVELS and (coding.trait_type == BINARY or table.from_plink):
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
        return Trait(values.to_numpy())
    return Trait(y, BINARY, (examples(cells[y == 1]), examples(cells[y == 0])))


def _read_events(table: Table, column: str, coding: Coding, notes: list[str]) -> Trait:
    """Read 1 and 0, or 2 and 1 as R does, or words. A third value may be a competing event, so it is never guessed."""
    cells = table.text(column)
    if table.is_numeric(column):
        values = pd.Series(answers(table, column, notes))
        y = values - (_levels(values) == [1, 2])
    else:
        values = cells.str.lower().mask(lambda words: words.isin(_UNKNOWN))
        y = values.map(_EVENT_WORDS)
    advice = "Code an event as 1, censoring or a competing event as 0, and a missing value as NA."
    if coding.case_value is not None and values.nunique() <= 2:
        events = _by_case_value(table, column, values, coding.case_value)
    else:
        advice += " If it has two values, name the one that means an event (--case-value)."
        table.refuse(column, values.notna().to_numpy() & ~y.isin([0, 1]).to_numpy(), advice)
        if coding.case_value is not None:
            raise InputError(f"{table.name}, column {column!r}: found more than two values. Leave out --case-value.")
        if _CENSORING_NAME.search(column) and not values.isin(f"{_EVENT} {_CENSORED}".split()).any():
            raise InputError(
                f"{table.name}, column {column!r}: the name suggests that it marks censoring, so its values "
                f"({examples(cells.dropna())}) do not show who had the event. Name the value that means an event "
                "(--case-value)."
            )
        events = y.to_numpy(dtype=float)
    return Trait(events, SURVIVAL, (examples(cells[events == 1]), examples(cells[events == 0])))


TRAIT_TYPES = {BINARY: _read_binary, QUANTITATIVE: _read_quantitative, SURVIVAL: _read_events}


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


def _is_binary_with_codes(levels: list[float]) -> bool:
    """Say whether these are 0 and 1, or 1 and 2, with one further value or a few that stand for no answer."""
    for pair in ({0, 1}, {1, 2}):
        others = set(levels) - pair
        codes = all(value in _SURVEY_CODES or (value < 0 and value % 1 == 0) for value in others)
        if pair <= set(levels) and (len(others) == 1 or (codes and len(others) <= 4)):
            return True
    return False


def _refuse_unclear_coding(table: Table, column: str, levels: list[float], coding: Coding) -> None:
    if levels == _PLINK_LEVELS:
        advice = "For PLINK's coding (0 missing, 1 control, 2 case), give --trait-type binary."
    elif len(levels) == 2:
        advice = "For cases and controls, name the value that means case (--case-value)."
    elif coding.trait_type == BINARY or _is_binary_with_codes(levels):
        advice = "For cases and controls, keep two values and write NA for the rest."
    elif codes := possible_codes(np.array(levels)):
        raise InputError(
            f"{table.name}, column {column!r}: {codes} could be a value of the trait or a code for no answer. Write NA "
            "for a missing value, or give --trait-type quantitative to keep it as a value."
        )
    else:
        return
    shown = ", ".join(f"{level:g}" for level in levels[:6]) + (" and more" if len(levels) > 6 else "")
    raise InputError(
        f"{table.name}, column {column!r}: the trait takes the values {shown}, which do not show who is a case. "
        f"{advice} For a count or a measurement, give --trait-type quantitative."
    )


def split_names(names: Iterable[str], columns: Collection[str] = ()) -> list[str]:
    """Split "age,sex" at its commas, apart from those within the name of one of `columns`."""
    literal, found = {column.casefold() for column in columns}, list[str]()
    for listed in names:
        parts = listed.split(",")
        while parts:
            whole = (k for k in range(len(parts), 1, -1) if ",".join(parts[:k]).strip().casefold() in literal)
            length = next(whole, 1)
            found.append(",".join(parts[:length]).strip())
            parts = parts[length:]
    return list(filter(None, found))


def expand_names(names: Iterable[str], columns: Collection[str] = ()) -> list[str]:
    """Split "age,sex" and spell out PC1-PC10, unless one of `columns` is called just that."""
    literal, expanded = {column.casefold() for column in columns}, list[str]()
    for name in split_names(names, columns):
        if name.casefold() not in literal and (span := _RANGE.fullmatch(name)) and int(span[2]) < int(span[3]):
            stem, first, last = span.groups()
            expanded += [f"{stem}{k:0{len(first)}}" for k in range(int(first), int(last) + 1)]
        else:
            expanded.append(name)
    return expanded


def read_covariate(table: Table, column: str, notes: list[str], *, categorical: bool = False) -> pd.Series:
    """Return floats, or text in which levels that differ only in letter case are one level.

    A column of numbers stays numeric, unless it is declared `categorical` or is a pandas categorical.
    """
    if not categorical and holds_dates(table, column):
        return pd.Series(years(table, column, notes))
    if not categorical and table.is_numeric(column):
        values = pd.Series(answers(table, column, notes))
        if (n := values.nunique()) in _FEW_LEVELS and 10 * n <= len(values) and not (values % 1 > 0).any():
            notes.append(f"Covariate {column!r} has {n} values, used as numbers. If they name groups: --categorical.")
        return values
    text = table.text(column).reset_index(drop=True)
    # A gap makes some programs write the code 2 as 2.0.
    text = per_distinct(text, lambda levels: levels.str.replace(r"^(-?[0-9]+)[.,]0$", r"\1", regex=True))
    # macOS may store an accent apart from its letter, which must not make a second level.
    text = per_distinct(text.mask(text == "-9"), lambda levels: levels.str.normalize("NFC")).astype("str")
    text = text.groupby(text.str.lower()).transform("min") if text.notna().any() else text
    if text.nunique() > min(_MAX_LEVELS, max(10, len(text) // 2)):
        raise InputError(
            f"{table.name}, column {column!r}: found {text.nunique():,} different texts ({examples(text)}), too many "
            "for categories. Give plain numbers, or group the values."
        )
    return text


def design(covariates: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Turn text into indicators, then drop each column that the intercept and earlier columns explain."""
    columns: dict[str, pd.Series] = {}
    for name, values in covariates.items():
        if values.nunique() < 2:
            notes.append(f"Covariate {name!r} is the same for everyone and was dropped.")
        elif pd.api.types.is_numeric_dtype(values):
            columns[str(name)] = values
        else:
            baseline, *others = sorted(values.unique())
            columns |= {f"{name}={level}": values == level for level in others}
            notes.append(f"Covariate {name!r} is text: {examples(others, 12)} against the baseline {baseline!r}.")
    numeric = pd.DataFrame(columns, index=covariates.index, dtype=float)
    if redundant := _redundant(numeric):
        notes.append(f"Dropped as collinear with the covariates before them: {examples(redundant, 12)}.")
    return numeric.drop(columns=redundant).reset_index(drop=True)


def _redundant(numeric: pd.DataFrame) -> list[str]:
    basis = np.zeros((numeric.shape[1], len(numeric)))
    redundant = []
    for k, name in enumerate(numeric.columns):
        centred = (numeric[name] - numeric[name].mean()).to_numpy()
        residual = centred - (basis[:k] @ centred) @ basis[:k]
        if np.linalg.norm(residual) > 1e-6 * np.linalg.norm(centred):
            basis[k] = residual / np.linalg.norm(residual)
        else:
            redundant.append(name)
    return redundant
