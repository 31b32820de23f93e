"""Genotypes from VCF and BCF. Calls met while listing the sites are kept, and the rest are read by region.

Calls that were not kept are read again from each line's offset, in a bgzipped file that was listed whole, and otherwise
through the index. The limit on records is checked as they are listed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.core.calls import AlleleCalls, Calls
from hiervar.core.limits import check_size
from hiervar.core.regions import INDEX_STEP, around, merge
from hiervar.core.variant_keys import list_alleles, normalise_chrom
from hiervar.io.annotations.vcf_info import InfoReader
from hiervar.io.files import file_stamp, find_index, open_bytes
from hiervar.io.genotypes.rules import FT_ONLY, RULE_FIELDS, CallRules, count_failed, none_failed
from hiervar.io.genotypes.source import SEX_UNKNOWN, Listing
from hiervar.io.genotypes.vcf.bcf import bcf_records, bcf_records_in
from hiervar.io.genotypes.vcf.dosages import DS, Reading
from hiervar.io.genotypes.vcf.lines import NO_OFFSET, lines_at
from hiervar.io.genotypes.vcf.records import (
    Record,
    open_vcf,
    parsed_reading,
    parsed_records,
    text_record,
    text_records,
)
from hiervar.io.index import check_index

type Variant = tuple[str, int, str]  # a record's contig, its start, and its REF and ALT
type Locator = tuple[str, int, str, int]  # with the record's number among its equals
type Site = tuple[Locator, int]  # with the number of one of its alleles

KEPT_BYTES = 128 * 2**20  # for all of a study's indexed files together
_COLUMN_BYTES = 600  # of the Python objects around a kept column
_ALT_READS_ONLY = re.compile("##FORMAT=<ID=AD,Number=[1A],")  # as VarScan writes it
_LOCATOR = ["contig", "start", "ref_alt", "nth"]
_TYPES = {"contig": "str", "start": int, "id": "str", "ref": "str", "alt": "str", "filter": "str"}
_TYPES |= {"has_genotypes": bool, "virtual_offset": int}


@dataclass(frozen=True)
class VcfFile:
    """A VCF or BCF file, before the study's people are chosen."""

    path: Path
    header: Sequence[str]
    ids: Sequence[str]
    is_bcf: bool
    indexed: bool
    n_files: int  # in the study
    rules: CallRules

    @classmethod
    def open(cls, path: Path, n_files: int = 1, rules: CallRules = FT_ONLY) -> Self:
        with open_bytes(path) as file:
            start = file.read(32)
        _check_start(path.name, start)
        try:
            with closing(open_vcf(path)) as vcf:
                header, ids = vcf.raw_header.splitlines(), vcf.samples
        except UnicodeDecodeError as error:
            raise InputError(f"{path.name} has a header that is not UTF-8. Convert it with `iconv`.") from error
        if not ids:
            raise InputError(f"{path.name} has no samples. Give a VCF with genotypes.")
        _check_declared(path.name, header, rules)
        return cls(path, header, ids, start.startswith(b"BCF"), find_index(path) is not None, n_files, rules)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def has_dosages(self) -> bool:
        return any(line.startswith(f"##FORMAT=<ID={DS},") for line in self.header)

    def records(self, regions: pd.DataFrame | None = None) -> Iterator[Record]:
        """Yield all records, or with an index those in some regions."""
        if self.is_bcf:
            if regions is None:
                return bcf_records(self.path, len(self.ids), self.rules)
            return bcf_records_in(self.path, regions)
        return text_records(self.path, len(self.ids), regions, self.rules)

    def records_at(self, offsets: Sequence[int], rows: Iterable[str]) -> Iterator[Record]:
        """Yield the records at these offsets, which messages call `rows`."""
        if self.is_bcf:
            return bcf_records(self.path, len(self.ids), self.rules, offsets)
        lines = zip(lines_at(self.path, offsets), rows, strict=True)
        return (text_record(line, len(self.ids), self.path, row, self.rules) for line, row in lines)

    def check_index(self) -> None:
        if index := find_index(self.path):
            command = f"`bcftools index -f{' -t' * (index.suffix == '.tbi')} {self.name}`"
            check_index(
                self.path, index, command, is_bcf=self.is_bcf, is_empty=lambda: next(self.records(), None) is None
            )

    def source(self, people: Ints) -> "VcfSource":
        return VcfSource(self, people, KEPT_BYTES // self.n_files)


@dataclass
class VcfSource:
    """A VCF or BCF file, of which `people` (ascending) are in the study.

    Keeping calls saves decompressing the file twice. An indexed file keeps `room` more bytes of them at most, and one
    without an index keeps them all.
    """

    file: VcfFile
    people: Ints
    room: int
    _kept: dict[Site, AlleleCalls] = field(default_factory=dict)
    _undecoded: list[Site] = field(default_factory=list)  # the usable sites not kept, in a file without an index

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads its own regions, which costs less than sending it everyone else's."""
        return vars(self) | {"_kept": {}} if self.file.indexed else vars(self)

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def sex(self) -> Ints:
        return np.full(len(self.people), SEX_UNKNOWN)

    def stamp(self) -> Sequence[object]:
        return [file_stamp(self.file.path)]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        listing = self._list(fields, None)
        if not self.file.indexed:
            usable = listing.sites[listing.sites["reason"] == ""]
            self._undecoded = [site for site in _as_sites(usable) if site not in self._kept]
        return listing

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._list(fields, regions) if self.file.indexed else self.listing(fields)

    def columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        if self._undecoded:  # all in one pass, since each pass starts at the top of the file
            self._kept |= self._decode(self._undecoded, {})
            self._undecoded = []
        wanted = _as_sites(sites)
        known = zip(wanted, sites["virtual_offset"].tolist(), strict=True)
        offsets = {locator: offset for (locator, _), offset in known if offset != NO_OFFSET}
        decoded = self._decode((site for site in wanted if site not in self._kept), offsets)
        return [decoded.get(site) or self._kept[site] for site in wanted]

    @cached_property
    def _row_of_person(self) -> Ints:
        rows = np.full(len(self.file.ids), -1, dtype=np.int32)
        rows[self.people] = np.arange(len(self.people))
        return rows

    def _list(self, fields: Sequence[str], regions: pd.DataFrame | None) -> Listing:
        """List the alleles with their locators, and keep their calls while there is room."""
        info = InfoReader(self.name, self.file.header, fields)
        rows, seen = list[tuple[object, ...]](), Counter[Variant]()
        failed: dict[int, Ints | None] = {}  # by the number of the record; None if it takes cyvcf2 to count
        layouts = set[tuple[str, ...]]()
        for r in self.file.records(regions):
            layouts.add(tuple(r.keys))
            if self._has_room:
                self._keep(r.reading(self.file.rules), _locate(seen, r.contig, r.start, r.ref, r.alt), r.n_alts)
            if not self.file.rules.keys.isdisjoint(r.keys):
                failed[len(rows)] = None if r.calls is None else self._count_failed(r.calls)
            info.add(r.ref, r.alt, r.info)
            rows.append((r.row, r.contig, r.start, r.id, r.ref, r.alt, r.filter, r.has_genotypes, r.virtual_offset))
            check_size(self.name, len(rows), "variant records")
        records = pd.DataFrame(rows, columns=["line", *_TYPES]).astype(_TYPES)
        if rows and not records["has_genotypes"].any():
            raise no_genotypes(self.name)
        # A region may catch a deletion but not the shorter record beside it, so a count by position would shift.
        records["ref_alt"] = records["ref"] + "," + records["alt"]
        records["nth"] = records.groupby(["contig", "start", "ref_alt"]).cumcount()
        sites = list_alleles(records)
        numbers = sites.pop("record")
        of_site = records.iloc[numbers].reset_index(drop=True)
        sites = sites.join(of_site[[*_LOCATOR, "virtual_offset"]]).assign(listed=sites.index)
        sites["reason"] = sites["reason"].where(of_site["has_genotypes"], "no GT or DS field")
        usable = {k: failed[k] for k in numbers[sites["reason"] == ""].tolist() if k in failed}
        total = self._total_failed(records, usable)
        annotations = info.annotations(of_site["line"].to_numpy())
        notes = [*info.notes(), *self._dosage_notes(layouts, sites)]
        return Listing(sites, annotations, info.unread, notes=notes, failed=total)

    def _dosage_notes(self, layouts: set[tuple[str, ...]], sites: pd.DataFrame) -> list[str]:
        if not any(DS in keys for keys in layouts):
            unread = sorted({"GP", "HDS"} & {key for keys in layouts for key in keys})
            return [f"Hard calls were read, and not {' or '.join(unread)}. Dosages need a DS field."] if unread else []
        notes = [self.file.rules.dosage_note("GT, or without it the rounded dosage")]
        if not self.file.rules.hard_calls and (sites["allele"] > 1).any():
            notes.append("A record with several ALT alleles and only one DS is read from its GT.")
        if any(DS in keys and "GT" not in keys for keys in layouts) and sites["chrom"].isin(["X", "Y", "MT"]).any():
            notes.append("Without GT nobody is known to be haploid, so males' dosages on X must run from 0 to 2.")
        return notes

    def _total_failed(self, records: pd.DataFrame, failed: Mapping[int, Ints | None]) -> Ints:
        """Add up these records' failed calls. Those not yet counted are parsed now, and kept if there is room."""
        total = sum((count for count in failed.values() if count is not None), none_failed())
        unscanned = records.iloc[[number for number, count in failed.items() if count is None]]
        for locator, reading in self._parsed(set(_locators(unscanned))) if len(unscanned) else ():
            total += self._count_failed(reading.calls)
            if self._has_room:
                self._keep(reading, locator, locator[2].count(","))
        return total

    def _count_failed(self, calls: Calls) -> Ints:
        return count_failed(calls[self._row_of_person[calls[:, 0]] >= 0])

    @property
    def _has_room(self) -> bool:
        return self.room > 0 or not self.file.indexed

    def _keep(self, reading: Reading | None, locator: Locator, n_alts: int) -> None:
        for allele in range(1, n_alts + 1):
            if reading is not None and (locator, allele) not in self._kept:
                column = reading.column(allele, self.people, self._row_of_person)
                self._kept[locator, allele] = column
                self.room -= column.nbytes + _COLUMN_BYTES

    def _decode(self, sites: Iterable[Site], offsets: Mapping[Locator, int]) -> dict[Site, AlleleCalls]:
        """Try the routes from the fastest to the most general, each on the records that are still wanted."""
        wanted: dict[Locator, list[int]] = defaultdict(list)
        for locator, allele in sites:
            wanted[locator].append(allele)
        at_offsets = (partial(self._scanned_at, offsets),) if self.file.indexed else ()
        by_region = (self._scanned,) if self.file.indexed and not self.file.is_bcf else ()
        columns = {}
        for route in (*at_offsets, *by_region, self._parsed):
            for locator, reading in route(set(wanted)) if wanted else ():
                for allele in wanted.pop(locator):
                    columns[locator, allele] = reading.column(allele, self.people, self._row_of_person)
        if wanted:
            contig, start, *_ = next(iter(wanted))
            raise InputError(
                f"{self.name}: the record at {contig}:{start} cannot be read. It is malformed, or the index is out of "
                "date; check the file with `bcftools view` and index it again."
            )
        return columns

    def _scanned_at(self, offsets: Mapping[Locator, int], wanted: set[Locator]) -> Iterator[tuple[Locator, Reading]]:
        # A file larger than KEPT_BYTES is read 1.6 times as fast as through the index, and twice if no call is kept.
        locators = sorted(wanted & offsets.keys(), key=offsets.__getitem__)
        rows = (f"at {contig}:{start}" for contig, start, *_ in locators)
        records = self.file.records_at([offsets[locator] for locator in locators], rows)
        for locator, record in zip(locators, records, strict=True):
            unmoved = locator[:3] == (record.contig, record.start, f"{record.ref},{record.alt}")
            if unmoved and (reading := record.reading(self.file.rules)):
                yield locator, reading

    def _scanned(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Reading]]:
        regions, seen = _regions(wanted), Counter[Variant]()
        for record in self.file.records(regions.assign(chrom=normalise_chrom(regions["chrom"]))):
            locator = _locate(seen, record.contig, record.start, record.ref, record.alt)
            if locator in wanted and (reading := record.reading(self.file.rules)):
                yield locator, reading

    def _parsed(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Reading]]:
        regions = [f"{contig}:{start}-{end}" for contig, start, end in _regions(wanted).to_numpy()]
        starts, seen = {locator[:2] for locator in wanted}, Counter[Variant]()
        for record in parsed_records(self.file.path, regions if self.file.indexed else None):
            # Other records may never have been listed, and so never checked.
            if (record.CHROM, record.POS) in starts:
                locator = _locate(seen, record.CHROM, record.POS, record.REF, ",".join(record.ALT))
                if locator in wanted:
                    yield locator, parsed_reading(record, self.file.path, len(self.file.ids), self.file.rules)


def no_genotypes(name: str) -> InputError:
    return InputError(
        f"{name} has no GT field and no DS field. Give calls or dosages; from probabilities, make them with "
        "`plink2 --vcf FILE dosage=GP --make-pgen`."
    )


def _check_start(name: str, start: bytes) -> None:
    if not start.startswith((b"##fileformat=VCF", b"BCF")):
        found = f"starts with {start[:16]!r}, not with ##fileformat=VCF" if start else "is empty"
        raise InputError(f"{name} {found}. Give genotypes as VCF, BCF, .pgen, .bed or .bgen.")
    if start.startswith(b"##") and b"\r#" in start:
        raise InputError(f"{name} ends its lines with CR alone, which VCF does not allow. Convert it with `mac2unix`.")


def _check_declared(name: str, header: Sequence[str], rules: CallRules) -> None:
    """A threshold on a field that the file lacks would pass every call."""
    lines = [line for line in header if line.startswith("##FORMAT=") and not _ALT_READS_ONLY.match(line)]
    for rule in rules.asked:
        keys = RULE_FIELDS[rule]
        if not any(line.startswith(f"##FORMAT=<ID={key},") for key in keys for line in lines):
            needed = " or ".join(keys) + (", with a depth for each allele" if "AD" in keys else "")
            raise InputError(
                f"{rule} (--{rule.replace('_', '-')}) needs the FORMAT field {needed}, which the header of {name} "
                "does not declare. Leave the option out, or give a file with that field."
            )


def _locate(seen: Counter[Variant], contig: str, start: int, ref: str, alt: str) -> Locator:
    """Return the locator of a pass's next record, and count it among those `seen`."""
    variant = (contig, start, f"{ref},{alt}")
    seen[variant] += 1
    return (*variant, seen[variant] - 1)


def _locators(records: pd.DataFrame) -> Iterable[Locator]:
    return zip(*(records[name].tolist() for name in _LOCATOR), strict=True)


def _as_sites(sites: pd.DataFrame) -> list[Site]:
    return list(zip(_locators(sites), sites["allele"].tolist(), strict=True))


def _regions(locators: Iterable[Locator]) -> pd.DataFrame:
    """Cover the records with ascending regions, so that a deletion reaching into one was met in its own already."""
    starts = pd.DataFrame([locator[:2] for locator in locators], columns=["chrom", "pos"])
    return merge(around(starts), INDEX_STEP)
