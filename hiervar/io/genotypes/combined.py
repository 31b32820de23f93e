"""Read a study's genotype files, such as one for each chromosome, as if they were one.

People may be in another order in each, and a file may lack some, as one for Y may lack the females. Each
file has phase sets of its own, since nothing says that two were phased together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.base.text import counted
from hiervar.core.calls import LAST_SET, NO_CALL, AlleleCalls, minor_allele_genotypes
from hiervar.core.genotypes import Genotypes
from hiervar.io.genotypes.bgen import BgenSource
from hiervar.io.genotypes.plink import PlinkSource
from hiervar.io.genotypes.repeats import REPEATS, later_records, merged
from hiervar.io.genotypes.rules import CallRules, none_failed
from hiervar.io.genotypes.sex_chromosomes import (
    WHOLE_Y,
    absences,
    find_people_with_one_x,
    find_people_without_y,
    on_y,
    sampled_sites,
    uncalled,
)
from hiervar.io.genotypes.source import SEX_UNKNOWN, Listing
from hiervar.io.genotypes.vcf.source import VcfSource

type Reader = VcfSource | PlinkSource | BgenSource

_SETS_APART = 1_000_000_007  # farther than the positions that name a chromosome's phase sets


@dataclass(frozen=True)
class Part:
    """One file. `rows` are its people's rows in the study, or None if they are the same; it lacks those `absent`."""

    reader: Reader
    rows: Ints | None
    absent: Ints

    @classmethod
    def of(cls, reader: Reader, rows: Ints, n_people: int) -> Self:
        absent = np.flatnonzero(np.bincount(rows, minlength=n_people) == 0)
        same = np.array_equal(rows, np.arange(n_people))
        return cls(reader, None if same else rows.astype(np.int32), absent.astype(np.int32))

    def columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        """Return each site's calls by the study's rows. People whom the file lacks have no call."""
        if self.rows is None:
            return self.reader.columns(sites)
        no_calls = AlleleCalls(self.absent, np.full(len(self.absent), NO_CALL, dtype=np.int8))
        if not len(self.rows):
            return [no_calls] * len(sites)
        moved = []
        for column in self.reader.columns(sites):
            people = np.concatenate([self.rows[column.people], no_calls.people])
            dosage = np.concatenate([column.dosage, no_calls.dosage])
            order = np.argsort(people, kind="stable")
            haploid, phased = self.rows[column.haploid_carriers], self.rows[column.phased]
            moved.append(AlleleCalls(people[order], dosage[order], column.haploid, haploid, phased, column.phase))
        return moved


def _in_own_sets(column: AlleleCalls, part: int) -> AlleleCalls:
    if not (part and len(column.phase)):
        return column
    sets = (np.abs(column.phase, dtype=np.int64) - 1 + part * _SETS_APART) % LAST_SET + 1
    return column._replace(phase=np.sign(column.phase) * sets)


@dataclass
class FileSource:
    """The genotypes of `n_people`, from one file or several."""

    parts: Sequence[Part]
    n_people: int
    rules: CallRules
    as_dosages: bool  # so that a variant's columns do not depend on which others are read with it
    _without_y: Bools | None = None  # found when a variant on Y is first listed

    @property
    def name(self) -> str:
        first, more = self.parts[0].reader.name, len(self.parts) - 1
        return f"{first} (with {counted(more, 'more file')})" if more else first

    def stamp(self) -> Sequence[object]:
        return [
            self.rules.asked,
            self.rules.hard_calls,
            self.rules.min_r2,
            *(value for part in self.parts for value in part.reader.stamp()),
        ]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        listing = self._chain([part.reader.listing(fields) for part in self.parts])
        return self._minding_y(listing, lambda: listing)

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._minding_y(self._listing_in(regions, fields), lambda: self._listing_in(WHOLE_Y))

    def _lacking_y(self) -> Bools | None:
        return self._without_y if self._without_y is not None and self._without_y.any() else None

    def males(self, sites: pd.DataFrame) -> dict[str, Bools]:
        found: dict[str, Bools] = {}
        if len(on_x := sampled_sites(sites, "X")):
            # Either may be the common one, since a file need not have REF first.
            columns = [column for allele in (0, 1) for column in self._columns(on_x.assign(allele=allele))]
            males = find_people_with_one_x(columns, self._sex())
            found |= {"X": males} if males.any() else {}
        if (lacking := self._lacking_y()) is not None and on_y(sites).any():
            found["Y"] = ~lacking
        return found

    def read(self, sites: pd.DataFrame) -> Genotypes:
        columns = self._columns(sites)
        if len(later := later_records(sites)):
            records = {place: [columns[place]] for place in later.index}
            for place, column in zip(later.index, self._columns(later), strict=True):
                records[place].append(column)
            for place, same_variant in records.items():
                columns[place] = merged(same_variant, self.n_people)
        absent = None
        if (lacking := self._lacking_y()) is not None and (y := on_y(sites)).any():
            columns = [uncalled(column, lacking) if there else column for column, there in zip(columns, y, strict=True)]
            absent = absences(lacking, y)
        genotypes = minor_allele_genotypes(columns, self.n_people, as_dosages=self.as_dosages)
        return replace(genotypes, absent=absent, min_r2=self.rules.min_r2)

    def _listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._chain([part.reader.listing_in(regions, fields) for part in self.parts])

    def _minding_y(self, listing: Listing, whole_y: Callable[[], Listing]) -> Listing:
        if not on_y(listing.sites).any():
            return listing
        if self._without_y is None:
            self._without_y = find_people_without_y(self._columns(sampled_sites(whole_y().sites, "Y")), self._sex())
        if not (lacking := np.count_nonzero(self._without_y)):
            return listing
        note = f"Variants on Y are analysed among those who have one; by their sex or their calls, {lacking:,} do not."
        return replace(listing, notes=[*listing.notes, note])

    def _sex(self) -> Ints:
        sex = np.full(self.n_people, SEX_UNKNOWN)
        for part in self.parts:
            rows = slice(None) if part.rows is None else part.rows
            if len(part.absent) < self.n_people:
                sex[rows] = np.maximum(sex[rows], part.reader.sex)
        return sex

    def _columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        part_of, columns = sites["part"].to_numpy(), dict[int, AlleleCalls]()
        for k in np.unique(part_of).tolist():
            places = np.flatnonzero(part_of == k)
            own = (_in_own_sets(column, k) for column in self.parts[k].columns(sites.iloc[places]))
            columns.update(zip(places.tolist(), own, strict=True))
        return [columns[place] for place in range(len(sites))]

    def _chain(self, listings: Sequence[Listing]) -> Listing:
        sites = [listing.sites.assign(part=k, **{REPEATS: ""}) for k, listing in enumerate(listings)]
        firsts = np.cumsum([0, *map(len, sites)])
        failed = sum((listing.failed for listing in listings), none_failed())
        lacking = [
            f"{part.reader.name} lacks {len(part.absent):,} of the people analysed, who have no call there."
            for part in self.parts
            if len(part.absent)
        ]
        notes = dict.fromkeys(note for listing in listings for note in listing.notes)
        return Listing(
            pd.concat([part for part in sites if len(part)] or sites, ignore_index=True),
            [replace(rows, site=rows.site + firsts[k]) for k, part in enumerate(listings) for rows in part.annotations],
            list(dict.fromkeys(field for listing in listings for field in listing.unread)),
            failed=failed,
            notes=[*lacking, *notes, *self.rules.notes(failed)],
        )
