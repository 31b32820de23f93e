"""Counts of carriers among cases and controls, presented as the genotypes of stand-in people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hiervar.base.arrays import Ints
from hiervar.core.calls import AlleleCalls, minor_allele_genotypes
from hiervar.core.genotypes import Genotypes
from hiervar.io.genotypes.source import Listing
from hiervar.io.summaries.cohorts import CohortInput
from hiervar.io.summaries.counts.table import Counts


@dataclass
class CountSource:
    """Gives each variant a run of consecutive cases, and one of controls, as heterozygous carriers.

    `summarised` holds the same counts as a cohort, which can be combined with others.
    """

    name: str
    alleles: Listing
    counts: Ints  # listed sites x (cases, controls)
    totals: Ints
    summarised: CohortInput
    _first: Ints = field(init=False)

    @classmethod
    def of(cls, counts: Counts, summarised: CohortInput) -> Self:
        carriers = np.column_stack([np.nan_to_num(tally.alleles[0]) for tally in counts.tallies])
        return cls(counts.name, counts.listing, carriers.astype(int), counts.sizes[:, 0], summarised)

    def stamp(self) -> Sequence[object]:
        return self.counts, self.totals

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.alleles

    def seat_carriers(self, sites: pd.DataFrame, variants: pd.DataFrame) -> None:
        """Lay each gene's runs end to end, rarest first, so that only frequent variants can wrap round and overlap."""
        site, gene = variants["site"].to_numpy(), pd.factorize(variants["gene"])[0]
        n_sites = len(sites)
        links = coo_array((np.ones(len(site)), (site, n_sites + gene)), shape=(n_sites + gene.max() + 1,) * 2)
        group = connected_components(links, directed=False)[1][:n_sites]  # genes that share a variant go together
        listed = sites["listed"].to_numpy()
        order = listed[np.lexsort((self.counts[listed].sum(axis=1), group))]
        self._first = np.zeros_like(self.counts)
        self._first[order] = np.cumsum(self.counts[order], axis=0) - self.counts[order]

    def read(self, sites: pd.DataFrame) -> Genotypes:
        columns = []
        for site in sites["listed"]:
            cases, controls = (
                np.sort((first + np.arange(count)) % total)
                for first, count, total in zip(self._first[site], self.counts[site], self.totals, strict=True)
            )
            people = np.concatenate([cases, self.totals[0] + controls])
            columns.append(AlleleCalls(people, np.ones(len(people), dtype=np.int8)))
        return minor_allele_genotypes(columns, int(self.totals.sum()))
