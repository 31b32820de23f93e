"""A VCF's header, and the alleles that it lists."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.limits import check_size
from hiervar.inputs.protocols import Listing
from hiervar.io.files import open_bytes
from hiervar.io.info import InfoReader
from hiervar.io.records import list_alleles
from hiervar.io.vcf_parser import open_vcf
from hiervar.io.vcf_records import Record, bcf_records, text_records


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
    return info.listing(sites, of_site["line"].to_numpy())
