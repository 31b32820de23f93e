"""Tables of genes, known by their columns: intervals (BED, refFlat, BioMart), or lists of variants or ranges."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.io.annotations.genes import Intervals, bed_intervals, model_intervals
from hiervar.io.annotations.matching import KeyedTable
from hiervar.io.annotations.rows import GENE, is_headerless
from hiervar.io.annotations.set_files import CHROMOSOME, RANGE
from hiervar.io.table.cells import Table, list_items
from hiervar.io.table.keys import CHROM, ID

LISTS = ("variants", "variant_ids", "snps", "markers", "ranges", "range", "regions", "region", "intervals", "interval")

_CHROM = (*CHROM, "Chromosome/scaffold name", "chromosome_name", "seqname")
_EXON = [("Exon region start (bp)", "Exon region end (bp)"), ("exon_chrom_start", "exon_chrom_end")]
_SPAN = [("chromStart", "chromEnd"), ("txStart", "txEnd"), ("start", "end"), ("start", "stop")]
_SPAN += [("start_position", "end_position"), ("start_pos", "end_pos")]
_SPAN += [(f"{part} start{unit}", f"{part} end{unit}") for part in ("gene", "transcript") for unit in (" (bp)", "")]
_BOUNDS = [*_EXON, *_SPAN]
_SYMBOLS, _IDS = ("external_gene_name", "name2"), ("Gene stable ID", "ensembl_gene_id")
GENE_TABLE_NAMES = (*LISTS, *_CHROM, *_SYMBOLS, *_IDS, *(name for pair in _BOUNDS for name in pair))

# The formats without a header, told apart by the places of their strand and of their lists of exons.
_GENE_PRED = "name chrom strand txStart txEnd cdsStart cdsEnd exonCount exonStarts exonEnds"
_LAYOUTS = (
    "chrom chromStart chromEnd name score strand thickStart thickEnd itemRgb blockCount blockSizes blockStarts",
    f"bin {_GENE_PRED} score name2",
    f"{_GENE_PRED} score name2",
    f"geneName {_GENE_PRED}",
    _GENE_PRED,
)
_EXON_LISTS = ("exonStarts", "exonEnds", "blockSizes", "blockStarts")
_IDS_IN_CELL = r"\brs[0-9]|[0-9][:_-][ACGT]+[:_/-][ACGT]"
_NUMBERS = r"[0-9]+(, ?[0-9]+)*,?"


def gene_intervals(table: Table) -> Intervals | KeyedTable | None:
    """Return the genes of a table whose columns are those of intervals. Where it gives exons, a gene is its exons."""
    if not table.find(_CHROM):
        if _is_set_list(table):
            return gene_lists(replace(table, frame=table.frame.iloc[:, [0, 3]].set_axis(["gene", "variants"], axis=1)))
        table = _with_standard_names(table)
    chrom, names = table.find(_CHROM), table.find_all([*_SYMBOLS, *GENE, *_IDS]) or table.find_all(["name"])
    bounds = next((pair for pair in _BOUNDS if all(table.find([name]) for name in pair)), None)
    if not (chrom and names and bounds):
        return None
    genes = table.text(names[0])
    for column in names[1:]:
        genes = genes.fillna(table.text(column))
    table = replace(table, frame=table.frame.assign(**{names[0]: genes.fillna("").array}))
    if not table.find(CHROM) and genes.count():  # BioMart also lists the genes that have no name
        table = table.take(genes.notna().to_numpy())
    start, end = (table.find_all([name])[0] for name in bounds)
    intervals = bed_intervals(table, chrom, start, end, names[0])
    rows = intervals.bounds.assign(gene=intervals.table.cells("gene").array)
    exons = rows if bounds in _EXON else _exons(table, rows)
    return (
        intervals if exons is None else model_intervals(exons.assign(is_exon=True).reset_index(drop=True), table.name)
    )


def gene_lists(table: Table) -> Intervals | KeyedTable:
    """Return the genes of a table in which each row has a gene, and one or several of its variants or ranges."""
    column = table.find_all([*ID, *LISTS])[0]
    cells = table.text(column)
    frame = table.frame.drop(columns=column).assign(variant_id=cells.array)
    if cells.str.contains(r"[,\[]|[0-9ACGT]\s+(?:rs[0-9]|\w+[:_-][0-9])").any():
        lists = cells.map(list_items, na_action="ignore")
        frame = frame.assign(variant_id=lists.array).explode("variant_id").astype({"variant_id": "str"})
    table, items = replace(table, frame=frame), frame["variant_id"]
    if not items.str.fullmatch(RANGE).any():
        return KeyedTable.of(table)
    parts = items.str.replace(r":([0-9]+)$", r":\1-\1", regex=True).str.extract(f"^{RANGE}$")
    table.refuse("variant_id", parts[0].isna(), "List either ranges, as in 17:43044295-43125483, or variants.")
    ranges = parts.set_axis(["chrom", "start", "end"], axis=1).assign(gene=table.cells(table.find_all(GENE)[0]).array)
    return bed_intervals(Table(ranges, table.name), "chrom", "start", "end", "gene")


def _is_set_list(table: Table) -> bool:
    """Tell REGENIE's set, chromosome, position and variants from BED, when they were saved as a table."""
    if not (is_headerless(table) and len(table.columns) == 4):
        return False
    return bool(
        table.labels("2").str.fullmatch(CHROMOSOME).all() and table.labels("4").str.contains(_IDS_IN_CELL).all()
    )


def _with_standard_names(table: Table) -> Table:
    """Name the columns of the format that the cells fit, or else those of plain BED."""
    columns = table.columns
    for names in map(str.split, _LAYOUTS if is_headerless(table) else ()):
        if len(names) <= len(columns):
            named = replace(table, frame=table.frame.iloc[:, : len(names)].set_axis(names, axis=1))
            fitting = named.labels("strand").isin(["+", "-", "."])
            for name in set(names) & set(_EXON_LISTS):
                fitting &= named.labels(name).str.fullmatch(_NUMBERS)
            if fitting.all():
                return named
            if "txStart" in names and fitting.mean() >= 0.5:  # a faulty BED12 is still plain BED
                advice = "Unlike the other rows, this is no transcript with a strand and exons. Correct or remove it."
                table.refuse(columns[0], ~fitting, advice)
    unnamed = not table.find([*GENE, "name", *(name for pair in _BOUNDS for name in pair)])
    if unnamed and len(columns) >= 4 and table.is_numeric(columns[1]) and table.is_numeric(columns[2]):
        return replace(table, frame=table.frame.iloc[:, :4].set_axis(_LAYOUTS[0].split()[:4], axis=1))
    return table


def _exons(table: Table, transcripts: pd.DataFrame) -> pd.DataFrame | None:
    """Return a row for each exon that the table lists, counted from 1, or None if it lists none."""
    columns = table.find_all(_EXON_LISTS[:2]) or table.find_all(_EXON_LISTS[2:])
    if len(columns) != 2:
        return None
    (lengths, first), (others, second) = (_number_lists(table, column) for column in columns)
    table.refuse(columns[1], lengths != others, f"Give one number for each of those in {columns[0]!r}.")
    exons = transcripts.iloc[np.repeat(np.arange(len(transcripts)), lengths)]
    if table.find(_EXON_LISTS[:2]):
        return exons.assign(start=first + 1, end=second)
    starts = exons["start"].to_numpy() + second  # BED places its blocks from the start of the transcript
    return exons.assign(start=starts, end=starts + first - 1)


def _number_lists(table: Table, column: str) -> tuple[Ints, Ints]:
    """Return the length of each cell's list, and all their numbers in a row."""
    cells = table.labels(column)
    table.refuse(column, ~cells.str.fullmatch(_NUMBERS), "Give whole numbers joined by commas.")
    return cells.str.count("[0-9]+").to_numpy(), np.array(" ".join(cells).replace(",", " ").split(), dtype=np.int64)
