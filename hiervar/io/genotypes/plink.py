"""Genotypes from PLINK's .pgen and .bed files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.base.errors import InputError
from hiervar.core.calls import NO_CALL, AlleleCalls, dosage_column, sparse_column, with_haploid, with_phase
from hiervar.core.limits import check_size
from hiervar.core.regions import overlaps
from hiervar.core.variant_keys import list_alleles, normalise_chrom
from hiervar.io.annotations.vcf_info import InfoReader
from hiervar.io.files import FilePath, existing_file, file_stamp
from hiervar.io.genotypes.allele_order import is_reversed, reversal_note, reversed_sites, sampled_sites
from hiervar.io.genotypes.pgen_header import DOSAGES, PHASE, record_tracks
from hiervar.io.genotypes.rules import FT_ONLY, CallRules
from hiervar.io.genotypes.source import MALE, SEX_UNKNOWN, Listing, sex_codes
from hiervar.io.table.cells import Table
from hiervar.io.table.read import read_table

# The suffixes that each of a fileset's three files may have, the usual one first.
_FILESETS = (((".bed",), (".bim",), (".fam",)), ((".pgen",), (".pvar", ".pvar.zst", ".bim"), (".psam", ".fam")))
_LOCATORS = ["record", "allele", "chrom", "sex_linked", "tracks"]
_PSEUDOAUTOSOMAL = ["25", "XY", "PAR1", "PAR2"]
CONVERTED = "##source=hiervar convert"  # in the header of a .pvar whose REF alleles are a VCF's
DIPLOID = "DIPLOID"  # the INFO flag, in such a .pvar, of a record on X, Y or MT without haploid calls


@dataclass(frozen=True)
class Fileset:
    calls: Path
    variants: Path
    samples: Path


def find_fileset(source: FilePath) -> Fileset | None:
    """Return the three files, given any of them or their shared prefix; None if this is not PLINK data."""
    path = str(Path(source).expanduser())
    for calls in (".pgen", ".bed"):
        if not Path(path).is_file() and Path(path + calls).exists():
            return find_fileset(path + calls)
    candidates = []
    for kinds in _FILESETS:
        if given := next((suffix for kind in kinds for suffix in kind if path.endswith(suffix)), None):
            prefix = path.removesuffix(given)
            candidates.append([path if given in kind else _first_present(prefix, kind) for kind in kinds])
    if not candidates:
        return None
    return Fileset(*map(existing_file, max(candidates, key=lambda names: Path(names[0]).exists())))


def _first_present(prefix: str, suffixes: Sequence[str]) -> str:
    return max((prefix + suffix for suffix in suffixes), key=lambda name: Path(name).exists())


@dataclass(frozen=True)
class PlinkFile:
    """A PLINK fileset and its people, before the study's are chosen."""

    files: Fileset
    ids: Sequence[str]
    sex: Ints
    rules: CallRules
    indexed: bool = True

    @classmethod
    def open(cls, files: Fileset, rules: CallRules = FT_ONLY) -> Self:
        table = read_table(files.samples, "samples", ["IID"], header_optional=True)
        named = table.find(["IID"])
        ids = table.labels(named or table.columns[:2][-1])
        if (family := table.find(["FID" if named else "1"])) and ids.duplicated().any():
            ids = table.labels(family) + "_" + ids  # as PLINK writes them in a VCF
        column = table.find(["SEX" if named else "5"])
        sex = sex_codes(table.cells(column)) if column else np.full(len(ids), SEX_UNKNOWN)
        check_size(files.samples.name, len(ids), "people")
        if files.calls.suffix == ".bed":  # four people to a byte, after a three-byte signature
            check_size(files.calls.name, (files.calls.stat().st_size - 3) // -(-len(ids) // 4), "variant records")
        return cls(files, ids.tolist(), sex, rules)

    @property
    def name(self) -> str:
        return self.files.calls.name

    @property
    def has_dosages(self) -> bool:
        return bool(np.any(record_tracks(self.files.calls) & DOSAGES))

    def source(self, people: Ints) -> "PlinkSource":
        return PlinkSource(self.files, len(self.ids), people, self.sex[people], self.rules)


@dataclass
class PlinkSource:
    """A PLINK fileset of `n_listed` people, of which `people` (ascending) are in the study."""

    files: Fileset
    n_listed: int
    people: Ints
    sex: Ints  # of `people`
    rules: CallRules
    _n_records: int | None = None
    _allele_offsets: Ints | None = None  # pgenlib needs these if any record has several ALT alleles

    @property
    def name(self) -> str:
        return self.files.calls.name

    def stamp(self) -> Sequence[object]:
        return [file_stamp(path) for path in (self.files.calls, self.files.samples)]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.listing_in(None, fields)

    def listing_in(self, regions: pd.DataFrame | None, fields: Sequence[str] = ()) -> Listing:
        table = _read_variants(self.files.variants)
        check_size(table.name, len(table.frame), "variant records")
        names = {"contig": "CHROM", "id": "ID", "ref": "REF", "alt": "ALT"}
        records = pd.DataFrame({key: table.cells(table.require(name, "the variants")) for key, name in names.items()})
        records["start"] = table.numbers(table.require("POS", "the variants"), whole=True)
        table.refuse("POS", records["start"].isna(), "Give every variant a position.")
        records["filter"] = table.cells("FILTER") if "FILTER" in table.columns else "."
        n_alts = records["alt"].str.count(",").to_numpy() + 1
        self._n_records = len(records)
        self._allele_offsets = np.cumsum(np.r_[0, n_alts + 1]).astype(np.uintp) if n_alts.max() > 1 else None
        with self._open():  # fails if the three files disagree on the numbers of people or variants
            pass

        numbers = np.arange(len(records))
        if regions is not None:
            start = records["start"].astype(int)
            end = start + records["ref"].str.len() - 1
            covered = pd.DataFrame({"chrom": normalise_chrom(records["contig"]), "start": start, "end": end})
            numbers = numbers[overlaps(regions, covered)]
        tracks = np.broadcast_to(record_tracks(self.files.calls), len(records)).astype(np.uint8)
        records = records.assign(number=np.arange(len(records)), tracks=tracks & (PHASE | DOSAGES))
        sites_of, n_people = partial(_sites, table), len(self.people)
        # INFO came from a VCF, and speaks of the alleles as they are written.
        may_be_reversed = n_people and "INFO" not in table.columns
        in_reverse = may_be_reversed and is_reversed(self.columns(sampled_sites(records, sites_of)), n_people)
        sites = reversed_sites(records.iloc[numbers], sites_of) if in_reverse else sites_of(records.iloc[numbers])
        info = InfoReader(table.name, table.preamble, fields)
        if "INFO" in table.columns:
            listed = records.assign(info=table.cells("INFO")).iloc[numbers]
            for ref, alt, text in listed[["ref", "alt", "info"]].itertuples(index=False):
                info.add(ref, alt, text)
        notes = [*info.notes(), *[reversal_note(self.name)] * bool(in_reverse)]
        if (tracks & DOSAGES).any():
            notes.append(self.rules.dosage_note("those stored, which are missing wherever a dosage is uncertain"))
        return Listing(sites, info.annotations(records.index.to_numpy()[sites["record"]]), info.unread, notes=notes)

    def columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        dense = np.empty(len(self.people), dtype=np.int8)
        dosages = np.empty(len(self.people), dtype=np.float32)
        columns = []
        locators = zip(*(sites[name].tolist() for name in _LOCATORS), strict=True)  # itertuples is slow for text
        with self._open() as reader:
            for record, allele, chrom, sex_linked, tracks in locators:
                if tracks & DOSAGES and not self.rules.hard_calls:
                    reader.read_dosages(record, dosages, allele)
                    column = dosage_column(dosages)
                elif reader.has_sparse(record, allele):
                    column = AlleleCalls(*reader.read_sparse8(record, allele))
                else:
                    reader.read(record, dense, allele)
                    column = sparse_column(dense)
                if sex_linked:
                    column = self._with_ploidy(reader, record, chrom, column, imputed=bool(tracks & DOSAGES))
                columns.append(self._phased(reader, record, allele, column) if tracks & PHASE else column)
        return columns

    def _phased(self, reader: Any, record: int, allele: int, column: AlleleCalls) -> AlleleCalls:
        alleles, known = np.empty((len(self.people), 2), dtype=np.int32), np.empty(len(self.people), dtype=bool)
        reader.read_alleles_and_phasepresent(record, alleles.ravel(), known)
        people = column.people[known[column.people]]
        return with_phase(column, people, *(alleles[people] == allele).T)

    def _with_ploidy(self, reader: Any, record: int, chrom: str, column: AlleleCalls, *, imputed: bool) -> AlleleCalls:
        """Mark the calls that `plink2 --export vcf` writes with one allele. PLINK stores them as homozygous."""
        haploid = self.sex == MALE if chrom == "X" else np.ones(len(self.people), dtype=bool)
        if imputed:  # an even chance of the allele is no heterozygote, though PLINK stores it as one
            if self.rules.hard_calls:
                undecided = haploid[column.people] & (column.dosage == 1)
                column = column._replace(dosage=np.where(undecided, NO_CALL, column.dosage))
            return with_haploid(column, haploid)
        haploid[column.people[column.dosage == 1]] = False
        if self._allele_offsets is not None and np.ptp(self._allele_offsets[record : record + 2]) > 2:
            alleles = np.empty(2 * len(self.people), dtype=np.int32)
            reader.read_alleles(record, alleles)
            haploid &= alleles[::2] == alleles[1::2]
        return with_haploid(column, haploid)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pgenlib import PgenReader

        subset = self.people.astype(np.uint32) if 0 < len(self.people) < self.n_listed else None
        try:
            path = bytes(self.files.calls)
            with PgenReader(path, self.n_listed, self._n_records, subset, self._allele_offsets) as reader:
                yield reader
        except RuntimeError as error:
            detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise InputError(
                f"{self.name} is damaged, or does not belong with {self.files.variants.name} and "
                f"{self.files.samples.name} ({' '.join(detail.split())}). Copy or make all three again."
            ) from error


def _sites(table: Table, records: pd.DataFrame) -> pd.DataFrame:
    """List the alleles of some of the table's records, with their locators."""
    sites = list_alleles(records)
    of_site = records.iloc[sites["record"]].reset_index(drop=True)
    sites["record"], sites["tracks"] = of_site["number"], of_site["tracks"]
    # PLINK 1 stores the minor allele first, and a .pgen may have been made from such a file.
    converted = CONVERTED in table.preamble
    sites["reversible"] = ~of_site["alt"].str.contains(",", regex=False).to_numpy() & (not converted)
    sites["sex_linked"] = is_sex_linked(of_site["contig"], sites["chrom"])
    if converted and "INFO" in table.columns:
        info = table.cells("INFO").iloc[sites["record"]]
        sites["sex_linked"] &= ~info.str.contains(f"(?:^|;){DIPLOID}$").to_numpy()
    return sites


def is_sex_linked(contig: pd.Series, chrom: pd.Series) -> Bools:
    """Mark the places where PLINK has haploid calls, given the file's names for them and the key's."""
    pseudoautosomal = contig.str.upper().str.removeprefix("CHR").isin(_PSEUDOAUTOSOMAL)
    return chrom.isin(["X", "Y", "MT"]).to_numpy() & ~pseudoautosomal.to_numpy()


def _read_variants(path: Path) -> Table:
    table = read_table(path, "variants", ["CHROM", "POS"], header_optional=True)
    if table.find(["POS"]):
        return table
    if len(table.columns) not in (5, 6):
        raise InputError(f"{table.name} has {len(table.columns)} columns. A .bim file has six.")
    names = ["CHROM", "ID", *["CM"] * (len(table.columns) - 5), "POS", "ALT", "REF"]
    return replace(table, frame=table.frame.set_axis(names, axis=1))
