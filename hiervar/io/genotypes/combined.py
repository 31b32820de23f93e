"""Read a study's genotype files, such as one for each chromosome, as if they were one.

People may be in another order in each, and a file may lack some, as one for Y may lack the females.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.text import counted
from hiervar.core.genotypes import NO_CALL, AlleleCalls, Genotypes, minor_allele_genotypes
from hiervar.io.genotypes.plink import PlinkSource
from hiervar.io.genotypes.repeats import REPEATS, later_records, merged
from hiervar.io.genotypes.rules import CallRules, none_failed
from hiervar.io.genotypes.source import Listing
from hiervar.io.genotypes.vcf.source import VcfSource


@dataclass(frozen=True)
class Part:
    """One file. `rows` are its people's rows in the study, or None if they are the same; it lacks those `absent`."""

    reader: VcfSource | PlinkSource
    rows: Ints | None
    absent: Ints

    @classmethod
    def of(cls, reader: VcfSource | PlinkSource, rows: Ints, n_people: int) -> Self:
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
            moved.append(AlleleCalls(people[order], dosage[order], column.haploid, self.rows[column.haploid_carriers]))
        return moved


@dataclass(frozen=True)
class FileSource:
    """The genotypes of `n_people`, from one file or several."""

    parts: Sequence[Part]
    n_people: int
    rules: CallRules

    @property
    def name(self) -> str:
        first, more = self.parts[0].reader.name, len(self.parts) - 1
        return f"{first} (with {counted(more, 'more file')})" if more else first

    def stamp(self) -> Sequence[object]:
        return [self.rules.asked, *(value for part in self.parts for value in part.reader.stamp())]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self._chain([part.reader.listing(fields) for part in self.parts])

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._chain([part.reader.listing_in(regions, fields) for part in self.parts])

    def read(self, sites: pd.DataFrame) -> Genotypes:
        columns = self._columns(sites)
        if len(later := later_records(sites)):
            records = {place: [columns[place]] for place in later.index}
            for place, column in zip(later.index, self._columns(later), strict=True):
                records[place].append(column)
            for place, same_variant in records.items():
                columns[place] = merged(same_variant, self.n_people)
        return minor_allele_genotypes(columns, self.n_people)

    def _columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        part_of, columns = sites["part"].to_numpy(), dict[int, AlleleCalls]()
        for k in np.unique(part_of).tolist():
            places = np.flatnonzero(part_of == k)
            columns.update(zip(places.tolist(), self.parts[k].columns(sites.iloc[places]), strict=True))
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
        return Listing(
            pd.concat([part for part in sites if len(part)] or sites, ignore_index=True),
            [replace(rows, site=rows.site + firsts[k]) for k, part in enumerate(listings) for rows in part.annotations],
            list(dict.fromkeys(field for listing in listings for field in listing.unread)),
            failed=failed,
            notes=[*lacking, *(note for listing in listings for note in listing.notes), *self.rules.notes(failed)],
        )
