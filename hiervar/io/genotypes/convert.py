"""Write a VCF or BCF as PLINK 2 files, one record at a time.

It takes two passes. The .pvar keeps the contig names, ids, alleles, QUAL, FILTER and INFO, and its REF and ALT are
never exchanged when it is read. Failed calls become missing, as do all in a record without GT, LGT or DS. A malformed
call is refused even in a filtered record. With the flag DIPLOID, which plink2 ignores, hiervar counts two alleles for
everyone.

pgenlib writes a record with dosages or with phase, not both, and PGEN has no phase sets. Phase that cannot be kept is
dropped with a warning, since calls of two sets would otherwise seem to be in cis or in trans.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pgenlib import PgenWriter

from hiervar.base.arrays import Bools, Ints
from hiervar.base.errors import InputError
from hiervar.base.staging import staged, writable_file
from hiervar.core.calls import ABSENT, ALLELES, CALL_WIDTH, NO_CALL, PHASE_SET, UNKNOWN, UNNAMED_SET, Calls
from hiervar.core.variant_keys import normalise_chrom
from hiervar.io.files import FilePath, existing_file
from hiervar.io.genotypes.bgen import is_bgen
from hiervar.io.genotypes.plink import CONVERTED, DIPLOID, find_fileset, is_sex_linked
from hiervar.io.genotypes.rules import FT_ONLY, CallRules, count_failed, none_failed
from hiervar.io.genotypes.vcf.dosages import Reading, uses_dosages
from hiervar.io.genotypes.vcf.records import Record, parsed_reading, parsed_records
from hiervar.io.genotypes.vcf.source import VcfFile, no_genotypes

_SUFFIXES = (".psam", ".pvar", ".pgen")  # in the order in which they are moved into place
_MOST_ALTS = 254
_NO_GT = "NoGT"
_PVAR_HEADER = [
    CONVERTED,
    f'##FILTER=<ID={_NO_GT},Description="The record had no GT or DS field">',
    f'##INFO=<ID={DIPLOID},Number=0,Type=Flag,Description="No call was haploid">',
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
]


@dataclass(frozen=True)
class Converted:
    pgen: Path
    n_people: int
    n_records: int
    warnings: list[str]
    notes: list[str]


def convert_to_pgen(
    genotypes: FilePath, prefix: FilePath, *, overwrite: bool = False, rules: CallRules = FT_ONLY
) -> Converted:
    """Write PREFIX.pgen, .pvar and .psam. They appear only once all three are complete."""
    if find_fileset(genotypes) or is_bgen(genotypes):
        kind = "BGEN" if is_bgen(genotypes) else "PLINK"
        raise InputError(f"{genotypes} is {kind} data already, which hiervar reads as it is. Give a VCF or BCF.")
    path = existing_file(genotypes)
    stem = str(prefix).removesuffix(".pgen")
    outputs = {suffix: writable_file(stem + suffix, overwrite=overwrite) for suffix in _SUFFIXES}
    vcf, pgen = VcfFile.open(path, rules=rules), outputs[".pgen"]
    contents = _measure(vcf)
    # The old calls go first, so that a kill never leaves them beside new variants.
    with staged(pgen.parent, [output.name for output in outputs.values()], replacing=[pgen]) as scratch:
        drafts = {suffix: scratch / output.name for suffix, output in outputs.items()}
        try:
            warnings, notes = _write(vcf, drafts, contents)
        except RuntimeError as error:  # pgenlib raises nothing more specific
            raise InputError(f"Cannot write {pgen} ({error}). Check that the disk has room.") from error
    return Converted(pgen, len(vcf.ids), contents.n_records, warnings, notes)


class _Contents(NamedTuple):
    """What pgenlib needs before it writes."""

    n_records: int
    most_alts: int
    has_dosages: bool


def _measure(vcf: VcfFile) -> _Contents:
    n_records, most_alts, has_genotypes, has_dosages = 0, 1, False, False
    for record in replace(vcf, rules=FT_ONLY).records():
        if record.n_alts > _MOST_ALTS:
            raise InputError(
                f"{vcf.name}, row {record.row}: found {record.n_alts} ALT alleles, and PGEN holds {_MOST_ALTS}. "
                "Split the record with `bcftools norm -m-`."
            )
        if uses_dosages(record.keys, vcf.rules):
            has_dosages = not vcf.rules.hard_calls
            if record.n_alts > 1:
                raise InputError(
                    f"{vcf.name}, row {record.row}: found dosages of {record.n_alts} ALT alleles, and PGEN holds those "
                    "of one. Split the record with `bcftools norm -m-`."
                )
        n_records += 1
        most_alts = max(most_alts, record.n_alts)
        has_genotypes |= record.has_genotypes
    if not n_records:
        raise InputError(f"{vcf.name} has no records. Give a VCF with variants.")
    if not has_genotypes:
        raise no_genotypes(vcf.name)
    return _Contents(n_records, most_alts, has_dosages)


def _write(vcf: VcfFile, drafts: dict[str, Path], contents: _Contents) -> tuple[list[str], list[str]]:
    """Return the warnings, and the notes on failed calls."""
    n_people = len(vcf.ids)
    everyone, ploidy = np.arange(n_people, dtype=np.int32), _Ploidy(n_people)
    failed, unphased = none_failed(), 0
    # Not a context manager: closing an unfinished writer raises an error that would hide the first one.
    writer = PgenWriter(
        bytes(drafts[".pgen"]),
        n_people,
        contents.n_records,
        False,
        contents.most_alts + 1,
        hardcall_phase_present=True,
        dosage_present=contents.has_dosages,
    )
    with drafts[".pvar"].open("w", encoding="utf-8") as pvar:
        declared = [line for line in vcf.header if line.startswith(("##contig=", "##FILTER=", "##INFO="))]
        pvar.writelines(line + "\n" for line in [*declared, *_PVAR_HEADER])
        for record, reading in _readings(vcf):
            failed += count_failed(reading.calls)
            diploid = ploidy.add(record.contig, reading.calls)
            pvar.write(_pvar_line(record, diploid))
            unphased += _append(writer, reading, record.n_alts, everyone)
    writer.close()
    people = (f"{name}\t{1 if male else 'NA'}\n" for name, male in zip(vcf.ids, ploidy.male, strict=True))
    drafts[".psam"].write_text("#IID\tSEX\n" + "".join(people), encoding="utf-8")
    lost = f"PGEN cannot keep phase sets, or phase beside dosages, so {unphased:,} heterozygous calls lose their phase."
    notes = ["Dosages were kept (--hard-calls writes calls)."] * contents.has_dosages
    return ploidy.warnings() + [lost] * bool(unphased), notes + vcf.rules.notes(failed)


def _append(writer: PgenWriter, reading: Reading, n_alts: int, everyone: Ints) -> int:
    """Write one record, and count the calls that lose their phase."""
    calls, n_people = reading.calls, len(everyone)
    kept = calls[(calls[:, PHASE_SET] == UNNAMED_SET) & (reading.dosages is None), 0]
    if len(kept):
        phased = np.zeros(n_people, dtype=bool)
        phased[kept] = True
        writer.append_partially_phased(_allele_pairs(calls, n_people).ravel(), phased, n_alts + 1)
    elif n_alts > 1:
        writer.append_alleles(_allele_pairs(calls, n_people).ravel(), False, n_alts + 1)
    else:
        dosage = reading.column(1, everyone, everyone).dense(n_people)
        (writer.append_dosages if dosage.dtype.kind == "f" else writer.append_biallelic)(dosage)
    return int(np.count_nonzero(calls[:, PHASE_SET])) - len(kept)


def _readings(vcf: VcfFile) -> Iterator[tuple[Record, Reading]]:
    """Give every record its calls. cyvcf2 follows behind, as far as the last record that needs it."""
    nobody_called = np.zeros((len(vcf.ids), CALL_WIDTH), dtype=np.int32)
    nobody_called[:, 0], nobody_called[:, ALLELES] = np.arange(len(vcf.ids)), UNKNOWN
    with closing(parsed_records(vcf.path)) as parsed:
        numbered = enumerate(parsed)
        for number, record in enumerate(vcf.records()):
            reading = record.reading(vcf.rules) if record.has_genotypes else Reading(nobody_called)
            if reading is None:
                same = next((found for k, found in numbered if k == number), None)
                if same is None or (record.contig, record.start) != (same.CHROM, same.POS):
                    raise InputError(f"{vcf.name}, row {record.row} cannot be read. Check it with `bcftools view`.")
                reading = parsed_reading(same, vcf.path, len(vcf.ids), vcf.rules)
            yield record, reading


def _pvar_line(r: Record, flag_diploid: bool) -> str:
    info = r.info if not flag_diploid else DIPLOID if r.info in (".", "") else f"{r.info};{DIPLOID}"
    cells = [r.contig, str(r.start), r.id, r.ref, r.alt, r.quality, r.filter if r.has_genotypes else _NO_GT, info]
    return "\t".join(cell or "." for cell in cells) + "\n"


def _allele_pairs(calls: Calls, n_people: int) -> Calls:
    """PGEN stores a haploid call as homozygous, and has no half-missing call."""
    alleles = np.where(calls[:, ALLELES] == ABSENT, calls[:, 1:2], calls[:, ALLELES])
    alleles[(alleles < 0).any(axis=1)] = NO_CALL
    pairs = np.zeros((n_people, 2), dtype=np.int32)
    pairs[calls[:, 0]] = alleles
    return pairs


class _Ploidy:
    """PGEN stores no ploidy. Finds the sexes and flags from which the reader infers it, and where they cannot do.

    They cannot record

    - haploid calls outside X, Y and MT;
    - haploid and homozygous diploid calls in one record on Y or MT;
    - a person who is haploid somewhere on X, and homozygous diploid in a record where others are haploid.
    """

    def __init__(self, n_people: int) -> None:
        self.male = np.zeros(n_people, dtype=bool)
        self._diploid_on_x = np.zeros(n_people, dtype=bool)  # homozygous in a record where others are haploid
        self._contigs: dict[str, str | None] = {}  # the chromosome of each sex-linked one
        self._lost: set[str] = set()

    def add(self, contig: str, calls: Calls) -> bool:
        """Take the next record, and say if it must be flagged as diploid."""
        if contig not in self._contigs:
            names = pd.Series([contig], dtype="str")
            chrom = normalise_chrom(names)
            self._contigs[contig] = chrom[0] if is_sex_linked(names, chrom)[0] else None
        chrom = self._contigs[contig]
        haploid = (calls[:, 2] == ABSENT) & (calls[:, 1] != UNKNOWN)
        if not haploid.any():
            return chrom is not None
        if chrom == "X":
            self.male[calls[haploid, 0]] = True
            self._diploid_on_x |= self._homozygous(calls)
        elif chrom is None or self._homozygous(calls).any():
            self._lost.add(contig)
        return False

    def _homozygous(self, calls: Calls) -> Bools:
        homozygous = np.ones(len(self.male), dtype=bool)
        homozygous[calls[:, 0]] = (calls[:, 1] == calls[:, 2]) & (calls[:, 1] != UNKNOWN)
        return homozygous

    def warnings(self) -> list[str]:
        lost = self._lost | ({"X"} if (self.male & self._diploid_on_x).any() else set())
        return [
            f"PGEN cannot record which calls on {contig} are haploid. Dosages are kept, but mac and maf there differ "
            "from the VCF's, and so may the results."
            for contig in sorted(lost)
        ]
