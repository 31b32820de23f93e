"""Genes as stretches of the genome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs import keys
from hiervar.inputs.annotations import Annotations
from hiervar.inputs.table import Table, examples


@dataclass(frozen=True)
class Intervals:
    """Genes as BED intervals, which leave out their start and include their end. A gene may have several."""

    table: Table  # the gene of each interval
    bounds: pd.DataFrame  # chrom, start, end

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return pd.Series(dtype="str")

    def gene_names(self) -> pd.Series:
        return Annotations(self.table, np.zeros(len(self.bounds), dtype=int)).genes()

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        names = self.gene_names()
        bounds = self.bounds.iloc[names.index[names.isin(genes)]]
        return bounds.assign(start=bounds["start"] + 1).reset_index(drop=True)

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        chroms = pd.Index(sites["chrom"].unique())
        place = keys.genome_coordinate(chroms, sites["chrom"], sites["pos"])
        first, last = (
            np.searchsorted(place, keys.genome_coordinate(chroms, self.bounds["chrom"], self.bounds[edge]), "right")
            for edge in ("start", "end")
        )
        sizes = last - first
        if not sizes.any() and not partial:
            chrom, start, end = self.bounds.iloc[0]
            raise InputError(
                f"No variant lies in an interval of {self.table.name}. It has {chrom}:{start}-{end}; the study has "
                f"{examples(sites['variant_id'])}. Check that both use the same genome build."
            )
        rows = np.repeat(np.arange(len(sizes)), sizes)
        site = np.arange(len(rows)) + (last - np.cumsum(sizes))[rows]
        return Annotations(self.table.take(rows), site)


def bed_intervals(table: Table, chrom: str, start: str, end: str, gene: str) -> Intervals:
    """Check these columns of a table, and make intervals of them."""
    starts, ends = table.numbers(start, whole=True), table.numbers(end, whole=True)
    table.refuse(start, np.isnan(starts), "Give every interval its start.")
    table.refuse(end, ~(ends >= starts), "Give every interval an end that is not before its start.")
    table.refuse(chrom, table.text(chrom).isna(), "Give every interval its chromosome.")
    table.refuse(gene, table.text(gene).isna(), "Give every interval the name of its gene.")
    # Outside BED, a start is mostly the gene's first base. If it is not, one base too many does no harm.
    if ".bed" not in table.name.lower() and start.lower() == "start":
        starts = np.maximum(starts - 1, 0)
    bounds = {"chrom": keys.normalise_chrom(table.text(chrom)), "start": starts.astype(int), "end": ends.astype(int)}
    return Intervals(Table(table.text(gene).to_frame("gene"), table.name), pd.DataFrame(bounds))
