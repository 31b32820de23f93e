"""Small genotype files, written in the tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pysam
import pysam.bcftools

import hiervar as hv


def ids(n: int) -> list[str]:
    return [f"P{k}" for k in range(n)]


def phenotypes(n: int) -> pd.DataFrame:
    return pd.DataFrame({"IID": ids(n), "y": np.arange(n) % 2})


def write_vcf(path: Path, records: list[str], header: tuple[str, ...] = (), people: list[str] | None = None) -> Path:
    """Each record is "chrom pos id ref alt filter info call call ...", separated by spaces."""
    rows = [record.split() for record in records]
    names = [
        "#CHROM",
        "POS",
        "ID",
        "REF",
        "ALT",
        "QUAL",
        "FILTER",
        "INFO",
        "FORMAT",
        *(people or ids(len(rows[0]) - 7)),
    ]
    lines = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        *(f"##contig=<ID={chrom}>" for chrom in dict.fromkeys(row[0] for row in rows)),
        *header,
        "\t".join(names),
        *("\t".join([*row[:5], ".", *row[5:7], "GT", *row[7:]]) for row in rows),
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def indexed(vcf: Path) -> Path:
    return Path(pysam.tabix_index(str(vcf), preset="vcf", keep_original=True, force=True))


def write_bed(prefix: Path, bim: list[str], dosage: np.ndarray) -> Path:
    """`dosage` is people x variants, counts the first allele of `bim`, and has 3 for a missing call."""
    prefix.with_suffix(".bim").write_text("\n".join(bim) + "\n")
    prefix.with_suffix(".fam").write_text("".join(f"F {person} 0 0 0 -9\n" for person in ids(len(dosage))))
    bits = np.pad(np.array([3, 2, 0, 1], dtype=np.uint8)[dosage.T], ((0, 0), (0, -len(dosage) % 4)))
    packed = bits[:, 0::4] | bits[:, 1::4] << 2 | bits[:, 2::4] << 4 | bits[:, 3::4] << 6
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    return prefix.with_suffix(".bed")


def load(genotypes: Path, n: int = 4, **options) -> hv.Study:
    return hv.load(genotypes=genotypes, **{"phenotypes": phenotypes(n), "trait": "y", **options})


def read_all(study: hv.Study):
    return study.read(study.catalogue().sites)


def reasons(study: hv.Study) -> dict[str, str]:
    return dict(study.catalogue().excluded[["id", "reason"]].values)


def fields_vcf(path: Path, records: list[str], people: list[str] | None = None, ps: str = "Integer") -> Path:
    """Each record is "chrom pos alt format cell cell ...", with the REF A."""
    kinds = {"DS": ("A", "Float"), "FT": (1, "String"), "PS": (1, ps)}
    header = tuple(f'##FORMAT=<ID={key},Number={n},Type={kind},Description="">' for key, (n, kind) in kinds.items())
    used = tuple(line for line, key in zip(header, kinds, strict=True) if key in " ".join(records))
    rows = [record.split(maxsplit=3) for record in records]
    people = people or ids(len(rows[0][3].split()) - 1)
    write_vcf(path, [f"{chrom} {pos} . A {alt} . . {rest}" for chrom, pos, alt, rest in rows], used, people)
    path.write_text(path.read_text().replace("\t.\tGT\t", "\t.\t"))
    return path


def as_bcf(path: Path) -> Path:
    pysam.bcftools.view("-Ob", "-o", str(path.with_suffix(".bcf")), str(path), catch_stdout=False)
    return path.with_suffix(".bcf")
