"""Write a simulated cohort as the ordinary files that a user would have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pysam
from scipy.sparse import csc_array

from hiervar.io.results import write_table

if TYPE_CHECKING:
    from hiervar.evaluate import Cohort

_CALLS = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])


def write_cohort(cohort: Cohort, folder: Path) -> dict[str, Path]:
    """Write a cohort to a folder, replacing files of the same names.

    Returns
    -------
    The paths of `genotypes` (a bgzipped VCF with its index), `phenotypes`, `annotations` and `truth`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = {"genotypes": folder / "cohort.vcf.gz"}
    with pysam.BGZFile(str(paths["genotypes"]), "wb", index=None) as file:
        for line in _vcf_lines(cohort.dosage, cohort.annotations, cohort.phenotypes["id"].tolist()):
            file.write(line + b"\n")
    pysam.tabix_index(str(paths["genotypes"]), preset="vcf", force=True)
    for name in ("phenotypes", "annotations", "truth"):
        paths[name] = folder / f"{name}.tsv"
        write_table(getattr(cohort, name), paths[name])
    return paths


def _vcf_lines(dosage: csc_array, sites: pd.DataFrame, samples: Sequence[str]) -> Iterator[bytes]:
    yield b"##fileformat=VCFv4.2"
    yield from (f"##contig=<ID={chrom}>".encode() for chrom in sites["chrom"].unique())
    yield b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'
    yield "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]).encode()
    for column, site in enumerate(sites.itertuples()):
        calls = _CALLS[dosage[:, [column]].toarray()].tobytes()
        yield f"{site.chrom}\t{site.pos}\t.\t{site.ref}\t{site.alt}\t.\tPASS\t.\tGT".encode() + calls
