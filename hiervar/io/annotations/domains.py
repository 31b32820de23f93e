"""Protein domains, from a table of residues or from a BED file.

Residues are a start and an end under many names, such as aa_start or from, or one column of ranges such as 24-65. Bases
are counted as for genes, in `bed_intervals`.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.known_scores import DOMAIN, UNNAMED_DOMAIN
from hiervar.io.annotations.genes import bed_intervals
from hiervar.io.annotations.residues import UNIPROT
from hiervar.io.annotations.rows import GENE, Annotations, is_headerless
from hiervar.io.annotations.set_files import CHROMOSOME
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT, CHROM, ID
from hiervar.io.table.read import TableSource, read_table

LONGEST_PROTEIN = 40_000  # titin has under 36,000 residues


def _spellings(kinds: str, *edges: str) -> tuple[str, ...]:
    return tuple(name for kind in kinds.split() for edge in edges for name in (f"{kind} {edge}", f"{edge} {kind}"))


_OF_PROTEIN = "aa residue amino_acid protein interpro pfam envelope env alignment aln ali seq"
_FIRST, _LAST = _spellings(_OF_PROTEIN, "start", "from", "first"), _spellings(_OF_PROTEIN, "end", "stop", "to", "last")
# These may count residues or bases.
_START = ("start", "chromStart", "begin", "from", *_spellings("domain position pos location", "start"))
_END = ("end", "chromEnd", "stop", "to", *_spellings("domain position pos location", "end", "stop"))
_RANGES = ("Matches", "residues", "amino acids", "range", "Position(s)")
_FEATURES = ("Domain [FT]", "Zinc finger", "DNA binding")  # UniProt's columns
_GENE = ("Gene Names (primary)", "Gene Names", "HGNC", "Gene stable ID", "protein")  # besides the usual ones
_ACCESSION = (*UNIPROT, "Entry", "Protein Accession", "UniProt accession", "UniProtKB/Swiss-Prot ID", "seq id")
_ISOFORM = ("Protein stable ID", "Transcript stable ID", "Protein stable ID version", "Transcript stable ID version")
_NAME = ("domain name", DOMAIN, "name", "label", "hmm name", "Pfam name", "InterPro short description", "description")
_NAME_OR_ID = (*_NAME, "InterPro description", "signature description", "Pfam ID", "InterPro ID", "hmm acc")
# What marks a header. A word such as "from" is as likely in a title, and "domain" in a cell.
DOMAIN_HEADERS = tuple(
    name for name in (*_FIRST, *_START, *_END, "Matches", *_FEATURES[:1]) if name not in ("from", "to")
)

_RANGE = "([0-9]+) *(?:[.][.]|[-\u2013]) *([0-9]+)"
# A feature with an unknown end, or of another isoform (P38398-2:5..90), does not fit this.
_FEATURE = r'(?:^|; )[A-Z_]+ [<?]?([0-9]+)\.\.[>?]?([0-9]+)(?:; /note="([^"]*))?'


@dataclass(frozen=True)
class Domains:
    """The domains of one file, which `name` is.

    Each row of `intervals` has a `domain`, with its `start` and `end` counted from 1 and both included. They are
    bases if it has a `chrom`. Otherwise they are residues, and `gene`, `uniprot` and `isoform` say whose.
    """

    name: str
    intervals: pd.DataFrame

    @property
    def genomic(self) -> bool:
        return "chrom" in self.intervals


def holds_domains(table: Table) -> bool:
    """Tell whether a table can be nothing else. Genomic intervals may be genes, unless a column says otherwise."""
    if table.find((*ID, *ALT)):
        return False
    if _is_genomic(table):
        return bool(table.find(_NAME[:2]))
    has_edges = table.find((*_FIRST, *_START)) and table.find((*_LAST, *_END))
    return bool(table.find((*GENE, *_GENE, *_ACCESSION)) and (has_edges or table.find((*_RANGES, *_FEATURES))))


def read_domains(source: TableSource) -> Domains:
    table = read_table(source, "domains", (*CHROM, "gene", *DOMAIN_HEADERS), header_optional=True)
    if is_headerless(table):
        is_bed = ".bed" in table.name.lower() or table.text("1").str.fullmatch(CHROMOSOME).mean() > 0.5
        names = {"1": "chrom", "2": "chromStart"} if is_bed else {"1": "gene", "2": "start"}
        names |= {"3": "end", "4": "name", "11": "blockSizes", "12": "blockStarts"}
        if "3" in table.columns and table.is_numeric("2") and table.is_numeric("3"):
            table = replace(table, frame=table.frame.rename(columns=names))
    return domains_of(table)


def domains_of(table: Table) -> Domains:
    column = table.find(_NAME_OR_ID)
    names = table.text(column) if column else pd.Series(index=table.frame.index, dtype="str")
    names = names.fillna(UNNAMED_DOMAIN).reset_index(drop=True)
    if _is_genomic(table):
        intervals = _bases(table).join(names.rename(DOMAIN))
    else:
        spans = _residues(table)
        spans[DOMAIN] = spans.get(DOMAIN, names.reindex(spans.index)).fillna(UNNAMED_DOMAIN)
        intervals = _proteins(table).join(spans, how="right")
    if intervals.empty:
        raise InputError(f"{table.name} gives no domain a start and an end. Fill them in, or leave the file out.")
    # A name copied from a web page has no-break spaces, which nobody could type in a mask.
    intervals[DOMAIN] = intervals[DOMAIN].astype("str").str.normalize("NFKC")
    return Domains(table.name, intervals.drop_duplicates(ignore_index=True))


def _is_genomic(table: Table) -> bool:
    return bool(table.find(CHROM) and table.find(_START) and table.find(_END) and not table.find(_FIRST))


def _bases(table: Table) -> pd.DataFrame:
    """Return each row's interval, or in BED12 its blocks, which leave out the introns."""
    chrom, start, end = (table.find_all(names)[0] for names in (CHROM, _START, _END))
    bounds = bed_intervals(table, chrom, start, end, gene=chrom).bounds.reset_index(drop=True)
    sizes, offsets = table.find(["blockSizes"]), table.find(["blockStarts", "chromStarts"])
    if not (sizes and offsets):
        return bounds
    size, offset = (table.labels(c).fillna("").str.findall("[0-9]+").reset_index(drop=True) for c in (sizes, offsets))
    table.refuse(offsets, (size.str.len() != offset.str.len()) | (size.str.len() == 0), "List a start for each block.")
    blocks = bounds.assign(size=size, offset=offset).explode(["size", "offset"])
    first = blocks["start"] + blocks.pop("offset").astype(int)
    return blocks.assign(start=first, end=first + blocks.pop("size").astype(int) - 1)


def _residues(table: Table) -> pd.DataFrame:
    """Return the `start` and `end` of the domains, indexed by row. A row may have several, or none."""
    start, end = table.find((*_FIRST, *_START)), table.find((*_LAST, *_END))
    if start and end:
        spans = pd.DataFrame({"start": table.numbers(start, whole=True), "end": table.numbers(end, whole=True)})
        spans = spans.dropna(how="all")
    elif features := table.find_all(_FEATURES):
        start = end = features[0]
        spans = pd.concat([_extract(table.text(column), _FEATURE) for column in features])
    elif start := (end := table.find(_RANGES)):
        cells = table.text(start)
        listed = cells.str.fullmatch(f"{_RANGE}(?: *[,;] *{_RANGE})*")
        table.refuse(start, cells.notna() & ~listed, "Write a domain's residues as 24-65.")
        # InterPro lists families too, each of which spans most of its protein.
        kind = table.find(["Type"])
        spans = _extract(cells.mask(table.text(kind) == "family") if kind else cells, _RANGE)
    else:
        raise InputError(
            f"{table.name} does not look like a file of domains: its columns are {examples(table.columns, 12)}. Give "
            "the columns gene, start, end and domain, counted in residues, or a BED file."
        )

    def refuse(column: str | None, bad: pd.Series, advice: str) -> None:
        table.refuse(str(column), np.isin(np.arange(len(table.frame)), spans.index[bad]), advice)

    refuse(start, ~(spans["start"] >= 1), "Give every domain its first residue, counted from 1.")
    refuse(end, ~(spans["end"] >= spans["start"]), "Give every domain a last residue that is not before its first.")
    refuse(end, spans["end"] > LONGEST_PROTEIN, "No protein is so long. Positions in the genome need a column chrom.")
    return spans.astype({"start": int, "end": int})


def _extract(cells: pd.Series, pattern: str) -> pd.DataFrame:
    found = cells.reset_index(drop=True).str.extractall(pattern).droplevel("match")
    return found.rename(columns={0: "start", 1: "end", 2: DOMAIN}).astype({"start": int, "end": int})


def _proteins(table: Table) -> pd.DataFrame:
    def text(column: str | None) -> pd.Series:
        return table.text(column).reset_index(drop=True) if column else pd.Series(index=rows, dtype="str")

    rows = pd.RangeIndex(len(table.frame))
    gene, accession = table.find((*GENE, *_GENE)), table.find(_ACCESSION)
    if not (gene or accession):
        raise InputError(f"{table.name} does not say which protein each domain is in. Add a column gene.")
    # UniProt lists a gene's former names after its own.
    names = text(gene).str.replace(r"\s.*", "", regex=True).set_axis(table.frame.index)
    genes = Annotations.unmatched(Table(names.to_frame("gene"), table.name)).genes()
    proteins = pd.DataFrame({"uniprot": text(accession).str.upper(), "isoform": text(table.find(_ISOFORM))})
    return proteins.join(genes.rename("gene"))[["gene", "uniprot", "isoform"]]
