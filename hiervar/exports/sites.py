"""What the exports share: which variants have a place in a genome, and which genome that is."""

import pandas as pd

from hiervar.errors import InputError, suggestion
from hiervar.inputs.keys import KEY_COLUMNS, NO_CHROMOSOME, genome_order

BLOCK = 50_000  # alleles turned into text at a time
_BUILDS = {"GRCh38": "hg38 b38 38", "GRCh37": "hg19 b37 37", "NCBI36": "hg18 b36 36", "T2T-CHM13": "chm13 hs1 t2t"}


def build_name(build: str | None) -> str | None:
    """Return the official name of a human genome build, given any of its usual names."""
    if build is None:
        return None
    for name, others in _BUILDS.items():
        if str(build).lower() in (name.lower(), *others.split()):
            return name
    raise InputError(f"There is no genome build called {build!r}. {suggestion(str(build), _BUILDS)}")


def contig_names(sites: pd.DataFrame) -> dict[str, str]:
    """Return what the genotype file calls each chromosome, such as chr1 for 1, if its sites say."""
    if "contig" not in sites:
        return {}
    return dict(sites[["chrom", "contig"]].dropna().drop_duplicates("chrom").to_numpy().tolist())


def is_placed(variants: pd.DataFrame) -> pd.Series:
    """Mark the rows with a real position and alleles, as opposed to those known only by an id."""
    if not set(KEY_COLUMNS) <= set(variants.columns):
        return pd.Series(False, variants.index)
    bases = variants["ref"].str.fullmatch("[ACGTN]+") & variants["alt"].str.fullmatch("[ACGTN]+")
    return bases & (variants["chrom"] != NO_CHROMOSOME)


def placed_variants(variants: pd.DataFrame, form: str) -> pd.DataFrame:
    """Return the placed rows in genome order, or explain that `form` cannot be written without any."""
    placed = variants[is_placed(variants)]
    if placed.empty:
        raise InputError(f"{form} needs chromosomes, positions and alleles written as bases; no variant has them.")
    return placed.iloc[genome_order(placed)].reset_index(drop=True)
