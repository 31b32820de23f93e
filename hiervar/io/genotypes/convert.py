"""Write a VCF or BCF as PLINK 2 files, one record at a time.

It takes two passes. The .pvar keeps the contig names, ids, alleles, QUAL, FILTER and INFO, and its REF and ALT are
never exchanged when it is read. Failed calls become missing, as do all in a record without GT or LGT. A malformed call
is refused even in a filtered record. With the flag DIPLOID, which plink2 ignores, hiervar counts two alleles for
everyone.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pgenlib import PgenWriter

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.staging import staged, writable_file
from hiervar.core.genotypes import ABSENT, NO_CALL, UNKNOWN, Calls, allele_column
from hiervar.core.variant_keys import normalise_chrom
from hiervar.io.files import FilePath, existing_file
from hiervar.io.genotypes.plink import CONVERTED, DIPLOID, find_fileset, is_sex_linked
from hiervar.io.genotypes.rules import FT_ONLY, CallRules, count_failed, none_failed
from hiervar.io.genotypes.vcf.records import Record, parsed_calls, parsed_records
from hiervar.io.genotypes.vcf.source import VcfFile, no_hard_calls

_SUFFIXES = (".psam", ".pvar", ".pgen")  # in the order in which they are moved into place
_MOST_ALTS = 254
_NO_GT = "NoGT"
_PVAR_HEADER = [
    CONVERTED,
    f'##FILTER=<ID={_NO_GT},Description="The record had no GT field">',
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
    if find_fileset(genotypes):
        raise InputError(f"{genotypes} is PLINK data already, which hiervar reads as it is. Give a VCF or BCF.")
    path = existing_file(genotypes)
    stem = str(prefix).removesuffix(".pgen")
    outputs = {suffix: writable_file(stem + suffix, overwrite=overwrite) for suffix in _SUFFIXES}
    vcf, pgen = VcfFile.open(path, rules=rules), outputs[".pgen"]
    n_records, most_alts = _measure(vcf)
    # The old calls go first, so that a kill never leaves them beside new variants.
    with staged(pgen.parent, [output.name for output in outputs.values()], replacing=[pgen]) as scratch:
        drafts = {suffix: scratch / output.name for suffix, output in outputs.items()}
        try:
            warnings, notes = _write(vcf, drafts, n_records, most_alts)
        except RuntimeError as error:  # pgenlib raises nothing more specific
            raise InputError(f"Cannot write {pgen} ({error}). Check that the disk has room.") from error
    return Converted(pgen, len(vcf.ids), n_records, warnings, notes)


def _measure(vcf: VcfFile) -> tuple[int, int]:
    """Count the records and the most ALT alleles in one, which pgenlib needs before it writes."""
    n_records, most_alts, has_calls = 0, 1, False
    for record in replace(vcf, rules=FT_ONLY).records():
        if record.n_alts > _MOST_ALTS:
            raise InputError(
                f"{vcf.name}, row {record.row}: found {record.n_alts} ALT alleles, and PGEN holds {_MOST_ALTS}. "
                "Split the record with `bcftools norm -m-`."
            )
        n_records += 1
        most_alts = max(most_alts, record.n_alts)
        has_calls |= record.has_calls
    if not n_records:
        raise InputError(f"{vcf.name} has no records. Give a VCF with variants.")
    if not has_calls:
        raise no_hard_calls(vcf.name)
    return n_records, most_alts


def _write(vcf: VcfFile, drafts: dict[str, Path], n_records: int, most_alts: int) -> tuple[list[str], list[str]]:
    """Return the warnings, and the notes on failed calls."""
    n_people = len(vcf.ids)
    everyone, ploidy = np.arange(n_people, dtype=np.int32), _Ploidy(n_people)
    failed = none_failed()
    # Not a context manager: closing an unfinished writer raises an error that would hide the first one.
    writer = PgenWriter(bytes(drafts[".pgen"]), n_people, n_records, False, most_alts + 1)
    with drafts[".pvar"].open("w", encoding="utf-8") as pvar:
        declared = [line for line in vcf.header if line.startswith(("##contig=", "##FILTER=", "##INFO="))]
        pvar.writelines(line + "\n" for line in [*declared, *_PVAR_HEADER])
        for record, calls in _with_calls(vcf):
            failed += count_failed(calls)
            diploid = ploidy.add(record.contig, calls)
            pvar.write(_pvar_line(record, diploid))
            if record.n_alts > 1:
                writer.append_alleles(_allele_pairs(calls, n_people).ravel(), False, record.n_alts + 1)
            else:
                column = allele_column(calls, 1, everyone)
                dosage = np.zeros(n_people, dtype=np.int8)
                dosage[column.people] = column.dosage
                writer.append_biallelic(dosage)
    writer.close()
    people = (f"{name}\t{1 if male else 'NA'}\n" for name, male in zip(vcf.ids, ploidy.male, strict=True))
    drafts[".psam"].write_text("#IID\tSEX\n" + "".join(people), encoding="utf-8")
    return ploidy.warnings(), vcf.rules.notes(failed)


def _with_calls(vcf: VcfFile) -> Iterator[tuple[Record, Calls]]:
    """Give every record its calls. cyvcf2 follows behind, as far as the last record that needs it."""
    nobody_called = np.full((len(vcf.ids), 3), UNKNOWN, dtype=np.int32)
    nobody_called[:, 0] = np.arange(len(vcf.ids))
    with closing(parsed_records(vcf.path)) as parsed:
        numbered = enumerate(parsed)
        for number, record in enumerate(vcf.records()):
            calls = record.calls if record.has_calls else nobody_called
            if calls is None:
                same = next((found for k, found in numbered if k == number), None)
                if same is None or (record.contig, record.start) != (same.CHROM, same.POS):
                    raise InputError(f"{vcf.name}, row {record.row} cannot be read. Check it with `bcftools view`.")
                calls = parsed_calls(same, vcf.path, len(vcf.ids), vcf.rules)
            yield record, calls


def _pvar_line(r: Record, flag_diploid: bool) -> str:
    info = r.info if not flag_diploid else DIPLOID if r.info in (".", "") else f"{r.info};{DIPLOID}"
    cells = [r.contig, str(r.start), r.id, r.ref, r.alt, r.quality, r.filter if r.has_calls else _NO_GT, info]
    return "\t".join(cell or "." for cell in cells) + "\n"


def _allele_pairs(calls: Calls, n_people: int) -> Calls:
    """PGEN stores a haploid call as homozygous, and has no half-missing call."""
    alleles = np.where(calls[:, 1:] == ABSENT, calls[:, 1:2], calls[:, 1:])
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
