"""Conditions on the variant table, such as ``consequence == 'missense' and revel > 0.5``.

The text is parsed and its tree interpreted here. Nothing is handed to `eval`, so a condition cannot run code.
"""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import plain_name
from hiervar.core.known_scores import canonical_name

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_GRAMMAR = (
    "Compare columns with numbers or quoted text by ==, !=, <, <=, >, >=, in [...] or is None, "
    "and join the comparisons with and, or, not."
)

# A column's values by its name.
type Lookup = Callable[[str], pd.Series]


def find_column(variants: pd.DataFrame, name: str) -> str | None:
    """Return the column that a user's name stands for, whatever its letter case or alias."""
    spellings = (name, canonical_name(name), *(c for c in variants if plain_name(c) == plain_name(name)))
    return next((column for column in spellings if column in variants), None)


def column_values(variants: pd.DataFrame, name: str) -> pd.Series:
    """Return a column by the user's name for it, or say that there is none."""
    if (column := find_column(variants, name)) is None:
        raise InputError(f"The variants have no column called {name!r}. {suggestion(name, variants.columns)}")
    return variants[column]


def condition_columns(condition: str) -> list[str]:
    """Check a condition's grammar, and return the columns that it names."""
    names: list[str] = []

    def note(name: str) -> pd.Series:
        names.append(name)
        return pd.Series([], dtype=float)

    _interpret(condition, note)
    return names


def respell_texts(condition: str, column: str, spell: Callable[[str], str]) -> str:
    """Return a condition in which `spell` has rewritten each quoted text that is compared with this column."""
    tree = ast.parse(condition.strip(), mode="eval")
    for comparison in (node for node in ast.walk(tree) if isinstance(node, ast.Compare)):
        parts = list(ast.walk(comparison))
        if any(isinstance(part, ast.Name) and plain_name(part.id) == plain_name(column) for part in parts):
            for part in parts:
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    part.value = spell(part.value)
    return ast.unparse(tree)


def meets(variants: pd.DataFrame, condition: str) -> Bools:
    """Say which rows meet a condition. As in SQL, a comparison with a missing value is unknown, and so is its `not`."""
    return _interpret(condition, lambda name: column_values(variants, name)).to_numpy(bool, na_value=False)


def _interpret(condition: str, column: Lookup) -> pd.Series:
    try:
        return _truth(ast.parse(condition.strip(), mode="eval").body, column)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot use the condition {condition!r}: {error.args[0]}. {_GRAMMAR}") from error


def _truth(node: ast.expr, column: Lookup) -> pd.Series:
    match node:
        case ast.BoolOp(op, values):
            return reduce(
                operator.and_ if isinstance(op, ast.And) else operator.or_, (_truth(v, column) for v in values)
            )
        case ast.UnaryOp(ast.Not(), operand):
            return ~_truth(operand, column)
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            return (column(name).isna() == isinstance(op, ast.Is)).astype("boolean")
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(items) | ast.Tuple(items)]) if items:
            found = reduce(operator.or_, (_compare(left, ast.Eq(), item, column) for item in items))
            return found if isinstance(op, ast.In) else ~found
        case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
            links = zip([left, *rights[:-1]], ops, rights, strict=True)
            return reduce(operator.and_, (_compare(*link, column) for link in links))
    raise ValueError(f"{ast.unparse(node)} is not a comparison")


def _compare(left: ast.expr, op: ast.cmpop, right: ast.expr, column: Lookup) -> pd.Series:
    sides = [_operand(left, column), _operand(right, column)]
    if not (columns := [side for side in sides if isinstance(side, pd.Series)]):
        raise ValueError(f"neither {ast.unparse(left)} nor {ast.unparse(right)} is a column")
    unknown = reduce(operator.or_, (values.isna() for values in columns))
    if unknown.all():
        return pd.Series(pd.NA, unknown.index, "boolean")
    if _is_number(sides[0]) != _is_number(sides[1]):
        raise ValueError(f"one of {ast.unparse(left)} and {ast.unparse(right)} is text and the other a number")
    return _COMPARISONS[type(op)](*sides).astype("boolean").mask(unknown)


def _operand(node: ast.expr, column: Lookup) -> pd.Series | float | str:
    match node:
        case ast.Name(name):
            return column(name)
        case ast.Constant(int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    raise ValueError(f"{ast.unparse(node)} is not a column, a number or quoted text")


def _is_number(side: pd.Series | float | str) -> bool:
    return pd.api.types.is_numeric_dtype(side) if isinstance(side, pd.Series) else not isinstance(side, str)
