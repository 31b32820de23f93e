"""Genotypes from VCF and BCF: by region where there is an index, and otherwise read once and kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.errors import InputError
from hiervar.genotypes import Genotypes
from hiervar.inputs.calls import NO_CALL, Column, minor_allele_genotypes
from hiervar.inputs.protocols import Listing
from hiervar.io.vcf_records import find_index
from hiervar.io.vcf_sites import Header, checked, list_sites, open_vcf, read_header

_UNKNOWN, _ABSENT = -1, -2  # cyvcf2's codes for "." and for the second allele of a haploid call
_LOCATORS = ["contig", "start", "spelling", "nth", "allele"]
_GAP = 16_384  # an index cannot jump less far than this


class Calls(NamedTuple):
    """The calls of one record that are not 0/0: whose they are, and their two allele numbers."""

    people: Ints
    first: Ints
    second: Ints


def record_calls(record: Any) -> Calls:
    """Find the calls that are not 0/0, with people numbered as in the file."""
    alleles = record.genotype.array()[:, :-1]  # the last column is the phase
    if alleles.shape[1] > 2:
        raise ValueError("a call with more than two alleles")
    first = alleles[:, 0]
    second = alleles[:, 1] if alleles.shape[1] == 2 else np.full_like(first, _ABSENT)
    people = np.flatnonzero((first | second) != 0)
    calls = Calls(people, first[people], second[people])
    if max(calls.first.max(initial=0), calls.second.max(initial=0)) > len(record.ALT):
        raise ValueError("a call of an allele that ALT does not list")
    return calls


def allele_column(calls: Calls, allele: int, row_of_person: Ints) -> Column:
    """Count one allele in the study's people. A half-missing call is missing, and a haploid carrier has dosage 2."""
    rows = row_of_person[calls.people]
    missing = (calls.first < 0) | (calls.second == _UNKNOWN)
    haploid = (calls.second == _ABSENT) & ~missing & (rows >= 0)
    dosage = (calls.first == allele).astype(np.int8) + (np.where(haploid, calls.first, calls.second) == allele)
    dosage[missing] = NO_CALL
    keep = (dosage != 0) & (rows >= 0)
    return Column(rows[keep], dosage[keep], int(haploid.sum()), int((haploid & keep).sum()))


@dataclass(frozen=True)
class VcfFile:
    """A VCF or BCF file, before the study's people are chosen."""

    path: Path
    header: Header
    indexed: bool

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(path, read_header(path), find_index(path) is not None)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def ids(self) -> Sequence[str]:
        return self.header.ids

    def source(self, people: Ints) -> "VcfSource":
        return VcfSource(self.path, self.header, people, self.indexed)


@dataclass
class VcfSource:
    """A VCF or BCF file, of which `people` (ascending) are in the study."""

    path: Path
    header: Header
    people: Ints
    indexed: bool
    _usable: pd.DataFrame | None = None  # these two are for a file without an index
    _kept: Genotypes | None = None

    @property
    def name(self) -> str:
        return self.path.name

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        listing = list_sites(self.path, self.header, fields)
        if not self.indexed:
            self._usable = listing.sites.loc[listing.sites["reason"] == "", ["listed", *_LOCATORS]]
        return listing

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return list_sites(self.path, self.header, fields, regions) if self.indexed else self.listing(fields)

    def read(self, sites: pd.DataFrame) -> Genotypes:
        if self._usable is None:
            return self._decode(sites)
        if self._kept is None:
            self._kept = self._decode(self._usable)
        return self._kept.take(np.searchsorted(self._usable["listed"], sites["listed"]))

    def _decode(self, sites: pd.DataFrame) -> Genotypes:
        wanted = defaultdict(list)
        for place, (*locator, allele) in enumerate(sites[_LOCATORS].itertuples(index=False)):
            wanted[tuple(locator)].append((place, allele))
        row_of_person = np.full(len(self.header.ids), -1, dtype=np.int32)
        row_of_person[self.people] = np.arange(len(self.people))
        columns: dict[int, Column] = {}
        for locator, record in self._records(sites):
            if alleles := wanted.pop(locator, None):
                try:
                    calls = record_calls(record)
                except ValueError as error:
                    where = f"{self.name}, {record.CHROM}:{record.POS}"
                    raise InputError(f"{where}: found {error}. Correct or remove this record.") from error
                columns |= {place: allele_column(calls, allele, row_of_person) for place, allele in alleles}
        if wanted:
            contig, start, *_ = next(iter(wanted))
            raise InputError(
                f"{self.name}: the record at {contig}:{start} cannot be read. It is malformed, or the index is out of "
                "date; check the file with `bcftools view` and index it again."
            )
        return minor_allele_genotypes([columns[place] for place in range(len(sites))], len(self.people))

    def _records(self, sites: pd.DataFrame) -> Iterator[tuple[tuple[str, int, str, int], Any]]:
        vcf = open_vcf(self.path)
        places = set(zip(sites["contig"], sites["start"], strict=True))
        try:
            for records in (vcf(region) for region in _regions(sites)) if self.indexed else [vcf]:
                # Other records may never have been listed, and so never checked.
                yield from _located(r for r in checked(records, self.path) if (r.CHROM, r.POS) in places)
        finally:
            vcf.close()


def _located(records: Iterable[Any]) -> Iterator[tuple[tuple[str, int, str, int], Any]]:
    seen = Counter[tuple[str, int, str]]()
    for record in records:
        start = (record.CHROM, record.POS, ",".join([record.REF, *record.ALT]))
        yield (*start, seen[start]), record
        seen[start] += 1


def _regions(sites: pd.DataFrame) -> Iterator[str]:
    """Cover the sites with ascending regions, so that a deletion reaching into one has been met in its own already."""
    for contig, starts in sites.groupby("contig", sort=False)["start"]:
        starts = np.unique(starts)
        breaks = [0, *(np.flatnonzero(np.diff(starts) > _GAP) + 1), len(starts)]
        yield from (f"{contig}:{starts[first]}-{starts[last - 1]}" for first, last in pairwise(breaks))
