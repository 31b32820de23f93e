"""The work on genotypes goes through a study in chunks of whole genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.core.limits import variants_at_once

CHUNK_VARIANTS = 2000


def chunk_size(people: int) -> int:
    return min(CHUNK_VARIANTS, variants_at_once(people))


@dataclass(frozen=True)
class Chunk:
    """Rows of a catalogue: some genes' variants, and their sites."""

    variants: pd.DataFrame
    sites: pd.DataFrame

    @property
    def chrom(self) -> str:
        return self.sites["chrom"][self.variants["site"].iloc[0]]


class Chunks:
    """A catalogue's variants, cut between genes into chunks of about `chunk_size`. Each is made when asked for."""

    def __init__(self, variants: pd.DataFrame, sites: pd.DataFrame, people: int, *, by_chromosome: bool) -> None:
        self.variants, self.sites = variants, sites
        gene_starts = np.flatnonzero(np.diff(pd.factorize(variants["gene"])[0], prepend=-1))
        first_in_chunk = np.diff(gene_starts // chunk_size(people), prepend=-1) > 0
        if by_chromosome:
            chroms = pd.factorize(sites["chrom"][variants["site"].to_numpy()[gene_starts]])[0]
            first_in_chunk |= np.diff(chroms, prepend=-1) != 0
        self.starts = np.append(gene_starts[first_in_chunk], len(variants))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> Chunk:
        # Taking rows copies them, where a slice would carry the whole catalogue's text to a worker.
        rows = self.variants.take(np.arange(self.starts[number], self.starts[number + 1]))
        return Chunk(rows, self.sites.loc[np.unique(rows["site"])])
