"""A VCF's or BCF's records: checked, and with their fixed columns as text, or else as cyvcf2 parses them.

Text is the rule, since htslib would round a CADD score that the header calls an Integer, and accept a file cut short.

A compiled scan finds the calls that are not 0/0, and counts each record's columns. It reads only the fields that it
needs, so a malformed PL goes unnoticed. cyvcf2 reads the calls of any record with an unusual call or number. A record
with FT is slower to read, since every person's value is looked at. A record may mix haploid and diploid calls.
`benchmarks/fuzz_vcf.py` fuzzes the scan against cyvcf2.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.core.calls import Calls
from hiervar.core.regions import on_contigs
from hiervar.io.files import find_index
from hiervar.io.genotypes.rules import FT_ONLY, CallRules
from hiervar.io.genotypes.vcf.calls import NO_CALLS, PHASE_KEYS, calls_in_field, has_calls, judged
from hiervar.io.genotypes.vcf.codes import decoded_calls
from hiervar.io.genotypes.vcf.dosages import DS, Reading, with_dosages
from hiervar.io.genotypes.vcf.fields import ParsedFields, TextFields, UnreadableError
from hiervar.io.genotypes.vcf.lines import NO_OFFSET, long_lines
from hiervar.io.genotypes.vcf.scan import scan_calls

_PHASE_KEYS = frozenset(PHASE_KEYS)
FIXED = 9  # columns before the first person
_FIXED_COLUMNS = re.compile(rb"(?:[^\t]*\t){%d}" % FIXED)
_POS_WITHIN = 32  # characters after CHROM; splitting the whole line would copy it
_FORMAT = re.compile(r"[^:\s]+(:[^:\s]+)*")
_WHOLE_CALL = re.compile(rb"[/|]?[0-9.]+[/|][0-9.]+|[0-9./|,]*:.*")


class Record(NamedTuple):
    """`row` is what messages call the record. `calls` is None if it takes cyvcf2 to read them."""

    row: int | str
    contig: str
    start: int
    id: str
    ref: str
    alt: str
    quality: str
    filter: str
    info: str
    keys: list[str]  # of FORMAT
    calls: Calls | None
    virtual_offset: int = NO_OFFSET  # of its line, if that is known
    cells: Ints | None = None  # its text after FORMAT, from which dosages are read only if they are wanted

    @property
    def has_genotypes(self) -> bool:
        return has_calls(self.keys) or DS in self.keys

    def reading(self, rules: CallRules) -> Reading | None:
        """Return its calls and dosages, or None if it takes cyvcf2 to read them."""
        if self.calls is None or self.cells is None:
            return None
        if DS not in self.keys:
            return Reading(self.calls)
        try:
            return with_dosages(self.calls, TextFields(self.keys, self.cells), rules, self.n_alts)
        except UnreadableError:
            return None

    @property
    def n_alts(self) -> int:
        return _count_alts(self.alt)


def text_records(
    path: Path, n_people: int, regions: pd.DataFrame | None, rules: CallRules = FT_ONLY
) -> Iterator[Record]:
    """Yield a VCF's records, each checked to be complete. `regions` needs an index."""
    if regions is not None:
        index = str(find_index(path))
        with htslib(path) as pysam, pysam.TabixFile(str(path), index=index, encoding="latin-1") as file:
            for row, text in fetch(file, file.contigs, regions):
                yield text_record(text.encode("latin-1"), n_people, path, row, rules)
        return
    for number, (offset, line) in enumerate(long_lines(path), 1):
        if line.startswith(b"#") or line.isspace():
            continue
        record = text_record(line, n_people, path, number, rules)
        if not line.endswith(b"\n") and not _WHOLE_CALL.fullmatch(line.rpartition(b"\t")[2]):
            raise InputError(
                f"{path.name}, row {number}: the file seems cut short inside its last genotype. Copy it again, or "
                "end the line if it is complete."
            )
        yield record._replace(virtual_offset=offset)


def text_record(line: bytes, n_people: int, path: Path, row: int | str, rules: CallRules) -> Record:
    """Check one line of a VCF, and scan its calls."""
    text = np.frombuffer(line, dtype=np.uint8)
    columns, calls, cells = [], None, None
    if fixed := _FIXED_COLUMNS.match(line):
        columns = fixed[0].decode(errors="replace").split("\t")[:FIXED]
        end = len(line)
        while line[end - 1] in b" \r\n":  # rstrip would copy the line
            end -= 1
        cells = text[fixed.end() - 1 : end]
        calls = scanned_calls(cells, columns[8], _count_alts(columns[4]), n_people, rules)
    # A scan that succeeds has counted the columns.
    if calls is None and (width := np.count_nonzero(text == ord("\t")) + 1) != FIXED + n_people:
        raise InputError(
            f"{path.name}, row {row}: found {width:,} tab-separated columns where the header has "
            f"{FIXED + n_people:,}. The file is cut short or damaged; copy or make it again."
        )
    return checked_record(columns, calls, path, row, cells)


def scanned_calls(cells: Ints, layout: str, n_alts: int, n_people: int, rules: CallRules) -> Calls | None:
    """Find the calls that are not 0/0, or that fail, in the text after FORMAT. None leaves the record to cyvcf2."""
    calls, keys = scan_calls(cells, layout, n_alts, n_people), layout.split(":")
    if calls is not None and rules.keys.isdisjoint(keys) and _PHASE_KEYS.isdisjoint(keys):
        return calls
    fields = TextFields(keys, cells)
    try:
        if keys[0] != "GT" and has_calls(keys):
            calls = calls_in_field(fields, n_alts, n_people)
        elif DS in keys and not has_calls(keys) and np.count_nonzero(cells == ord("\t")) == n_people:
            calls = NO_CALLS
        return None if calls is None else judged(calls, fields, rules, n_alts, n_people)
    except UnreadableError:
        return None


def open_vcf(path: Path) -> Any:
    """Open with cyvcf2. Its warnings are silenced: those that matter are checked for, and raised as errors."""
    from cyvcf2 import cyvcf2

    cyvcf2.set_htslib_log_level(1)
    try:
        return cyvcf2.VCF(str(path))  # not lazy: `FORMAT` crashes on a record that is still packed
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a header that cannot be read. Check it with `bcftools head`.") from error


def parsed_records(path: Path, regions: list[str] | None = None) -> Generator[Any]:
    """Yield cyvcf2's records, and turn its failures into errors that say where. `regions` needs an index."""
    vcf = open_vcf(path)
    try:
        for records in [vcf] if regions is None else map(vcf, regions):
            where = "at its start"
            for record in records:
                yield record
                where = f"after {record.CHROM}:{record.POS}"
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a malformed record {where}. Check it with `bcftools view`.") from error
    finally:
        vcf.close()


def parsed_reading(record: Any, path: Path, n_people: int, rules: CallRules = FT_ONLY) -> Reading:
    """Find the calls of one of cyvcf2's records that are not 0/0, or that fail, and its dosages."""
    fields, n_alts = ParsedFields(record.FORMAT, record), len(record.ALT)
    # htslib's own array, many times faster than `genotype.array()`
    codes = record.format("GT", int) if "GT" in fields.keys else None
    try:
        if codes is not None:
            calls = decoded_calls(codes, n_alts)
        elif "LGT" in fields.keys:
            calls = calls_in_field(fields, n_alts, n_people)
        elif DS in fields.keys and "GT" not in fields.keys:
            calls = NO_CALLS
        else:
            raise UnreadableError("no calls that can be read")
        return with_dosages(judged(calls, fields, rules, n_alts, n_people), fields, rules, n_alts)
    except UnreadableError as found:
        where = f"{path.name}, {record.CHROM}:{record.POS}"
        raise InputError(f"{where}: found {found}. Correct or remove this record.") from found


def _count_alts(alt: str) -> int:
    return 0 if alt == "." else alt.count(",") + 1


def checked_record(
    columns: list[str], calls: Calls | None, path: Path, row: int | str, cells: Ints | None = None
) -> Record:
    contig, start, name, ref, alt, quality, filters, info, layout = columns
    if not start.isdecimal() or len(start) > 10:
        raise InputError(f"{path.name}, row {row}: found {start!r} for POS. Give a whole number.")
    if not ref:
        raise InputError(f"{path.name}, row {row}: REF is empty. Give the reference allele.")
    if not _FORMAT.fullmatch(layout):  # cyvcf2 crashes on a record with an empty key
        raise InputError(f"{path.name}, row {row}: found {layout!r} for FORMAT. Give keys such as GT:DP.")
    return Record(
        row, contig, int(start), name, ref, alt, quality, filters, info, layout.split(":"), calls, cells=cells
    )


def fetch(file: Any, contigs: Iterable[str], regions: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Yield each record once, though a deletion may reach from one region into the next."""
    covered: dict[str, int] = {}
    for contig, start, end in on_contigs(regions, contigs):
        for text in map(str, file.fetch(contig, start - 1, end)):
            position = int(text[: len(contig) + _POS_WITHIN].split("\t", 2)[1])
            if position > covered.get(contig, -1):
                yield f"at {contig}:{position}", text
        covered[contig] = end


@contextmanager
def htslib(path: Path) -> Iterator[Any]:
    """Give pysam, which unlike cyvcf2 raises an error when a region holds a damaged block."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        yield pysam
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"{path.name} is damaged, or its index is out of date ({error}). Check the file with `bcftools view` and "
            "index it again."
        ) from error
    finally:
        pysam.set_verbosity(verbosity)
