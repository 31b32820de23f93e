"""Genes as stretches of the genome: intervals as they are, or the exons of gene models with a margin for splicing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.base.text import plain_name
from hiervar.core.regions import pairs_within, widen
from hiervar.core.variant_keys import all_placements, genome_order, normalise_chrom
from hiervar.io.annotations.matching import why_apart
from hiervar.io.annotations.rows import Annotations, Annotator
from hiervar.io.files import all_lines
from hiervar.io.table.cells import Table

SPLICE_MARGIN = 8  # the Sequence Ontology's splice region ends this far into the intron

_FEATURE = re.compile(r"[^\t#]+\t[^\t]*\t[^\t]+\t[0-9]+\t[0-9]+\t[^\t]*\t[-+.?]\t[012.]\t")
_ATTRIBUTE = re.compile(r'(?:^|;) *(ID|Parent|Name|gene_name|gene_id|gene)[= ] *"?([^";]+)')
_EXONS = ("exon", "cds")

type Feature = tuple[str, str, int, int, dict[str, str]]  # contig, type, start, end, attributes


@dataclass(frozen=True)
class Intervals(Annotator):
    """Genes as regions. A gene may have several."""

    table: Table  # the gene of each interval
    bounds: pd.DataFrame  # its region, counted from 1

    def gene_names(self) -> pd.Series:
        return Annotations.unmatched(self.table).genes()

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        names = self.gene_names()
        return self.bounds.iloc[names.index[names.isin(genes)]].reset_index(drop=True)

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        places = all_placements(sites)  # an indel is in a gene if it can be written there
        places = places.iloc[genome_order(places)] if len(places) > len(sites) else places
        rows, place = pairs_within(self.bounds, places)
        rows, site = pd.DataFrame({"row": rows, "site": places.index[place]}).drop_duplicates().to_numpy().T
        if not len(rows) and not partial:
            chrom, start, end = self.bounds.iloc[0]
            raise InputError(
                f"No variant lies in an interval of {self.table.name}. It has {chrom}:{start - 1}-{end}; the study "
                f"has {examples(sites['variant_id'])}. {why_apart(sites, set(self.bounds['chrom']))}."
            )
        return Annotations(self.table.take(rows), site)


def bed_intervals(table: Table, chrom: str, start: str, end: str, gene: str) -> Intervals:
    """Check these columns of a table, and make intervals of them."""
    starts, ends = table.numbers(start, whole=True), table.numbers(end, whole=True)
    table.refuse(start, np.isnan(starts), "Give every interval its start.")
    table.refuse(end, ~(ends >= starts), "Give every interval an end that is not before its start.")
    table.refuse(chrom, table.text(chrom).isna(), "Give every interval its chromosome.")
    table.refuse(gene, table.text(gene).isna(), "Give every interval the name of its gene.")
    # BED counts from 0. Elsewhere a start is mostly the gene's first base; if not, one base too many does no harm.
    from_one = (
        ".bed" not in table.name.lower()
        and plain_name(start) not in ("chromstart", "txstart")
        and not start.isdecimal()
    )
    starts = np.maximum(starts, 1) if from_one else starts + 1
    bounds = {"chrom": normalise_chrom(table.text(chrom)), "start": starts.astype(int), "end": ends.astype(int)}
    return Intervals(Table(table.text(gene).to_frame("gene"), table.name), pd.DataFrame(bounds))


def is_gene_model(first_lines: Sequence[str]) -> bool:
    return any(line.startswith("##gff-version") or _FEATURE.match(line) for line in first_lines)


def read_gene_models(path: Path) -> Intervals:
    """Read a GTF or GFF3 file, whose lines may come in any order.

    A gene is named by gene_name or Name, or else by its id.
    """
    parents: dict[tuple[str, str], dict[str, str]] = {}
    parts: dict[tuple[str, bool, int, int, tuple[tuple[str, str], ...]], None] = {}  # a GTF repeats shared exons
    for contig, kind, start, end, attributes in _features(path):
        if "ID" in attributes and kind not in _EXONS:
            parents[contig, attributes["ID"]] = attributes
        if kind in _EXONS or kind.endswith("gene"):
            parts[contig, kind in _EXONS, start, end, tuple(attributes.items())] = None
    rows = [
        (contig, start, end, is_exon, gene)
        for contig, is_exon, start, end, attributes in parts
        for gene in _genes(contig, dict(attributes), parents)
    ]
    if not rows:
        raise InputError(f"{path.name} has no exon, CDS or gene that is named by gene_name, gene_id, Name or ID.")
    frame = pd.DataFrame(rows, columns=["chrom", "start", "end", "is_exon", "gene"])
    return model_intervals(frame, path.name)


def model_intervals(frame: pd.DataFrame, name: str) -> Intervals:
    """Make genes from rows of chrom, start, end, is_exon and gene. A gene is its exons if it has any.

    Genes of one name are merged within a chromosome. The first chromosome keeps the name, and the others are marked, as
    in SHOX@Y.
    """
    frame = frame.assign(chrom=normalise_chrom(frame["chrom"])).drop_duplicates()
    frame = frame[frame["is_exon"] == frame.groupby(["gene", "chrom"])["is_exon"].transform("any")]
    frame = frame.iloc[genome_order(frame.assign(pos=frame["start"], ref="", alt=""))].reset_index(drop=True)
    elsewhere = frame["chrom"] != frame.groupby("gene")["chrom"].transform("first")
    genes = frame["gene"].mask(elsewhere, frame["gene"] + "@" + frame["chrom"])
    bounds = widen(frame[["chrom", "start", "end"]], SPLICE_MARGIN * frame["is_exon"])
    bounds["start"] = bounds["start"].clip(lower=1)
    return Intervals(Table(genes.to_frame("gene"), name), bounds)


def _features(path: Path) -> Iterator[Feature]:
    for number, line in enumerate(all_lines(path), 1):
        if line.startswith("##FASTA"):
            return
        if line.startswith(("#", "track ", "browser ")) or not line.strip():
            continue
        if not _FEATURE.match(line):
            raise InputError(
                f"{path.name}, row {number}: found {line[:60]!r}. A line of GTF or GFF3 has nine tab-separated "
                "columns, with the start and end in the fourth and fifth. Copy or make the file again."
            )
        contig, _, kind, start, end, _, _, _, attributes = line.split("\t", 8)
        yield contig, kind.lower(), int(start), int(end), dict(_ATTRIBUTE.findall(attributes.strip()))


def _genes(contig: str, feature: dict[str, str], parents: dict[tuple[str, str], dict[str, str]]) -> list[str]:
    """Name the features at the top of this one's ancestry. Each is visited once, even if the file has a cycle."""
    names, pending, seen = [], [feature], set[str]()
    while pending:
        current = pending.pop()
        above = current["Parent"].split(",") if "Parent" in current else []
        if known := [name for name in above if (contig, name) in parents]:
            pending += [parents[contig, name] for name in known if name not in seen]
            seen.update(known)
            continue
        # In an excerpt that lacks the parent, Name and ID are those of an exon or transcript, and not of its gene.
        labels = ("gene_name", "gene", "gene_id", "Parent") if above else ("gene_name", "Name", "gene", "gene_id", "ID")
        names += [unquote(current[label]).removeprefix("gene:") for label in labels if label in current][:1]
    return names
