"""Read the truth about variants, and any method's scores for them, from tables."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.variant_keys import keys_from_ids
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ID, KEY_NAMES, keys_from_columns, no_key_error, position_columns
from hiervar.io.table.read import read_table

_TRUTHS = {"true": 1.0, "1": 1.0, "1.0": 1.0, "false": 0.0, "0": 0.0, "0.0": 0.0}
_P_VALUE = re.compile(r"(^|[_.\- ])(mid_?p|[pq]([_.\- ]?val(ue)?)?)($|[_.\- ])", re.IGNORECASE)


def read_truth(path: Path, column: str) -> pd.Series:
    """Return 1 or 0 by variant id, leaving out the unknown. A variant is causal if any of its rows says so."""
    table = read_table(path, "truth", [column, *KEY_NAMES])
    column = table.require(column, "the truth")
    words = table.text(column).str.lower()
    table.refuse(column, words.notna() & ~words.isin(_TRUTHS), "Give true or false, 1 or 0, or NA if it is unknown.")
    return pd.Series(words.map(_TRUTHS).to_numpy(float), _variant_ids(table)).pipe(_best).dropna()


def read_scores(path: Path, columns: Mapping[str, str], variants: pd.Index, reverse: Collection[str]) -> pd.DataFrame:
    """Return these variants' scores by method, from its column. P-values and methods in `reverse` are negated."""
    table, values = read_table(path, "scores", [*columns.values(), *KEY_NAMES]), {}
    for name, column in columns.items():
        is_p = _P_VALUE.search(column) and not re.search("log|causal", column, re.IGNORECASE)
        values[name] = table.numbers(table.require(column, "the scores")) * (-1 if is_p or name in reverse else 1)
    scores = _best(pd.DataFrame(values, _variant_ids(table))).reindex(variants)
    for name in scores.columns[scores.count() == 0]:
        raise InputError(
            f"{table.name} has no value of {columns[name]!r} for any variant of the truth ({examples(variants)}). "
            "Check the column, the ids and the genome build."
        )
    return scores


def _best[T: (pd.Series, pd.DataFrame)](values: T) -> T:
    """Of a variant's several rows, the best counts."""
    return values.groupby(level=0, sort=False).max()


def _variant_ids(table: Table) -> pd.Index:
    # Results give a made-up place to a variant known only by name, so variant_id comes before the position.
    if (positions := position_columns(table)) and not table.named("variant_id"):
        keys = keys_from_columns(table, positions[0])
    elif column := table.find(ID):
        keys = keys_from_ids(table.labels(column))
    else:
        raise no_key_error(table)
    return pd.Index(keys["variant_id"])
