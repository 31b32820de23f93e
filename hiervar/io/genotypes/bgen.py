"""Dosages from BGEN, decoded by the package `bgen`.

The first allele is taken for REF, unless the frequencies or the annotations say otherwise. Like a .pvar, the variants'
descriptions are always read whole, and a .bgi is never used, so one that is out of date can mislead nobody.

Ids come from a .sample file that the user lists, or else from the file itself, or else from the .sample beside it.
"""

import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats, Ints, kernel
from hiervar.base.errors import InputError
from hiervar.core.calls import AlleleCalls, dosage_column, with_phase
from hiervar.core.limits import check_size
from hiervar.core.regions import overlaps
from hiervar.core.variant_keys import list_alleles, normalise_chrom
from hiervar.io.files import FilePath, file_stamp
from hiervar.io.genotypes.allele_order import is_reversed, reversal_note, reversed_sites, sampled_sites
from hiervar.io.genotypes.rules import CallRules
from hiervar.io.genotypes.source import SEX_UNKNOWN, Listing, sex_codes
from hiervar.io.table.read import read_table

SAMPLE = ".sample"
_ANONYMOUS = "(anonymous_sample_"  # how QCTOOL names people whose ids it was not given
_STEPS = 65_535  # of a probability; those stored in 1, 2, 4, 8 or 16 bits all lie on them
_ROUNDING = 1e-6  # of single precision
_PHASED = 0.5  # the least difference between the haplotypes' probabilities; plink2 writes none for an unphased call
_TYPES = {"contig": "str", "start": int, "id": "str", "ref": "str", "alt": "str", "offset": int}


def is_bgen(path: FilePath) -> bool:
    return str(path).lower().endswith(".bgen")


@dataclass(frozen=True)
class BgenFile:
    """A BGEN file and its people, before the study's are chosen."""

    path: Path
    ids: Sequence[str]
    sex: Ints
    sample_file: Path | None
    rules: CallRules
    indexed: bool = True
    has_dosages: bool = True

    @classmethod
    def open(cls, path: Path, sample_file: Path | None, rules: CallRules) -> Self:
        with _opened(path) as reader:
            n_people = reader.header.nsamples
            check_size(path.name, n_people, "people")
            check_size(path.name, reader.header.nvariants, "variant records")
            own = reader.samples if reader.header.has_sample_ids else []
        if not sample_file and own and not own[0].startswith(_ANONYMOUS):
            return cls(path, own, np.full(n_people, SEX_UNKNOWN), None, rules)
        if not (sample_file := sample_file or path.with_suffix(SAMPLE)).exists():
            raise InputError(
                f"{path.name} holds no ids, and there is no {sample_file.name} beside it. Give its .sample file as a "
                "further --genotypes (in Python, in the list of genotypes)."
            )
        ids, sex = _read_samples(sample_file)
        if len(ids) != n_people:
            raise InputError(
                f"{sample_file.name} lists {len(ids):,} people, but {path.name} has {n_people:,}. Give the .sample "
                "file that was made with it."
            )
        if ids != own and set(ids) == set(own):
            raise InputError(f"{sample_file.name} has the ids of {path.name} in another order. Leave it out.")
        return cls(path, ids, sex, sample_file, rules)

    @property
    def name(self) -> str:
        return self.path.name

    def source(self, people: Ints) -> "BgenSource":
        everyone = len(people) == len(self.ids)
        return BgenSource(
            self.path, self.sample_file, slice(None) if everyone else people, self.sex[people], self.rules
        )


@dataclass(frozen=True)
class BgenSource:
    """A BGEN file, of which `people` (ascending) are in the study."""

    path: Path
    sample_file: Path | None
    people: Ints | slice
    sex: Ints  # of `people`
    rules: CallRules

    @property
    def name(self) -> str:
        return self.path.name

    def stamp(self) -> Sequence[object]:
        return [file_stamp(path) for path in (self.path, self.sample_file) if path]

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.listing_in(None, fields)

    def listing_in(self, regions: pd.DataFrame | None, fields: Sequence[str] = ()) -> Listing:
        records, notes = self._records(), [self.rules.dosage_note("the rounded dosages")]
        n_people = len(self.sex)
        in_reverse = n_people and len(records) and is_reversed(self.columns(sampled_sites(records, _sites)), n_people)
        if regions is not None:
            end = records["start"] + records["ref"].str.len() - 1
            covered = pd.DataFrame({"chrom": normalise_chrom(records["contig"]), "start": records["start"], "end": end})
            records = records[overlaps(regions, covered)]
        if in_reverse:
            return Listing(reversed_sites(records, _sites), notes=[*notes, reversal_note(self.name)])
        return Listing(_sites(records), notes=notes)

    def columns(self, sites: pd.DataFrame) -> list[AlleleCalls]:
        with _opened(self.path) as reader:
            variant_at = _by_offset(reader)
            wanted = zip(sites["offset"].tolist(), sites["allele"].tolist(), strict=True)
            return [self._column(variant_at(offset), allele) for offset, allele in wanted]

    def _records(self) -> pd.DataFrame:
        rows, end = [], 0
        with _opened(self.path) as reader:
            for variant in reader:
                ref, *alts = variant.alleles
                name = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
                rows.append((variant.chrom, variant.pos, name, ref, ",".join(alts) or ".", variant.fileoffset))
                end = variant.next_variant_offset
        if end > self.path.stat().st_size:
            raise InputError(f"{self.name} is cut short inside its last variant. Copy or make it again.")
        records = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
        if records["contig"].isin(["", "NA"]).any():
            raise InputError(f"{self.name} has variants without a chromosome. Add it with `qctool -assume-chromosome`.")
        return records

    def _column(self, variant: Any, allele: int) -> AlleleCalls:
        ploidy, n_alleles = variant.ploidy[self.people], len(variant.alleles)
        if ploidy.max() > 2:
            where = f"{self.name}, {variant.chrom}:{variant.pos}"
            raise InputError(f"{where}: found a call with more than two alleles. Remove this variant.")
        probabilities = variant.probabilities[self.people] if variant.is_phased or n_alleles > 2 else None
        if probabilities is None or n_alleles == 2:
            dosage = variant.alt_dosage[self.people]
            dosage = dosage if allele else ploidy - dosage
        elif variant.is_phased:
            haplotypes = probabilities[:, allele::n_alleles]
            dosage = haplotypes[:, 0] + np.where(ploidy == 2, haplotypes[:, -1], 0)
        else:
            dosage = _expected_copies(probabilities, ploidy, allele, n_alleles)
        if has_haploid := ploidy.min() < 2:
            dosage = dosage * np.array([np.nan, 2, 1], dtype=np.float32)[ploidy]
        column = dosage_column(_on_steps(dosage), ploidy == 1 if has_haploid else None, rounded=self.rules.hard_calls)
        if probabilities is not None and variant.is_phased and probabilities.shape[1] == 2 * n_alleles:
            lead = probabilities[column.people, allele] - probabilities[column.people, n_alleles + allele]
            column = with_phase(column, column.people, lead > _PHASED, lead < -_PHASED)
        return column


def _sites(records: pd.DataFrame) -> pd.DataFrame:
    sites = list_alleles(records.assign(filter="."))
    of_site = records.iloc[sites.pop("record")]
    sites["offset"] = of_site["offset"].to_numpy()
    sites["reversible"] = ~of_site["alt"].str.contains(",", regex=False).to_numpy()
    return sites


@kernel
def _on_steps(dosage: Floats) -> Floats:
    """The package subtracts from 2 in single precision, which biases small dosages and can leave a 0 just above it."""
    exact = np.empty(len(dosage))
    for i in range(len(dosage)):
        nearest = np.rint(np.float64(dosage[i]) * _STEPS) * (1 / _STEPS)
        exact[i] = nearest if abs(nearest - dosage[i]) < _ROUNDING else dosage[i]
    return exact


def _expected_copies(probabilities: Floats, ploidy: Ints, allele: int, n_alleles: int) -> Floats:
    """Unphased genotypes come in the order AA, AB, BB, AC, BC, CC, and haploid ones in that of the alleles."""
    if probabilities.shape[1] == n_alleles:
        return probabilities[:, allele].copy()
    copies = (np.array(np.tril_indices(n_alleles)) == allele).sum(axis=0).astype(np.float32)
    return np.where(ploidy == 2, probabilities[:, : len(copies)] @ copies, probabilities[:, allele])


def _read_samples(path: Path) -> tuple[list[str], Ints]:
    """Return the ids and sexes. The row below the header gives the columns' types, with 0 for ids."""
    table = read_table(path, "samples", ["ID_1", "ID_2", "ID"])
    family = table.find(["ID_1", "ID"]) or table.columns[0]
    person, column = table.find(["ID_2"]) or family, table.find(["sex"])
    people = slice(int(table.cells(family).iloc[0] == table.cells(person).iloc[0] == "0"), None)
    ids = table.labels(person).iloc[people]
    if ids.isna().any():
        table.refuse(person, table.labels(person).isna(), "Give everyone an id.")
    if person != family and ids.duplicated().any():
        ids = table.labels(family).iloc[people] + "_" + ids  # as PLINK writes them in a VCF
    return ids.tolist(), sex_codes(table.cells(column).iloc[people]) if column else np.full(len(ids), SEX_UNKNOWN)


def _by_offset(reader: Any) -> Callable[[int], Any]:
    """Return what opens the variant at a byte offset, by the recipe that unpickles one.

    The reader's own indexing would trust a .bgi, or else go through the whole file again for each chunk.
    """
    with warnings.catch_warnings(action="ignore"):  # that the file must stay open
        variant, (stream, _, *layout) = next(reader).__reduce__()
    return lambda offset: variant(stream, offset, *layout)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from bgen import BgenReader

    try:
        with BgenReader(path, delay_parsing=True) as reader:
            yield reader
    except InputError:
        raise
    except sqlite3.Error as error:  # the package opens any index, though it is not needed
        raise InputError(f"{path.name}.bgi is damaged ({error}). Delete it, or make it again.") from error
    except (ValueError, IndexError, RuntimeError, OSError, MemoryError) as error:
        raise InputError(f"{path.name} is cut short, damaged or not BGEN ({error}). Copy or make it again.") from error
