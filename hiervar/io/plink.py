"""Genotypes from PLINK's .pgen and .bed files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.errors import InputError
from hiervar.genotypes import Genotypes
from hiervar.inputs.calls import Column, minor_allele_genotypes, sparse_column
from hiervar.inputs.protocols import Listing
from hiervar.inputs.table import Table
from hiervar.io.files import FilePath, existing_file
from hiervar.io.info import InfoReader
from hiervar.io.records import list_alleles
from hiervar.io.tables import read_table

_FILESETS = ((".pgen", ".pvar", ".psam"), (".bed", ".bim", ".fam"))


@dataclass(frozen=True)
class Fileset:
    calls: Path
    variants: Path
    samples: Path


def find_fileset(source: FilePath) -> Fileset | None:
    """Return the three files, given any of them or their shared prefix; None if this is not PLINK data."""
    path = Path(source).expanduser()
    for suffixes in _FILESETS:
        if path.suffix in suffixes:
            return Fileset(*(existing_file(path.with_suffix(suffix)) for suffix in suffixes))
        if not path.is_file() and Path(f"{path}{suffixes[0]}").exists():
            return find_fileset(f"{path}{suffixes[0]}")
    return None


def read_ids(files: Fileset) -> list[str]:
    table = read_table(files.samples, "samples", ["IID"], header_optional=True)
    return table.labels(table.find(["IID"]) or table.columns[:2][-1]).tolist()


def _read_variants(path: Path) -> Table:
    table = read_table(path, "variants", ["CHROM", "POS"], header_optional=True)
    if table.find(["POS"]):
        return table
    if len(table.columns) not in (5, 6):
        raise InputError(f"{table.name} has {len(table.columns)} columns. A .bim file has six.")
    names = ["CHROM", "ID", *["CM"] * (len(table.columns) - 5), "POS", "ALT", "REF"]
    return replace(table, frame=table.frame.set_axis(names, axis=1))


@dataclass
class PlinkSource:
    """A PLINK fileset of `n_listed` people, of which `people` (ascending) are in the study."""

    files: Fileset
    n_listed: int
    people: Ints
    _n_records: int | None = None
    _allele_offsets: Ints | None = None  # pgenlib needs these if any record has several ALT alleles

    @property
    def name(self) -> str:
        return self.files.calls.name

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        table = _read_variants(self.files.variants)
        names = {"contig": "CHROM", "id": "ID", "ref": "REF", "alt": "ALT"}
        records = pd.DataFrame({key: table.cells(table.require(name, "the variants")) for key, name in names.items()})
        records["start"] = table.numbers(table.require("POS", "the variants"), whole=True)
        table.refuse("POS", records["start"].isna(), "Give every variant a position.")
        records["filter"] = table.cells("FILTER") if "FILTER" in table.columns else "."
        sites = list_alleles(records)
        n_alts = np.bincount(sites["record"])
        # PLINK 1 stores the minor allele first, and a .pgen may have been made from such a file.
        sites["reversible"] = n_alts[sites["record"]] == 1
        self._n_records = len(records)
        self._allele_offsets = np.cumsum(np.r_[0, n_alts + 1]).astype(np.uintp) if n_alts.max() > 1 else None
        with self._open():  # fails if the three files disagree on the numbers of people or variants
            pass
        info = InfoReader(table.name, table.preamble, fields)
        if "INFO" in table.columns:
            for ref, alt, text in zip(records["ref"], records["alt"], table.cells("INFO"), strict=True):
                info.add(ref, alt, text)
        return info.listing(sites, records.index.to_numpy()[sites["record"]])

    def read(self, sites: pd.DataFrame) -> Genotypes:
        dense = np.empty(len(self.people), dtype=np.int8)
        columns = []
        with self._open() as reader:
            for record, allele in zip(sites["record"].tolist(), sites["allele"].tolist(), strict=True):
                if reader.has_sparse(record, allele):
                    columns.append(Column(*reader.read_sparse8(record, allele)))
                else:
                    reader.read(record, dense, allele)
                    columns.append(sparse_column(dense))
        return minor_allele_genotypes(columns, len(self.people))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pgenlib import PgenReader

        subset = self.people.astype(np.uint32) if len(self.people) < self.n_listed else None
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
