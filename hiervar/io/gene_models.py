"""Genes from GTF and GFF3: their exons with a margin for splicing, or their span if they have no exons."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.keys import genome_order, normalise_chrom
from hiervar.inputs.table import Table
from hiervar.io.intervals import Intervals
from hiervar.io.lines import all_lines

SPLICE_MARGIN = 8  # the Sequence Ontology's splice region ends this far into the intron

_FEATURE = re.compile(r"[^\t#]+\t[^\t]*\t[^\t]+\t[0-9]+\t[0-9]+\t[^\t]*\t[-+.?]\t[012.]\t")
_ATTRIBUTE = re.compile(r'(?:^|;) *(ID|Parent|Name|gene_name|gene_id|gene)[= ] *"?([^";]+)')
_EXONS = ("exon", "cds")

type Feature = tuple[str, str, int, int, dict[str, str]]  # contig, type, start, end, attributes


def is_gene_model(first_lines: Sequence[str]) -> bool:
    return any(line.startswith("##gff-version") or _FEATURE.match(line) for line in first_lines)


def read_gene_models(path: Path) -> Intervals:
    """Read a GTF or GFF3 file, whose lines may come in any order."""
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
    frame = pd.DataFrame(rows, columns=["chrom", "start", "end", "is_exon", "gene"]).drop_duplicates()
    frame["chrom"] = normalise_chrom(frame["chrom"])
    frame = frame[frame["is_exon"] == frame.groupby(["gene", "chrom"])["is_exon"].transform("any")]
    frame = frame.iloc[genome_order(frame.assign(pos=frame["start"], ref="", alt=""))].reset_index(drop=True)
    elsewhere = frame["chrom"] != frame.groupby("gene")["chrom"].transform("first")
    genes = frame["gene"].mask(elsewhere, frame["gene"] + "@" + frame["chrom"])
    margin = SPLICE_MARGIN * frame["is_exon"]
    bounds = frame[["chrom"]].assign(start=(frame["start"] - 1 - margin).clip(lower=0), end=frame["end"] + margin)
    return Intervals(Table(genes.to_frame("gene"), path.name), bounds)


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
