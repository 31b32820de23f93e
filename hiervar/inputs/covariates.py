"""From covariate columns to a numeric design of full rank."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.table import Table, examples, per_distinct
from hiervar.inputs.traits import measurements

_MAX_LEVELS = 500
_RANGE = re.compile(r"(.*?)([0-9]{1,4})-\1([0-9]{1,4})", re.IGNORECASE)


def expand_names(names: Iterable[str], columns: Collection[str] = ()) -> list[str]:
    """Split "age,sex" and spell out PC1-PC10, unless one of `columns` is called just that."""
    literal, expanded = {column.casefold() for column in columns}, list[str]()
    for listed in names:
        for name in [listed] if listed.casefold() in literal else filter(None, map(str.strip, listed.split(","))):
            if name.casefold() not in literal and (span := _RANGE.fullmatch(name)) and int(span[2]) < int(span[3]):
                expanded += [f"{span[1]}{k:0{len(span[2])}}" for k in range(int(span[2]), int(span[3]) + 1)]
            else:
                expanded.append(name)
    return expanded


def read_covariate(table: Table, column: str, notes: list[str], *, as_text: bool = False) -> pd.Series:
    """Return floats, or text in which levels that differ only in letter case are one level."""
    if not as_text and table.is_numeric(column):
        return pd.Series(measurements(table, column, notes))
    text = table.text(column).reset_index(drop=True)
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
