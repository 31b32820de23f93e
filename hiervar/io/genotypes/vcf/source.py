"""Genotypes from VCF and BCF. Calls met while listing the sites are kept, and the rest are read by region."""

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
from hiervar.core.genotypes import AlleleCalls, Calls, Genotypes, allele_column, minor_allele_genotypes
from hiervar.core.limits import check_size
from hiervar.core.regions import INDEX_STEP, around, merge
from hiervar.core.variant_keys import list_alleles, normalise_chrom
from hiervar.io.annotations.vcf_info import InfoReader
from hiervar.io.files import file_stamp, find_index, open_bytes
from hiervar.io.genotypes.source import Listing
from hiervar.io.genotypes.vcf.lines import NO_OFFSET, lines_at
from hiervar.io.genotypes.vcf.records import (
    Record,
    bcf_records,
    open_vcf,
    parsed_calls,
    parsed_records,
    text_record,
    text_records,
)

type Variant = tuple[str, int, str]  # a record's contig, its start, and its REF and ALT
type Locator = tuple[str, int, str, int]  # with the record's number among its equals
type Site = tuple[Locator, int]  # with the number of one of its alleles

KEPT_BYTES = 128 * 2**20  # for all of a study's indexed files together
_COLUMN_BYTES = 600  # of the Python objects around a kept column
_LOCATOR = ["contig", "start", "ref_alt", "nth"]
_TYPES = {"contig": "str", "start": int, "id": "str", "ref": "str", "alt": "str", "filter": "str"}
_TYPES |= {"has_calls": bool, "virtual_offset": int}


@dataclass(frozen=True)
class VcfFile:
    """A VCF or BCF file, before the study's people are chosen."""

    path: Path
    header: Sequence[str]
    ids: Sequence[str]
    is_bcf: bool
    indexed: bool
    n_files: int  # in the study

    @classmethod
    def open(cls, path: Path, n_files: int = 1) -> Self:
        with open_bytes(path) as file:
            start = file.read(16)
        if not start.startswith((b"##fileformat=VCF", b"BCF")):
            raise InputError(
                f"{path.name} starts with {start!r}, not with ##fileformat=VCF. Give genotypes as VCF, BCF, .pgen or "
                ".bed."
            )
        try:
            with closing(open_vcf(path)) as vcf:
                header, ids = vcf.raw_header.splitlines(), vcf.samples
        except UnicodeDecodeError as error:
            raise InputError(f"{path.name} has a header that is not UTF-8. Convert it with `iconv`.") from error
        if not ids:
            raise InputError(f"{path.name} has no samples. Give a VCF with genotypes.")
        return cls(path, header, ids, start.startswith(b"BCF"), find_index(path) is not None, n_files)

    @property
    def name(self) -> str:
        return self.path.name

    def records(self, regions: pd.DataFrame | None = None) -> Iterator[Record]:
        """Yield all records, or with an index those in some regions."""
        return bcf_records(self.path, regions) if self.is_bcf else text_records(self.path, len(self.ids), regions)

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

    def stamp(self) -> Sequence[object]:
        return [file_stamp(self.file.path)]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        listing = self._list(fields, None)
        usable = listing.sites[listing.sites["reason"] == ""]
        if self.file.indexed:
            self._decode(_as_sites(usable.head(1)), {})  # kept calls and offsets would hide another file's index
        else:
            self._undecoded = [site for site in _as_sites(usable) if site not in self._kept]
        return listing

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._list(fields, regions) if self.file.indexed else self.listing(fields)

    def read(self, sites: pd.DataFrame) -> Genotypes:
        if self._undecoded:  # all in one pass, since each pass starts at the top of the file
            self._kept |= self._decode(self._undecoded, {})
            self._undecoded = []
        wanted = _as_sites(sites)
        known = zip(wanted, sites["virtual_offset"].tolist(), strict=True)
        offsets = {locator: offset for (locator, _), offset in known if offset != NO_OFFSET}
        decoded = self._decode((site for site in wanted if site not in self._kept), offsets)
        return minor_allele_genotypes([decoded.get(site) or self._kept[site] for site in wanted], len(self.people))

    @cached_property
    def _row_of_person(self) -> Ints:
        rows = np.full(len(self.file.ids), -1, dtype=np.int32)
        rows[self.people] = np.arange(len(self.people))
        return rows

    def _list(self, fields: Sequence[str], regions: pd.DataFrame | None) -> Listing:
        """List the alleles with their locators, and keep their calls while there is room."""
        info = InfoReader(self.name, self.file.header, fields)
        rows, seen = [], Counter[Variant]()
        for r in self.file.records(regions):
            if not self.file.is_bcf and (self.room > 0 or not self.file.indexed):
                self._keep(r, _locate(seen, r.contig, r.start, r.ref, r.alt))
            info.add(r.ref, r.alt, r.info)
            rows.append((r.row, r.contig, r.start, r.id, r.ref, r.alt, r.filter, r.has_calls, r.virtual_offset))
            check_size(self.name, len(rows), "variant records")
        records = pd.DataFrame(rows, columns=["line", *_TYPES]).astype(_TYPES)
        if rows and not records["has_calls"].any():
            raise no_hard_calls(self.name)
        # A region may catch a deletion but not the shorter record beside it, so a count by position would shift.
        records["ref_alt"] = records["ref"] + "," + records["alt"]
        records["nth"] = records.groupby(["contig", "start", "ref_alt"]).cumcount()
        sites = list_alleles(records)
        of_site = records.iloc[sites.pop("record")].reset_index(drop=True)
        sites = sites.join(of_site[[*_LOCATOR, "virtual_offset"]]).assign(listed=sites.index)
        sites["reason"] = sites["reason"].where(of_site["has_calls"], "no GT field")
        return Listing(sites, info.annotations(of_site["line"].to_numpy()), info.unread)

    def _keep(self, record: Record, locator: Locator) -> None:
        for allele in range(1, record.n_alts + 1):
            if record.calls is not None and (locator, allele) not in self._kept:
                column = allele_column(record.calls, allele, self._row_of_person)
                self._kept[locator, allele] = column
                self.room -= column.people.nbytes + column.dosage.nbytes + _COLUMN_BYTES

    def _decode(self, sites: Iterable[Site], offsets: Mapping[Locator, int]) -> dict[Site, AlleleCalls]:
        """Try the routes from the fastest to the most general, each on the records that are still wanted."""
        wanted: dict[Locator, list[int]] = defaultdict(list)
        for locator, allele in sites:
            wanted[locator].append(allele)
        can_scan = self.file.indexed and not self.file.is_bcf
        scans = (partial(self._scanned_at, offsets), self._scanned) if can_scan else ()
        columns = {}
        for route in (*scans, self._parsed):
            for locator, calls in route(set(wanted)) if wanted else ():
                for allele in wanted.pop(locator):
                    columns[locator, allele] = allele_column(calls, allele, self._row_of_person)
        if wanted:
            contig, start, *_ = next(iter(wanted))
            raise InputError(
                f"{self.name}: the record at {contig}:{start} cannot be read. It is malformed, or the index is out of "
                "date; check the file with `bcftools view` and index it again."
            )
        return columns

    def _scanned_at(self, offsets: Mapping[Locator, int], wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        # A file larger than KEPT_BYTES is read 1.6 times as fast as through the index, and twice if no call is kept.
        locators = sorted(wanted & offsets.keys(), key=offsets.__getitem__)
        lines = lines_at(self.file.path, (offsets[locator] for locator in locators))
        for locator, line in zip(locators, lines, strict=True):
            record = text_record(line, len(self.file.ids), self.file.path, f"at {locator[0]}:{locator[1]}")
            unmoved = locator[:3] == (record.contig, record.start, f"{record.ref},{record.alt}")
            if unmoved and record.calls is not None:
                yield locator, record.calls

    def _scanned(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        regions, seen = _regions(wanted), Counter[Variant]()
        for record in self.file.records(regions.assign(chrom=normalise_chrom(regions["chrom"]))):
            locator = _locate(seen, record.contig, record.start, record.ref, record.alt)
            if locator in wanted and record.calls is not None:
                yield locator, record.calls

    def _parsed(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        regions = [f"{contig}:{start}-{end}" for contig, start, end in _regions(wanted).to_numpy()]
        starts, seen = {locator[:2] for locator in wanted}, Counter[Variant]()
        for record in parsed_records(self.file.path, regions if self.file.indexed else None):
            # Other records may never have been listed, and so never checked.
            if (record.CHROM, record.POS) in starts:
                locator = _locate(seen, record.CHROM, record.POS, record.REF, ",".join(record.ALT))
                if locator in wanted:
                    yield locator, parsed_calls(record, self.file.path)


def no_hard_calls(name: str) -> InputError:
    return InputError(
        f"{name} has no GT field, and hiervar needs hard calls, not dosages. Make them with "
        "`plink2 --vcf FILE dosage=DS --make-pgen`."
    )


def _locate(seen: Counter[Variant], contig: str, start: int, ref: str, alt: str) -> Locator:
    """Return the locator of a pass's next record, and count it among those `seen`."""
    variant = (contig, start, f"{ref},{alt}")
    seen[variant] += 1
    return (*variant, seen[variant] - 1)


def _as_sites(sites: pd.DataFrame) -> list[Site]:
    locators = zip(*(sites[name].tolist() for name in _LOCATOR), strict=True)
    return list(zip(locators, sites["allele"].tolist(), strict=True))


def _regions(locators: Iterable[Locator]) -> pd.DataFrame:
    """Cover the records with ascending regions, so that a deletion reaching into one was met in its own already."""
    starts = pd.DataFrame([locator[:2] for locator in locators], columns=["chrom", "pos"])
    return merge(around(starts), INDEX_STEP)
