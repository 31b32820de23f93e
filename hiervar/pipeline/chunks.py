"""The work on genotypes goes through a study in chunks of whole genes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.core.genotypes import Genotypes
from hiervar.core.limits import variants_at_once
from hiervar.io.genotypes.source import Source

CHUNK_VARIANTS = 8000
FEWEST_CHUNKS = 16  # to share among workers, unless that leaves each only a few reads
ENOUGH_ENTRIES = 2_000_000  # carriers and missing calls, beyond which tests gain nothing from taking more at a time


def read_size(people: int) -> int:
    """Return how many variants to read together when nothing is known of them."""
    return min(CHUNK_VARIANTS, variants_at_once(people))


def chunk_size(people: int, variants: int) -> int:
    """Return the size of chunks that are read `in_parts`."""
    return min(CHUNK_VARIANTS, max(variants // FEWEST_CHUNKS, 4 * variants_at_once(people)))


@dataclass(frozen=True)
class Chunk:
    """Rows of a catalogue: some genes' variants, and their sites."""

    variants: pd.DataFrame
    sites: pd.DataFrame

    @classmethod
    def of(cls, variants: pd.DataFrame, sites: pd.DataFrame, start: int, stop: int) -> "Chunk":
        # Taking rows copies them, where a slice would carry the whole catalogue's text to a worker.
        rows = variants.take(np.arange(start, stop))
        return cls(rows, sites.loc[np.unique(rows["site"])])

    @property
    def chrom(self) -> str:
        return self.sites["chrom"][self.variants["site"].iloc[0]]

    def in_parts(self, source: Source, people: int) -> Iterator[tuple["Chunk", Genotypes]]:
        """Yield the genes with their genotypes: all together if those are sparse, and else a few at a time."""
        edges, site_of = _edges(self.variants, read_size(people)), self.variants["site"].to_numpy()
        first, sites, pieces = 0, site_of[:0], list[Genotypes]()
        for start, stop in pairwise(edges):
            if len(new := np.setdiff1d(site_of[start:stop], sites)):
                sites = np.append(sites, new)
                pieces.append(source.read(self.sites.loc[new]))
            if stop == edges[-1] or sum(piece.entries for piece in pieces) > ENOUGH_ENTRIES:
                read, order, pieces = Genotypes.join(pieces), np.argsort(sites), []
                read = read if (np.diff(sites) > 0).all() else read.take(order)
                yield Chunk.of(self.variants, self.sites, first, stop), read
                first, sites = stop, site_of[:0]


class Chunks:
    """A catalogue's variants, cut between genes into chunks of about `size`. Each is made when asked for."""

    def __init__(self, variants: pd.DataFrame, sites: pd.DataFrame, size: int, *, by_chromosome: bool) -> None:
        self.variants, self.sites = variants, sites
        self.starts = _edges(variants, size, sites["chrom"] if by_chromosome else None)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> Chunk:
        return Chunk.of(self.variants, self.sites, *self.starts[number : number + 2])


def _edges(variants: pd.DataFrame, size: int, chroms: pd.Series | None = None) -> Ints:
    """Return the rows at which to cut, with the first and the end. Given the sites' `chroms`, cut between those too."""
    gene_starts = np.flatnonzero(np.diff(pd.factorize(variants["gene"])[0], prepend=-1))
    is_first = np.diff(gene_starts // size, prepend=-1) > 0
    if chroms is not None:
        is_first |= np.diff(pd.factorize(chroms[variants["site"].to_numpy()[gene_starts]])[0], prepend=-1) != 0
    return np.append(gene_starts[is_first], len(variants))
