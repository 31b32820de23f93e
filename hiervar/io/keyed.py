"""Scores and genes from a table whose rows name variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hiervar.arrays import Bools
from hiervar.inputs import keys
from hiervar.inputs.annotations import Annotations
from hiervar.inputs.builds import check_build
from hiervar.inputs.spellings import RowKeys, row_keys
from hiervar.inputs.table import Table


@dataclass(frozen=True)
class KeyedTable:
    """A table, and its rows' variants under each column that could give them, such as one per genome build."""

    table: Table
    readings: dict[str, RowKeys]

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(table, row_keys(table))

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        def are_known(some: pd.DataFrame) -> Bools:
            return np.bincount(self._best_reading(some)[1]["site"], minlength=len(some)) > 0

        known = are_known(sites := sites[keys.KEY_COLUMNS].reset_index(drop=True))
        reverse = keys.make_keys(*(sites[name][~known] for name in ("chrom", "pos", "alt", "ref")))
        return pd.concat([sites["variant_id"][known], reverse["variant_id"][are_known(reverse)]])

    def gene_names(self) -> pd.Series:
        return Annotations(self.table, np.zeros(len(self.table.frame), dtype=int)).genes()

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        names = self.gene_names()
        names = names[names.isin(genes)]
        spans = []
        for reading in self.readings.values():
            rows = reading.rows.iloc[names.index].assign(gene=names.array).dropna(subset="variant_id")
            if (rows["chrom"] == keys.NO_CHROMOSOME).any():
                return None
            spans.append(rows.groupby(["gene", "chrom"], as_index=False)["pos"].agg(start="min", end="max"))
        found = pd.concat(spans, ignore_index=True)
        # A VCF puts a deletion one base before the position that VEP and ANNOVAR give.
        return found.assign(start=(found["start"] - 1).clip(lower=1))[["chrom", "start", "end"]]

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        column, pairs = self._best_reading(sites)
        rows = self.readings[column].rows
        if pairs.empty or column in self.table.find_all(keys.ID):
            pairs = pd.concat([pairs, *self._by_id(sites, rows, pairs)]).drop_duplicates()
        matched = pairs["site"].nunique()
        check_build(self.table.name, sites, rows, matched, partial=partial)
        build = f", by {column!r}" if len(self.readings) > 1 else ""
        notes.append(f"{self.table.name} matches {matched:,} of the {len(sites):,} variants{build}.")
        return Annotations(self.table.take(pairs["row"].to_numpy()), pairs["site"].to_numpy())

    def _best_reading(self, sites: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        by_column = {column: reading.pairs(sites) for column, reading in self.readings.items()}
        return max(by_column.items(), key=lambda item: item[1]["site"].nunique())

    def _by_id(self, sites: pd.DataFrame, rows: pd.DataFrame, pairs: pd.DataFrame) -> list[pd.DataFrame]:
        """Match the remaining rows to the source's own ids. One that several alleles share could mean any of them."""
        own, found = sites["file_id"].dropna().drop_duplicates(keep=False), []
        remaining = np.bincount(pairs["row"], minlength=len(rows)) == 0
        for column in self.table.find_all(keys.ID):
            place = pd.Index(own).get_indexer(self.table.text(column))
            row = np.flatnonzero(remaining & (place >= 0))
            site = own.index[place[row]]
            if column not in self.readings:  # an rsID names every allele at its position, and the row names only one
                ours, theirs = sites.loc[site], rows.iloc[row]
                same = (ours["chrom"] == keys.NO_CHROMOSOME).to_numpy() | (ours["alt"].array == theirs["alt"].array)
                row, site = row[same], site[same]
            found.append(pd.DataFrame({"row": row, "site": site}))
        return found
