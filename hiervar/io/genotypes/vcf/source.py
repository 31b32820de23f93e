"""Genotypes from VCF and BCF. Calls met while listing the sites are kept, and the rest are read by region."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from hiervar.io.genotypes.vcf.lines import NO_PLACE
from hiervar.io.genotypes.vcf.records import (
    Record,
    bcf_records,
    open_vcf,
    parsed_calls,
    parsed_records,
    records_at,
    text_records,
)

type Locator = tuple[str, int, str, int]  # a record's contig, start, REF and ALT, and number among its equals
type Site = tuple[Locator, int]  # with the number of one of its alleles

KEPT_BYTES = 128 * 2**20  # for all of a study's indexed files together
_COLUMN_BYTES = 600  # of the Python objects around a kept column
_LOCATORS = ["contig", "start", "spelling", "nth", "allele"]


@dataclass(frozen=True)
class Header:
    lines: tuple[str, ...]
    ids: tuple[str, ...]
    is_bcf: bool


def read_header(path: Path) -> Header:
    with open_bytes(path) as file:
        start = file.read(16)
    if not start.startswith((b"##fileformat=VCF", b"BCF")):
        raise InputError(
            f"{path.name} starts with {start!r}, not with ##fileformat=VCF. Give genotypes as VCF, BCF, .pgen or .bed."
        )
    vcf = open_vcf(path)
    try:
        header = Header(tuple(vcf.raw_header.splitlines()), tuple(vcf.samples), start.startswith(b"BCF"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} has a header that is not UTF-8. Convert it with `iconv`.") from error
    finally:
        vcf.close()
    if not header.ids:
        raise InputError(f"{path.name} has no samples. Give a VCF with genotypes.")
    return header


def read_records(path: Path, header: Header, regions: pd.DataFrame | None = None) -> Iterator[Record]:
    """Yield all records, or with an index those in some regions."""
    return bcf_records(path, regions) if header.is_bcf else text_records(path, len(header.ids), regions)


def no_hard_calls(path: Path) -> InputError:
    return InputError(
        f"{path.name} has no GT field, and hiervar needs hard calls, not dosages. Make them with "
        "`plink2 --vcf FILE dosage=DS --make-pgen`."
    )


def list_sites(path: Path, header: Header, fields: Sequence[str], found: Iterable[Record]) -> Listing:
    """List alleles. `contig`, `start`, `spelling` (REF and ALT) and `nth` among its equals locate each one's record.

    `place` is where its line starts, if that is known.
    """
    info = InfoReader(path.name, header.lines, fields)
    rows = []
    for r in found:
        info.add(r.ref, r.alt, r.info)
        rows.append((r.row, r.contig, r.start, r.id, r.ref, r.alt, r.filter, r.has_calls, r.place))
        check_size(path.name, len(rows), "variant records")
    types = {"contig": "str", "start": int, "id": "str", "ref": "str", "alt": "str", "filter": "str", "has_calls": bool}
    records = pd.DataFrame(rows, columns=["line", *types, "place"]).astype(types | {"place": int})
    if rows and not records["has_calls"].any():
        raise no_hard_calls(path)
    # A region may catch a deletion but not the shorter record beside it, so a count by position would shift.
    records["spelling"] = records["ref"] + "," + records["alt"]
    records["nth"] = records.groupby(["contig", "start", "spelling"]).cumcount()
    sites = list_alleles(records)
    of_site = records.iloc[sites["record"]].reset_index(drop=True)
    locators = of_site[["contig", "start", "spelling", "nth", "place"]]
    sites = sites.drop(columns="record").join(locators).assign(listed=sites.index)
    sites["reason"] = sites["reason"].where(of_site["has_calls"], "no GT field")
    return Listing(sites, info.annotations(of_site["line"].to_numpy()), info.unread)


@dataclass(frozen=True)
class VcfFile:
    """A VCF or BCF file, before the study's people are chosen."""

    path: Path
    header: Header
    indexed: bool
    n_files: int  # in the study

    @classmethod
    def open(cls, path: Path, n_files: int = 1) -> Self:
        return cls(path, read_header(path), find_index(path) is not None, n_files)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def ids(self) -> Sequence[str]:
        return self.header.ids

    def source(self, people: Ints) -> "VcfSource":
        return VcfSource(self.path, self.header, people, self.indexed, KEPT_BYTES // self.n_files)


@dataclass
class VcfSource:
    """A VCF or BCF file, of which `people` (ascending) are in the study.

    Keeping calls saves decompressing the file twice. An indexed file keeps `room` more bytes of them at most, and one
    without an index keeps them all.
    """

    path: Path
    header: Header
    people: Ints
    indexed: bool
    room: int
    _kept: dict[Site, AlleleCalls] = field(default_factory=dict)
    _undecoded: list[Site] = field(default_factory=list)  # the usable sites not kept, in a file without an index

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads its own regions, which costs less than sending it everyone else's."""
        return vars(self) | {"_kept": {}} if self.indexed else vars(self)

    @property
    def name(self) -> str:
        return self.path.name

    def stamp(self) -> Sequence[object]:
        return [file_stamp(self.path)]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        listing = self._list(fields, None)
        usable = listing.sites[listing.sites["reason"] == ""]
        if self.indexed:
            self._decode(_as_sites(usable.head(1)), {})  # kept calls and places would hide another file's index
        else:
            self._undecoded = [site for site in _as_sites(usable) if site not in self._kept]
        return listing

    def listing_in(self, regions: pd.DataFrame, fields: Sequence[str] = ()) -> Listing:
        return self._list(fields, regions) if self.indexed else self.listing(fields)

    def read(self, sites: pd.DataFrame) -> Genotypes:
        if self._undecoded:  # all in one pass, since each pass starts at the top of the file
            self._kept |= self._decode(self._undecoded, {})
            self._undecoded = []
        wanted = _as_sites(sites)
        known = zip(wanted, sites["place"].tolist(), strict=True)
        places = {locator: place for (locator, _), place in known if place != NO_PLACE}
        decoded = self._decode((site for site in wanted if site not in self._kept), places)
        return minor_allele_genotypes([decoded.get(site) or self._kept[site] for site in wanted], len(self.people))

    @cached_property
    def _row_of_person(self) -> Ints:
        rows = np.full(len(self.header.ids), -1, dtype=np.int32)
        rows[self.people] = np.arange(len(self.people))
        return rows

    def _list(self, fields: Sequence[str], regions: pd.DataFrame | None) -> Listing:
        return list_sites(self.path, self.header, fields, self._keeping(read_records(self.path, self.header, regions)))

    def _keeping(self, records: Iterable[Record]) -> Iterator[Record]:
        """Pass the records on, and keep their calls while there is room."""
        locate = _Locate()
        for record in records:
            if not self.header.is_bcf and (self.room > 0 or not self.indexed):
                locator = locate(record.contig, record.start, record.ref, record.alt)
                for allele in range(1, record.n_alts + 1):
                    if record.calls is not None and (locator, allele) not in self._kept:
                        column = self._kept[locator, allele] = allele_column(record.calls, allele, self._row_of_person)
                        self.room -= column.people.nbytes + column.dosage.nbytes + _COLUMN_BYTES
            yield record

    def _decode(self, sites: Iterable[Site], places: Mapping[Locator, int]) -> dict[Site, AlleleCalls]:
        """Try the routes from the fastest to the most general, each on the records that are still wanted."""
        wanted: dict[Locator, list[int]] = defaultdict(list)
        for locator, allele in sites:
            wanted[locator].append(allele)
        scans = (partial(self._scanned_at, places), self._scanned) if self.indexed and not self.header.is_bcf else ()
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

    def _scanned_at(self, places: Mapping[Locator, int], wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        locators = sorted(wanted & places.keys(), key=places.__getitem__)
        rows = {places[locator]: f"at {locator[0]}:{locator[1]}" for locator in locators}
        for locator, record in zip(locators, records_at(self.path, len(self.header.ids), rows), strict=True):
            unmoved = locator[:3] == (record.contig, record.start, f"{record.ref},{record.alt}")
            if unmoved and record.calls is not None:
                yield locator, record.calls

    def _scanned(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        regions, locate = _regions(wanted), _Locate()
        for record in read_records(self.path, self.header, regions.assign(chrom=normalise_chrom(regions["chrom"]))):
            locator = locate(record.contig, record.start, record.ref, record.alt)
            if locator in wanted and record.calls is not None:
                yield locator, record.calls

    def _parsed(self, wanted: set[Locator]) -> Iterator[tuple[Locator, Calls]]:
        regions = (
            [f"{contig}:{start}-{end}" for contig, start, end in _regions(wanted).values] if self.indexed else None
        )
        starts, locate = {locator[:2] for locator in wanted}, _Locate()
        for record in parsed_records(self.path, regions):
            # Other records may never have been listed, and so never checked.
            if (record.CHROM, record.POS) in starts:
                locator = locate(record.CHROM, record.POS, record.REF, ",".join(record.ALT))
                if locator in wanted:
                    yield locator, parsed_calls(record, self.path)


class _Locate:
    """Gives the records of one pass their locators."""

    def __init__(self) -> None:
        self._seen = Counter[tuple[str, int, str]]()

    def __call__(self, contig: str, start: int, ref: str, alt: str) -> Locator:
        key = (contig, start, f"{ref},{alt}")
        self._seen[key] += 1
        return (*key, self._seen[key] - 1)


def _as_sites(sites: pd.DataFrame) -> list[Site]:
    *locator, allele = (sites[name].tolist() for name in _LOCATORS)
    return list(zip(zip(*locator, strict=True), allele, strict=True))


def _regions(locators: Iterable[Locator]) -> pd.DataFrame:
    """Cover the records with ascending regions, so that a deletion reaching into one was met in its own already."""
    starts = pd.DataFrame([locator[:2] for locator in locators], columns=["chrom", "pos"])
    return merge(around(starts), INDEX_STEP)
