"""Write a simulated cohort as the ordinary files that a user would have."""

from pathlib import Path

import numpy as np
import pysam

from hiervar.base.errors import InputError
from hiervar.base.staging import check_new_files, staged
from hiervar.evaluate.cohorts import Cohort
from hiervar.io.table.write import write_table

_VCF = "cohort.vcf.gz"
_TABLES = {name: f"{name}.tsv" for name in ("phenotypes", "annotations", "truth")}
_CALLS = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])


def write_cohort(cohort: Cohort, folder: Path, *, genotypes: bool = True, overwrite: bool = True) -> dict[str, Path]:
    """Write a cohort to a folder. No file appears until all are complete.

    Parameters
    ----------
    genotypes : false if they came from a file, which can serve again
    overwrite : replace files of the same names

    Returns
    -------
    The paths of `genotypes` (a bgzipped VCF with its index), `phenotypes`, `annotations` and `truth`.
    """
    if genotypes and "pos" not in cohort.annotations:
        raise InputError("These variants have no positions, so no VCF can be written. Give genotypes=False.")
    names = cohort_files(genotypes=genotypes)
    check_new_files(folder, names, overwrite=overwrite)
    with staged(folder, names) as scratch:
        if genotypes:
            _write_vcf(cohort, scratch / _VCF)
        for name, file in _TABLES.items():
            write_table(getattr(cohort, name), scratch / file)
    return {name: folder / file for name, file in (({"genotypes": _VCF} if genotypes else {}) | _TABLES).items()}


def cohort_files(*, genotypes: bool) -> list[str]:
    """Return the names of the files that `write_cohort` writes."""
    return [*([_VCF, f"{_VCF}.tbi"] if genotypes else []), *_TABLES.values()]


def _write_vcf(cohort: Cohort, path: Path) -> None:
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={chrom}>" for chrom in cohort.annotations["chrom"].unique()),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *cohort.phenotypes["id"]]),
    ]
    with pysam.BGZFile(str(path), "wb", index=None) as file:
        file.write("\n".join(header).encode() + b"\n")
        for column, site in enumerate(cohort.annotations.itertuples()):
            file.write(f"{site.chrom}\t{site.pos}\t.\t{site.ref}\t{site.alt}\t.\tPASS\t.\tGT".encode())
            file.write(_CALLS[cohort.dosage[:, [column]].toarray()].tobytes() + b"\n")
    pysam.tabix_index(str(path), preset="vcf")
