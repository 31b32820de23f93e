"""Stretches of the genome, as tables of `chrom`, `start` and `end`: counted from 1, with both ends included."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.core.variant_keys import genome_coordinate, normalise_chrom


def spans(sites: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the region from the first site to the last of each group, on each of its chromosomes."""
    return sites.groupby([by, "chrom"])["pos"].agg(start="min", end="max").reset_index()[["chrom", "start", "end"]]


def widen(regions: pd.DataFrame, flank: int) -> pd.DataFrame:
    """Extend the regions on both sides."""
    return regions.assign(start=regions["start"] - flank, end=regions["end"] + flank)


def overlaps(regions: pd.DataFrame, chrom: pd.Series, start: pd.Series, end: pd.Series) -> Bools:
    """Mark the stretches that share a base with some region."""
    chroms = pd.Index(regions["chrom"].unique())
    starts, ends = (np.sort(genome_coordinate(chroms, regions["chrom"], regions[edge])) for edge in ("start", "end"))
    begun = np.searchsorted(starts, genome_coordinate(chroms, chrom, end), side="right")
    return begun > np.searchsorted(ends, genome_coordinate(chroms, chrom, start))


def within(regions: pd.DataFrame, sites: pd.DataFrame) -> Bools:
    """Mark the sites that lie in some region."""
    return overlaps(regions, sites["chrom"], sites["pos"], sites["pos"])


def on_contigs(regions: pd.DataFrame, contigs: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the regions under a file's own names for the chromosomes: ascending, and merged where they overlap."""
    names = pd.Series(list(contigs), dtype="str")
    chroms = normalise_chrom(names)
    wanted = chroms.isin(regions["chrom"])
    for contig, chrom in zip(names[wanted], chroms[wanted], strict=True):
        here = regions[regions["chrom"] == chrom].sort_values("start")
        run = (here["start"] > here["end"].cummax().shift()).cumsum()
        for start, end in here.groupby(run).agg({"start": "min", "end": "max"}).itertuples(index=False):
            yield contig, max(int(start), 1), int(end)
