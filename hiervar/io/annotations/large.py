"""Score files that are indexed or large, of which only the rows that the study needs are ever held.

With an index, positions within 16 kb of each other share one fetch. Without one, a single pass keeps the study's rows,
with all their columns. The separators and encodings are those of any table, and the first 256 KiB decide both.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, islice
from pathlib import Path

import pandas as pd
import pysam

from hiervar.base.errors import InputError
from hiervar.base.text import plain_name
from hiervar.core.regions import INDEX_STEP, around, on_contigs
from hiervar.core.variant_keys import all_placements, normalise_chrom
from hiervar.io.annotations.matching import KeyedTable, positions_by_build
from hiervar.io.annotations.rows import GENE, Annotations, Annotator
from hiervar.io.annotations.tools import standardise
from hiervar.io.files import all_lines, find_encoding, find_index, read_head
from hiervar.io.index import check_index
from hiervar.io.table.cells import MISSING, Table
from hiervar.io.table.keys import ALLELES, ALT, CHROM, LOCUS, REF, listed_alleles
from hiervar.io.table.read import split_line

_PADDING = 50  # a record with padded alleles starts before its variant
_OTHER_ALLELES = 20  # lines that are kept only to show that the file has the positions
_PIECE = 20_000  # rows held as Python strings at a time


def checked_index(path: Path) -> Path | None:
    """Return the file's index, if it has one, and refuse one that does not describe it."""

    def is_empty() -> bool:
        return all(line.startswith("#") or not line.strip() for line in all_lines(path))

    if index := find_index(path):
        check_index(path, index, "tabix", is_empty=is_empty)
    return index


def indexed_chromosomes(path: Path, index: Path) -> set[str]:
    with _tabix(path, index) as file:
        return set(normalise_chrom(pd.Series(file.contigs, dtype="str")))


def lines_near(path: Path, index: Path, sites: pd.DataFrame) -> Iterator[str]:
    """Yield the lines at these sites and some around them, however the file writes its chromosomes."""
    with _tabix(path, index) as file:
        for contig, start, end in on_contigs(around(all_placements(sites)), file.contigs, INDEX_STEP):
            yield from file.fetch(contig, max(0, start - _PADDING), end + 1)


@contextmanager
def _tabix(path: Path, index: Path) -> Iterator[pysam.TabixFile]:
    encoding = find_encoding(read_head(path), path.name)
    try:
        with pysam.TabixFile(str(path), index=str(index), encoding=encoding) as file:
            yield file
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read through {index.name} ({error}). Index it again with tabix."
        ) from error


class SiteFilter:
    """Tells cheaply whether a line could describe one of the sites."""

    def __init__(self, sites: pd.DataFrame) -> None:
        self._alleles: dict[str, dict[int, str]] = defaultdict(dict)
        self._by_contig: dict[str, Mapping[int, str]] = {}
        self._other_alleles = 0
        for chrom, pos, ref, alt in all_placements(sites)[["chrom", "pos", "ref", "alt"]].itertuples(index=False):
            self._alleles[chrom][pos] = self._alleles[chrom].get(pos, "") + ref[:1] + alt[:1]

    def chromosomes_met(self) -> set[str]:
        return set(normalise_chrom(pd.Series(list(self._by_contig), dtype="str")))

    def __call__(self, contig: str, position: str, ref: str, alt: str) -> bool:
        if not position.isdecimal():
            return position.lower() not in MISSING  # such as 1e+05, which the table will read or refuse
        if contig not in self._by_contig:
            self._by_contig[contig] = self._alleles[normalise_chrom(pd.Series([contig], dtype="str"))[0]]
        alleles, pos = self._by_contig[contig], int(position)
        if len(ref) == len(alt) == 1 and alt != "-" != ref:
            # A change to the site's REF is kept too: it shows that the alleles are reversed, or the build is another.
            if pos not in alleles or alt.upper() in alleles[pos]:
                return pos in alleles
            self._other_alleles += 1
            return self._other_alleles <= _OTHER_ALLELES
        return any(covered in alleles for covered in range(pos - 1, pos + len(ref)))


@dataclass(frozen=True)
class LargeTable(Annotator):
    """A delimited file, and the layout that its first rows show."""

    path: Path
    index: Path | None
    head: Table  # those rows, as the table reader read them
    header: str  # the line of column names

    @cached_property
    def _names(self) -> list[str]:
        return list(self.head.header)

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return self._at(sites, self.index).variant_ids(sites)

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        return None if standardise(self.head).find(GENE) else KeyedTable.of(self.head).regions(())

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        if self.index and len(positions_by_build(self.head)) > 1:
            # The index covers one genome build, and dbNSFP has positions in another too.
            try:
                return self._at(sites, self.index).match(sites, notes)
            except InputError:
                notes.append(f"The index of {self.path.name} finds too few of the variants, so all of it was searched.")
                return self._at(sites, None).match(sites, notes, partial)
        return self._at(sites, self.index).match(sites, notes, partial)

    def rows_with(self, column: str, values: Collection[str]) -> Table:
        """Return the rows that have one of these values in a column."""
        k = self._column_number(column)
        lines = (line for line in self._body() if self._cells(line, k)[k].strip() in values)
        return standardise(self._table(lines, [column]))

    def _at(self, sites: pd.DataFrame, index: Path | None) -> KeyedTable:
        wanted = SiteFilter(sites)
        lines = lines_near(self.path, index, sites) if index else self._body()
        label = [*self.head.find_all(CHROM)[:1], positions_by_build(self.head)[0]]
        table = self._table(filter(self._line_test(wanted), lines), label)
        # With nothing at the sites, the first rows serve as the message's examples.
        found = KeyedTable.of(standardise(table if len(table.frame) else self.head))
        return replace(found, chromosomes=indexed_chromosomes(self.path, index) if index else wanted.chromosomes_met())

    def _line_test(self, wanted: SiteFilter) -> Callable[[str], bool]:
        """Return a function that puts a line's chromosome, positions and alleles to the filter."""
        positions = [self._column_number(column) for column in positions_by_build(self.head)]
        in_locus = self.head.find(LOCUS) in positions_by_build(self.head)
        in_list = not (self.head.find(REF) and self.head.find(ALT))
        parts = (LOCUS if in_locus else CHROM, ALLELES if in_list else REF, ALLELES if in_list else ALT)
        chrom, ref, alt = (self._column_number(self.head.find_all(names)[0]) for names in parts)
        last = max(chrom, ref, alt, *positions)

        def in_columns(line: str) -> bool:
            cells = self._cells(line, last)
            for pos in positions:  # noqa: SIM110  # quicker than a generator for each line
                if wanted(cells[chrom], cells[pos], cells[ref], cells[alt]):
                    return True
            return False

        def in_joint_columns(line: str) -> bool:
            cells = self._cells(line, last)
            contig, _, pos = cells[chrom].rpartition(":") if in_locus else (cells[chrom], "", cells[positions[0]])
            first, second, *_ = [*listed_alleles(cells[ref]), "", ""] if in_list else [cells[ref], cells[alt]]
            return wanted(contig, pos, first, second)

        return in_joint_columns if in_locus or in_list else in_columns

    def _body(self) -> Iterator[str]:
        lines = islice(all_lines(self.path), len(self.head.preamble), None)
        return (line for line in lines if line.strip() and line != self.header and not line.startswith("#"))

    def _column_number(self, column: str) -> int:
        return list(map(plain_name, self._names)).index(plain_name(column))

    def _cells(self, line: str, last: int | None = None) -> list[str]:
        """Split all of a line, or only as far as its cell `last`, which is far quicker in a wide file."""
        cells = split_line(line, self.head.separator, -1 if last is None else last + 1)
        if self._names[-1] == "Otherinfo":  # older ANNOVAR's one name for all the trailing columns
            del cells[len(self._names) :]
        complete = len(cells) == len(self._names) if last is None else len(cells) > last
        if not complete:
            raise InputError(
                f"{self.path.name}: the line that starts {line[:40]!r} does not have the header's {len(self._names)} "
                "cells. The file is cut short or damaged; copy or make it again."
            )
        return cells

    def _table(self, lines: Iterable[str], label: list[str]) -> Table:
        """Split lines into cells. Their row numbers are unknown, so messages quote the `label` columns."""
        pieces = [pd.DataFrame(list(rows), dtype="str") for rows in batched(map(self._cells, lines), _PIECE)]
        nothing = pd.DataFrame(columns=range(len(self._names)), dtype="str")
        frame = pd.concat([nothing, *pieces], ignore_index=True).set_axis(self._names, axis=1)
        first, *others = (frame.iloc[:, self._column_number(column)] for column in label)
        return replace(self.head, frame=frame.set_axis(first.str.cat(others, sep=":").array if others else first.array))
