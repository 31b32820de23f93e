"""Scores and genes from tables: keyed by variant, or as intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.errors import InputError
from hiervar.inputs import keys
from hiervar.inputs.annotations import GENE, Annotations
from hiervar.inputs.table import Table, examples
from hiervar.io.tables import TableSource, read_table
from hiervar.scores import CANONICAL_NAMES

ANNOTATION_NAMES = (*keys.KEY_NAMES, *GENE, *CANONICAL_NAMES)
_START, _END = ("start", "chromStart"), ("end", "chromEnd", "stop")
_BEYOND_CHANCE = 20  # matches


@dataclass(frozen=True)
class KeyedTable:
    """A table whose rows name variants, by position and alleles or by id."""

    table: Table

    def __post_init__(self) -> None:
        if not keys.position_columns(self.table) and not self.table.find(keys.ID):
            raise keys.no_key_error(self.table)

    @cached_property
    def _keys(self) -> dict[str, pd.DataFrame]:
        """The keys under each column of positions, or else those that the ids spell out."""
        if positions := keys.position_columns(self.table):
            return {column: keys.keys_from_columns(self.table, column) for column in positions}
        column = self.table.find_all(keys.ID)[0]
        return {column: keys.keys_from_ids(self.table.text(column))}

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return pd.concat([frame["variant_id"] for frame in self._keys.values()])

    def gene_names(self) -> pd.Series:
        return Annotations(self.table, np.zeros(len(self.table.frame), dtype=int)).genes()

    def match(self, sites: pd.DataFrame, notes: list[str]) -> Annotations:
        index = pd.Index(sites["variant_id"])
        by_column = {column: index.get_indexer(frame["variant_id"]) for column, frame in self._keys.items()}
        column = max(by_column, key=lambda column: (by_column[column] >= 0).sum())
        site = by_column[column]
        rows = np.flatnonzero(site >= 0)
        by_key = len(rows) > 0 and bool(keys.position_columns(self.table))
        pairs = pd.concat(
            [pd.DataFrame({"row": rows, "site": site[rows]}), *([] if by_key else self._by_id(sites, site))]
        )
        pairs = pairs.drop_duplicates()
        matched = pairs["site"].nunique()
        self._check(sites, self._keys[column], matched)
        build = f", by {column!r}" if len(by_column) > 1 else ""
        notes.append(f"{self.table.name} matches {matched:,} of the {len(sites):,} variants{build}.")
        return Annotations(self.table.take(pairs["row"].to_numpy()), pairs["site"].to_numpy())

    def _by_id(self, sites: pd.DataFrame, site: Ints) -> Iterator[pd.DataFrame]:
        """Match the remaining rows to the source's own ids. One that several alleles share could mean any of them."""
        own = sites["file_id"].dropna().drop_duplicates(keep=False)
        for column in self.table.find_all(keys.ID):
            place = pd.Index(own).get_indexer(self.table.text(column))
            rows = np.flatnonzero((site < 0) & (place >= 0))
            yield pd.DataFrame({"row": rows, "site": own.index[place[rows]]})

    def _check(self, sites: pd.DataFrame, rows: pd.DataFrame, matched: int) -> None:
        possible = min(len(sites), rows["variant_id"].nunique())
        too_few = matched == 0 or matched < min(_BEYOND_CHANCE, possible / 10)
        # A table of every possible substitution matches a quarter of another build's variants by chance.
        if too_few or (matched < len(sites) / 2 and _reference_differs(sites, rows)):
            raise InputError(
                f"{self.table.name} matches only {matched:,} of the {len(sites):,} variants "
                f"({matched / len(sites):.1%}). It has {examples(rows['variant_id'])}; the study has "
                f"{examples(sites['variant_id'])}. Check that both use the same genome build and the same ids."
            )


def _reference_differs(sites: pd.DataFrame, rows: pd.DataFrame) -> bool:
    bases = [f[["chrom", "pos"]].assign(base=f["ref"].str[:1]).drop_duplicates() for f in (sites, rows)]
    shared = bases[0][bases[0]["chrom"] != keys.NO_CHROMOSOME].merge(bases[1], on=["chrom", "pos"])
    return len(shared) >= _BEYOND_CHANCE and (shared["base_x"] != shared["base_y"]).mean() > 0.5


@dataclass(frozen=True)
class Intervals:
    """Genes as BED intervals, which leave out their start and include their end. A gene may have several."""

    table: Table  # the gene of each interval
    bounds: pd.DataFrame  # chrom, start, end

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return pd.Series(dtype="str")

    def gene_names(self) -> pd.Series:
        return self.table.text("gene").dropna()

    def match(self, sites: pd.DataFrame, notes: list[str]) -> Annotations:
        chroms = pd.Index(sites["chrom"].unique())
        place = keys.genome_coordinate(chroms, sites["chrom"], sites["pos"])
        first, last = (
            np.searchsorted(place, keys.genome_coordinate(chroms, self.bounds["chrom"], self.bounds[edge]), "right")
            for edge in ("start", "end")
        )
        sizes = last - first
        if not sizes.any():
            chrom, start, end = self.bounds.iloc[0]
            raise InputError(
                f"No variant lies in an interval of {self.table.name}. It has {chrom}:{start}-{end}; the study has "
                f"{examples(sites['variant_id'])}. Check that both use the same genome build."
            )
        rows = np.repeat(np.arange(len(sizes)), sizes)
        site = np.arange(len(rows)) + (last - np.cumsum(sizes))[rows]
        return Annotations(self.table.take(rows), site)


def read_annotations(source: TableSource) -> KeyedTable:
    """Read a table of scores, consequences or genes."""
    return KeyedTable(read_table(source, "annotations", ANNOTATION_NAMES))


def read_genes(source: TableSource) -> KeyedTable | Intervals:
    """Read a BED file, a two-column list of gene and variant, or a table of variants with a gene column."""
    table = read_table(source, "genes", (*keys.KEY_NAMES, *GENE, *_START, *_END), header_optional=True)
    gene, columns = table.find(GENE), table.columns
    if gene and (keys.position_columns(table) or table.find(keys.ID)) and not table.find(_END):
        return KeyedTable(table)
    if len(columns) == 2:
        variant = table.find(keys.ID)
        # Without names to go by, the gene comes first unless that column is the more varied.
        gene = gene or min((c for c in columns if c != variant), key=lambda c: table.text(c).nunique())
        variant = next(column for column in columns if column != gene)
        return KeyedTable(replace(table, frame=table.frame[[gene, variant]].set_axis(["gene", "variant_id"], axis=1)))
    named = [table.find(names) for names in (keys.CHROM, _START, _END, (*GENE, "name"))]
    if all(named):
        return _intervals(table, *map(str, named))
    if len(columns) >= 4 and not any(named) and table.is_numeric(columns[1]) and table.is_numeric(columns[2]):
        return _intervals(table, *columns[:4])
    raise InputError(
        f"{table.name} does not look like a gene file: its first row of data is {examples(table.frame.iloc[0], 5)}. "
        "Give a BED file (chrom, start, end, gene), or two columns (gene, variant)."
    )


def _intervals(table: Table, chrom: str, start: str, end: str, gene: str) -> Intervals:
    starts, ends = table.numbers(start, whole=True), table.numbers(end, whole=True)
    table.refuse(end, ~(ends >= starts), "An interval needs a start, and an end that is not before it.")
    table.refuse(chrom, table.text(chrom).isna(), "Give every interval its chromosome.")
    table.refuse(gene, table.text(gene).isna(), "Give every interval the name of its gene.")
    bounds = {"chrom": keys.normalise_chrom(table.text(chrom)), "start": starts.astype(int), "end": ends.astype(int)}
    return Intervals(Table(table.text(gene).to_frame("gene"), table.name), pd.DataFrame(bounds))
