"""The numbers that `bf` and `power` work on: each comes from an option, or from a column of the same name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import typer

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.staging import whole_file, writable_file
from hiervar.base.text import counted
from hiervar.cli.options import Batch, flag
from hiervar.io.table.cells import Table
from hiervar.io.table.read import read_table
from hiervar.io.table.summary_columns import SUMMARY_COLUMNS
from hiervar.io.table.write import unescaped, write_table
from hiervar.stats.arguments import RANGES

_ALIASES = SUMMARY_COLUMNS | {"neg_log10_p": (*SUMMARY_COLUMNS["neg_log10_p"], "log10p")}  # as in REGENIE


class Sheet:
    """Hands out checked numbers, and notes which options were used, so that none is silently ignored."""

    def __init__(self, numbers: Any, batch: Batch) -> None:
        self._names = list(asdict(numbers))
        self._options = {name: value for name, value in asdict(numbers).items() if value is not None}
        self._unused = set(self._options)
        if batch.table is None and (batch.out or batch.overwrite):
            raise InputError("--out and --overwrite are for the results of a --table. One case is printed.")
        self._out = writable_file(batch.out, overwrite=batch.overwrite) if batch.out else None
        spellings = {name: (name, *_ALIASES.get(name, ())) for name in (*self._names, "odds_ratio")}
        expected = [alias for aliases in spellings.values() for alias in aliases]
        self.path = batch.table
        self.table = read_table(batch.table, "input", expected) if batch.table else None
        found = {name: self.table.find(aliases) for name, aliases in spellings.items()} if self.table else {}
        self.columns = {name: column for name, column in found.items() if column}

    def has(self, *names: str) -> bool:
        """Say whether any of these is given."""
        return any(name in self._options or name in self.columns for name in names)

    def assume(self, **numbers: float) -> None:
        """Take these numbers as if they had been options."""
        self._options |= numbers

    def is_option(self, name: str) -> bool:
        return name in self._options

    def __getitem__(self, name: str) -> Floats:
        allowed, column = RANGES[name], self.columns.get(name)
        if self.table and column:
            if name in self._options:
                raise InputError(f"Give {flag(name)} or the column {column!r} of {self.table.name}, not both.")
            values = self.table.numbers(column)
            self.table.refuse(column, allowed.outside(values), f"Give {allowed.words}, or NA.")
            return values
        if name not in self._options:
            where = f", or a column {name!r} in {self.table.name}" if self.table else ""
            raise InputError(f"Give {flag(name)} too{where}.")
        self._unused.discard(name)
        return allowed.check(flag(name), self._options[name], missing=False)

    def get(self, name: str, default: float) -> Floats:
        return self[name] if self.has(name) else np.asarray(default)

    def take(self, *names: str) -> dict[str, Any]:
        """Return these numbers as keyword arguments."""
        return {name: self[name] for name in names}

    def refuse_unused(self, purpose: str) -> None:
        if unused := [flag(name) for name in self._names if name in self._unused]:
            raise InputError(f"{', '.join(unused)} cannot be used for {purpose}.")

    def write(self, results: Mapping[str, Floats]) -> None:
        """Write the table with these columns added. A file appears only once it is complete."""
        assert self.table is not None
        frame = with_results(self.table, results)
        if self._out:
            with whole_file(self._out, overwrite=True) as draft:
                write_table(frame, draft)
            typer.echo(f"Wrote {counted(len(frame), 'row')} to {self._out}.")
        else:
            text = BytesIO()
            write_table(frame, text)
            typer.echo(text.getvalue(), nl=False)
        if gaps := int(frame[list(results)].isna().any(axis=1).sum()):
            rows = counted(gaps, "row")
            typer.echo(f"Warning: results are incomplete in {rows}: a value is missing or unattainable.", err=True)


def with_results(table: Table, results: Mapping[str, Floats]) -> pd.DataFrame:
    """Return a user's table with these columns added, ready to be written. Its own of those names are renamed."""
    frame = unescaped(table.frame.copy())  # a table of hiervar's own, which is escaped again when it is written
    for column in table.columns:
        # Left as text, negative numbers would be escaped like spreadsheet formulas.
        if table.labels(column).str.match(r"[-+][\d.,]").any():
            with suppress(InputError):
                frame[column] = table.numbers(column)
    for name in frame.columns.intersection(list(results)):
        kept = name
        while kept in frame:
            kept = f"input_{kept}"
        frame = frame.rename(columns={name: kept})
        typer.echo(f"The column {name!r} of {table.name} is kept as {kept!r}.", err=True)
    return frame.assign(**{name: np.broadcast_to(values, len(frame)) for name, values in results.items()})
