"""Overlap, flank and merge stretches of the genome.

Regions are tables of `chrom`, `start` and `end`, counted from 1 and with both ends included.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.core.variant_keys import normalise_chrom

INDEX_STEP = 16_384  # a tabix index cannot seek more finely, so closer regions may as well be read as one


def around(sites: pd.DataFrame, flank: int = 0) -> pd.DataFrame:
    """Return a region for each site: its position, and `flank` bases on both sides."""
    return widen(sites[["chrom"]].assign(start=sites["pos"], end=sites["pos"]), flank)


def spans(sites: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the region from the first site to the last of each group, on each of its chromosomes."""
    return sites.groupby([by, "chrom"])["pos"].agg(start="min", end="max").reset_index()[["chrom", "start", "end"]]


def widen(regions: pd.DataFrame, flank: int | pd.Series) -> pd.DataFrame:
    """Extend the regions on both sides."""
    return regions.assign(start=regions["start"] - flank, end=regions["end"] + flank)


def merge(regions: pd.DataFrame, gap: int = 0) -> pd.DataFrame:
    """Sort the regions, and join each to those that end at most `gap` bases before its start."""
    regions = regions.sort_values(["chrom", "start"], ignore_index=True)
    reach = regions.groupby("chrom")["end"].cummax().shift()
    opens_run = (regions["chrom"] != regions["chrom"].shift()) | (regions["start"] > reach + gap)
    return regions.groupby(opens_run.cumsum()).agg({"chrom": "first", "start": "min", "end": "max"})


def on_contigs(regions: pd.DataFrame, contigs: Iterable[str], gap: int = 0) -> Iterator[tuple[str, int, int]]:
    """Yield the merged regions under a file's own names for the chromosomes, and in its order."""
    names = pd.Series(list(contigs), dtype="str")
    chroms = normalise_chrom(names)
    merged = merge(regions, gap)
    wanted = chroms.isin(merged["chrom"])
    for contig, chrom in zip(names[wanted], chroms[wanted], strict=True):
        for _, start, end in merged[merged["chrom"] == chrom].itertuples(index=False):
            yield contig, max(int(start), 1), int(end)


def overlaps(regions: pd.DataFrame, others: pd.DataFrame) -> Bools:
    """Mark the `others` that share a base with some region."""
    chroms = pd.Index(regions["chrom"].unique())
    starts, ends = map(np.sort, _edges(regions, chroms))
    first, last = _edges(others, chroms)
    return np.searchsorted(starts, last, side="right") > np.searchsorted(ends, first)


def within(regions: pd.DataFrame, sites: pd.DataFrame) -> Bools:
    """Mark the sites that lie in some region."""
    return overlaps(regions, around(sites))


def pairs_within(regions: pd.DataFrame, sites: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the row numbers of every region and site such that one holds the other. Sites are in genome order."""
    chroms = pd.Index(sites["chrom"].unique())
    positions, _ = _edges(around(sites), chroms)
    starts, ends = _edges(regions, chroms)
    stops = np.searchsorted(positions, ends, side="right")
    sizes = stops - np.searchsorted(positions, starts)
    region = np.repeat(np.arange(len(regions)), sizes)
    return region, np.arange(len(region)) + (stops - np.cumsum(sizes))[region]


def _edges(regions: pd.DataFrame, chroms: pd.Index) -> tuple[Ints, Ints]:
    """Lay `chroms` along one axis, too far apart for any region to bridge. Any other comes before them all."""
    origin = chroms.get_indexer(regions["chrom"]).astype(np.int64) << 40
    return origin + regions["start"].to_numpy(), origin + regions["end"].to_numpy()
