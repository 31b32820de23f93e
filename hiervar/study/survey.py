"""Read the rare variants of a sample of the genome, which is enough to find relatives and learn the background."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from hiervar.base.arrays import Floats, Ints
from hiervar.base.workers import Progress, Workers, is_heavy
from hiervar.core.limits import variants_at_once
from hiervar.io.genotypes.source import Source

BLOCK = 1000  # sites that are read together
SAMPLED_BLOCKS = 80
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Sample:
    """Rare variants, in genome order.

    Attributes
    ----------
    sites : their row numbers
    dosage : people x variants, without traces
    missing_sums : variants x the survey's vectors, each summed over the people without a call
    """

    sites: Ints
    dosage: csc_array
    missing_sums: Floats

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        parts = sorted(parts, key=lambda part: part.sites[:1].tolist())
        sites, sums = (np.concatenate([getattr(part, name) for part in parts]) for name in ("sites", "missing_sums"))
        return cls(sites, hstack([part.dosage for part in parts], "csc"), sums)

    def load(self, sites: Ints) -> Floats:
        """Count each person's alleles at these sites."""
        return self.dosage @ np.isin(self.sites, sites).astype(float)


@dataclass(frozen=True)
class Survey:
    """Reads a source's sites in blocks, in an order whose every start is spread evenly over the genome.

    Missing calls can far outnumber carriers, so only their sums over `vectors` (people x any) are kept.
    """

    source: Source
    sites: pd.DataFrame
    vectors: Floats
    workers: Workers
    progress: Progress

    @property
    def people(self) -> int:
        return len(self.vectors)

    @property
    def blocks(self) -> int:
        return -(-len(self.sites) // BLOCK)

    def read(self, start: int, stop: int, most_alleles: float) -> list[Sample]:
        """Read from the start-th block in that order. Only variants with at most so many minor alleles are kept."""
        order = np.argsort(np.arange(self.blocks) * _GOLDEN % 1)
        numbers = sorted(order[start:stop].tolist())
        work = partial(_read, self.source, most_alleles, self.vectors)
        parts = []
        for _, part in self.workers.map(
            work, self._block, numbers, heavy=is_heavy(len(numbers) * BLOCK // 4, self.people)
        ):
            parts.append(part)
            self.progress("Checking relatives and the background", start + len(parts), start + len(numbers))
        return parts

    def load(self, start: int, most_alleles: float) -> Floats:
        """Count each person's rare alleles, from the start-th block on."""
        load = np.zeros(self.people)
        for first in range(start, self.blocks, SAMPLED_BLOCKS):
            load += sum(part.load(part.sites) for part in self.read(first, first + SAMPLED_BLOCKS, most_alleles))
        return load

    def _block(self, number: int) -> pd.DataFrame:
        return self.sites.take(np.arange(number * BLOCK, min((number + 1) * BLOCK, len(self.sites))))


def _read(source: Source, most_alleles: float, vectors: Floats, sites: pd.DataFrame) -> Sample:
    size = variants_at_once(len(vectors))
    pieces = (sites.iloc[start : start + size] for start in range(0, len(sites), size))
    return Sample.join([_read_piece(source, most_alleles, vectors, piece) for piece in pieces])


def _read_piece(source: Source, most_alleles: float, vectors: Floats, sites: pd.DataFrame) -> Sample:
    genotypes = source.read(sites)
    # Alleles that only males can have would make the load, and the background, a matter of sex.
    rare = np.flatnonzero(genotypes.usable & (genotypes.mac <= most_alleles) & (genotypes.lacking == 0))
    dosage = genotypes.without_traces[:, rare]
    return Sample(sites.index.to_numpy()[rare], dosage, genotypes.missing[:, rare].T @ vectors)
