"""A VCF's header and sites, read as text.

htslib would round a CADD score that the header calls an Integer, and would accept a file that is cut short.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.protocols import Listing
from hiervar.io.files import open_bytes
from hiervar.io.info import InfoReader
from hiervar.io.records import list_alleles

_FIXED = 9  # columns before the first person
_WHOLE_CALL = re.compile(rb"[0-9.]+[/|][0-9.]+|[0-9./|]+:.*")


@dataclass(frozen=True)
class Header:
    lines: tuple[str, ...]
    ids: tuple[str, ...]
    is_bcf: bool


def open_vcf(path: Path, **options: Any) -> Any:
    """Open with cyvcf2. Its warnings are silenced: those that matter are checked for, and raised as errors."""
    from cyvcf2 import cyvcf2

    cyvcf2.set_htslib_log_level(1)
    try:
        return cyvcf2.VCF(str(path), lazy=True, **options)
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a header that cannot be read. Check it with `bcftools head`.") from error


def read_header(path: Path) -> Header:
    with open_bytes(path) as file:
        start = file.read(16)
    if not start.startswith((b"##fileformat=VCF", b"BCF")):
        raise InputError(
            f"{path.name} starts with {start!r}, not with ##fileformat=VCF. Give genotypes as VCF, BCF, .pgen or .bed."
        )
    vcf = open_vcf(path)
    header = Header(tuple(vcf.raw_header.splitlines()), tuple(vcf.samples), start.startswith(b"BCF"))
    vcf.close()
    if not header.ids:
        raise InputError(f"{path.name} has no samples. Give a VCF with genotypes.")
    return header


def list_sites(path: Path, header: Header, fields: Sequence[str]) -> Listing:
    """List every allele. `contig`, `start` and `nth` (among the records that start there) locate its record."""
    info = InfoReader(path.name, header.lines, fields)
    rows = []
    for line, columns in _bcf_records(path) if header.is_bcf else _text_records(path, len(header.ids)):
        contig, start, name, ref, alt, _, filters, fields_text, layout = columns
        if not start.isdecimal() or len(start) > 10:
            raise InputError(f"{path.name}, row {line}: found {start!r} for POS. Give a whole number.")
        info.add(ref, alt, fields_text)
        rows.append((line, contig, int(start), name, ref, alt, filters, "GT" in layout.split(":")))
    if not rows:
        raise InputError(f"{path.name} has a header but no variants.")
    records = pd.DataFrame(rows, columns=["line", "contig", "start", "id", "ref", "alt", "filter", "has_calls"])
    if not records["has_calls"].any():
        raise InputError(
            f"{path.name} has no GT field, and hiervar needs hard calls, not dosages. Make them with "
            "`plink2 --vcf FILE dosage=DS --make-pgen`."
        )
    records["nth"] = records.groupby(["contig", "start"]).cumcount()
    sites = list_alleles(records)
    of_site = records.iloc[sites["record"]].reset_index(drop=True)
    sites = sites.drop(columns="record").join(of_site[["contig", "start", "nth"]]).assign(listed=sites.index)
    sites["reason"] = sites["reason"].where(of_site["has_calls"], "no GT field")
    return info.listing(sites, of_site["line"].to_numpy())


def _text_records(path: Path, n_people: int) -> Iterator[tuple[int, list[str]]]:
    with open_bytes(path) as file:
        for number, line in enumerate(file, 1):
            if line.startswith(b"#") or line.isspace():
                continue
            width = np.count_nonzero(np.frombuffer(line, dtype=np.uint8) == ord("\t")) + 1
            if width != _FIXED + n_people:
                raise InputError(
                    f"{path.name}, row {number}: found {width:,} tab-separated columns where the header has "
                    f"{_FIXED + n_people:,}. The file is cut short or damaged; copy or make it again."
                )
            if not line.endswith(b"\n") and not _WHOLE_CALL.fullmatch(line.rpartition(b"\t")[2]):
                raise InputError(
                    f"{path.name}, row {number}: the file seems cut short inside its last genotype. Copy it again, or "
                    "end the line if it is complete."
                )
            yield number, [column.decode(errors="replace") for column in line.split(b"\t", _FIXED)[:_FIXED]]


def _bcf_records(path: Path) -> Iterator[tuple[int, list[str]]]:
    # One person is kept, as FORMAT is not printed for none.
    vcf = open_vcf(path)
    vcf.set_samples(vcf.samples[:1])
    for number, record in enumerate(checked(vcf, path), 1):
        yield number, str(record).split("\t")[:_FIXED]
    vcf.close()


def checked(records: Any, path: Path) -> Iterator[Any]:
    """Pass on cyvcf2's records, and turn its failures into errors that say where."""
    where = "at its start"
    try:
        for record in records:
            yield record
            where = f"after {record.CHROM}:{record.POS}"
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a malformed record {where}. Check it with `bcftools view`.") from error
