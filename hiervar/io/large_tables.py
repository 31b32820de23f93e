"""Score files that are indexed or large, of which only the rows that the study needs are ever held."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs import keys
from hiervar.inputs.annotations import GENE, Annotations
from hiervar.inputs.spellings import position_columns
from hiervar.inputs.table import Table
from hiervar.io.keyed import KeyedTable
from hiervar.io.lines import Wanted, all_lines, lines_near
from hiervar.io.score_formats import standardise
from hiervar.scores import plain_name

_PIECE = 20_000  # rows held as Python strings at a time


@dataclass(frozen=True)
class LargeTable:
    """A delimited file, and the layout that its first rows show.

    Attributes
    ----------
    head : those rows, as the table reader read them
    header, separator : the line of column names, and what divides it
    """

    path: Path
    index: Path | None
    head: Table
    header: str
    separator: str | None

    @property
    def _names(self) -> list[str]:
        return [name.strip(' "') for name in self.header.split(self.separator)]

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return self._at(sites, self.index).variant_ids(sites)

    def gene_names(self) -> pd.Series:
        return pd.Series(dtype="str")

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        return None if standardise(self.head).find(GENE) else KeyedTable.of(self.head).regions(())

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        if self.index and len(position_columns(self.head)) > 1:
            # The index covers one genome build, and dbNSFP has positions in another too.
            try:
                return self._at(sites, self.index).match(sites, notes)
            except InputError:
                notes.append(f"The index of {self.path.name} finds too few of the variants, so all of it was searched.")
                return self._at(sites, None).match(sites, notes, partial)
        return self._at(sites, self.index).match(sites, notes, partial)

    def rows_with(self, column: str, values: Collection[str]) -> Table:
        """Return the rows that have one of these values in a column."""
        k = self._place(column)
        lines = (line for line in self._body() if self._cells(line, k)[k].strip('"') in values)
        return standardise(self._table(lines, [column]))

    def _at(self, sites: pd.DataFrame, index: Path | None) -> KeyedTable:
        chrom, ref, alt = (self._place(self.head.find_all(names)[0]) for names in (keys.CHROM, keys.REF, keys.ALT))
        positions = [self._place(column) for column in position_columns(self.head)]
        wanted, last = Wanted(sites), max(chrom, ref, alt, *positions)

        def kept(lines: Iterable[str]) -> Iterator[str]:
            for line in lines:
                cells = self._cells(line.replace('"', ""), last)
                for pos in positions:
                    if wanted(cells[chrom], cells[pos], cells[ref], cells[alt]):
                        yield line
                        break

        lines = lines_near(self.path, index, sites) if index else self._body()
        table = self._table(kept(lines), [self._names[chrom], self._names[positions[0]]])
        # With nothing at the sites, the first rows serve as the message's examples.
        return KeyedTable.of(standardise(table if len(table.frame) else self.head))

    def _body(self) -> Iterator[str]:
        lines = all_lines(self.path)
        next(line for line in lines if line == self.header)
        return (line for line in lines if line.strip() and line != self.header and not line.startswith("#"))

    def _place(self, column: str) -> int:
        return list(map(plain_name, self._names)).index(plain_name(column))

    def _cells(self, line: str, last: int) -> list[str]:
        if len(cells := line.split(self.separator, last + 1)) <= last:
            raise self._uneven(line)
        return cells

    def _uneven(self, line: str) -> InputError:
        return InputError(
            f"{self.path.name}: the line that starts {line[:40]!r} does not have the header's {len(self._names)} "
            "cells. The file is cut short or damaged; copy or make it again."
        )

    def _table(self, lines: Iterable[str], label: list[str]) -> Table:
        """Split lines into cells. Their row numbers are unknown, so messages quote the `label` columns."""
        names, pieces, rows = self._names, [], []
        for line in lines:
            cells = next(csv.reader([line], delimiter=self.separator)) if self.separator else line.split()
            if len(cells) != len(names):
                raise self._uneven(line)
            rows.append(cells)
            if len(rows) == _PIECE:
                pieces.append(pd.DataFrame(rows, columns=names, dtype="str"))
                rows = []
        frame = pd.concat([*pieces, pd.DataFrame(rows, columns=names, dtype="str")], ignore_index=True)
        first, *others = (frame.iloc[:, self._place(column)] for column in label)
        return replace(self.head, frame=frame.set_axis(first.str.cat(others, sep=":").array if others else first.array))


def large_table(path: Path, index: Path | None, head: Table) -> LargeTable | None:
    """Find the header of `head` among the file's first lines. None means that the file is not plain UTF-8 cells."""
    names = [plain_name(column) for column in head.columns]
    for line in islice(all_lines(path), len(head.preamble) + 1):
        for separator in ("\t", ",", ";", None):
            if "\0" not in line and set(names) <= set(map(plain_name, line.split(separator))):
                return LargeTable(path, index, head, line, separator)
    return None
