"""A long table, packed for the report's script to sort and search."""

from dataclasses import dataclass
from itertools import accumulate

from jinja2.utils import htmlsafe_json_dumps

from hiervar.columns import Column
from hiervar.report.tables import Table

FIRST_ROWS = 15
MOST_BYTES = 2_500_000
LONGEST_CELL = 200  # an indel's id can run to thousands of bases


@dataclass(frozen=True)
class Browsable:
    """The rows shown at first, and as `data` the JSON of the `kept` rows out of the file's `total`.

    `data` has no angle brackets, so it can go into a script element as it is.
    """

    columns: list[Column]
    first_rows: list[list[str]]
    data: str
    kept: int
    total: int


def browsable(table: Table, total: int) -> Browsable:
    """Pack as many of the table's first rows as fit in `MOST_BYTES`, each with its rank in every column."""
    rows = [[_clipped(cell) for cell in row] for row in table.rows]
    ranks = table.values.rank(method="dense").fillna(0).to_numpy(int).tolist()
    packed = [htmlsafe_json_dumps(pair, separators=(",", ":")) for pair in zip(rows, ranks, strict=True)]
    kept = sum(size <= MOST_BYTES for size in accumulate(map(len, packed)))
    return Browsable(table.columns, rows[:FIRST_ROWS], f"[{','.join(packed[:kept])}]", kept, total)


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
