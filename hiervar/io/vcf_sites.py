"""A VCF's header, and the alleles that it lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.limits import check_size
from hiervar.inputs.protocols import Listing
from hiervar.io.files import open_bytes
from hiervar.io.info import InfoReader
from hiervar.io.records import list_alleles
from hiervar.io.vcf_records import bcf_records, text_records

_FORMAT = re.compile(r"[^:\s]+(:[^:\s]+)*")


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
    try:
        header = Header(tuple(vcf.raw_header.splitlines()), tuple(vcf.samples), start.startswith(b"BCF"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} has a header that is not UTF-8. Convert it with `iconv`.") from error
    finally:
        vcf.close()
    if not header.ids:
        raise InputError(f"{path.name} has no samples. Give a VCF with genotypes.")
    return header


def list_sites(path: Path, header: Header, fields: Sequence[str], regions: pd.DataFrame | None = None) -> Listing:
    """List alleles. `contig`, `start`, `spelling` (REF and ALT) and `nth` among its equals locate each one's record."""
    info = InfoReader(path.name, header.lines, fields)
    rows = []
    for line, columns in bcf_records(path, regions) if header.is_bcf else text_records(path, len(header.ids), regions):
        contig, start, name, ref, alt, _, filters, fields_text, layout = columns
        if not start.isdecimal() or len(start) > 10:
            raise InputError(f"{path.name}, row {line}: found {start!r} for POS. Give a whole number.")
        if not ref:
            raise InputError(f"{path.name}, row {line}: REF is empty. Give the reference allele.")
        if not _FORMAT.fullmatch(layout):  # cyvcf2 crashes on a record with an empty key
            raise InputError(f"{path.name}, row {line}: found {layout!r} for FORMAT. Give keys such as GT:DP.")
        info.add(ref, alt, fields_text)
        rows.append((line, contig, int(start), name, ref, alt, filters, "GT" in layout.split(":")))
        check_size(path.name, len(rows), "variant records")
    types = {"contig": "str", "start": int, "id": "str", "ref": "str", "alt": "str", "filter": "str", "has_calls": bool}
    records = pd.DataFrame(rows, columns=["line", *types]).astype(types)
    if rows and not records["has_calls"].any():
        raise InputError(
            f"{path.name} has no GT field, and hiervar needs hard calls, not dosages. Make them with "
            "`plink2 --vcf FILE dosage=DS --make-pgen`."
        )
    # A region may catch a deletion but not the shorter record beside it, so a count by position would shift.
    records["spelling"] = records["ref"] + "," + records["alt"]
    records["nth"] = records.groupby(["contig", "start", "spelling"]).cumcount()
    sites = list_alleles(records)
    of_site = records.iloc[sites["record"]].reset_index(drop=True)
    sites = (
        sites.drop(columns="record").join(of_site[["contig", "start", "spelling", "nth"]]).assign(listed=sites.index)
    )
    sites["reason"] = sites["reason"].where(of_site["has_calls"], "no GT field")
    return info.listing(sites, of_site["line"].to_numpy())


def checked(records: Any, path: Path) -> Iterator[Any]:
    """Pass on cyvcf2's records, and turn its failures into errors that say where."""
    where = "at its start"
    try:
        for record in records:
            yield record
            where = f"after {record.CHROM}:{record.POS}"
    except Exception as error:  # cyvcf2 raises nothing more specific
        raise InputError(f"{path.name} has a malformed record {where}. Check it with `bcftools view`.") from error
