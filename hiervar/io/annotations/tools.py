"""What each annotation tool calls things. One function a tool recognises its columns, and adds the standard ones."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.series import per_distinct
from hiervar.base.text import plain_name
from hiervar.core.consequences import is_outside_gene
from hiervar.core.known_scores import CONSEQUENCE, IMPACT, IMPACT_FLAGS
from hiervar.io.annotations.matching import is_vep_output
from hiervar.io.annotations.rows import GENE, Annotations
from hiervar.io.table.cells import Table

_ANNOVAR_COLUMN = re.compile(r"(Func|ExonicFunc|Gene|AAChange)[._](\w*Gene\w*|wgEncode\w+|MANE\w*)", re.IGNORECASE)
_SPLICEAI_PART = re.compile(r"spliceai((acc|don)(gain|loss)|(pred)?ds[ad][gl])")


def standardise(table: Table) -> Table:
    """Return a table of annotations with its tool's conventions undone."""
    for convert in (_vep_extra, _alphamissense, _cadd, _dbnsfp, _annovar, _spliceai_parts, _without_neighbours):
        table = convert(table)
    return table


def is_tool_field(name: str) -> bool:
    """Tell whether a tool's function, or the fallback for consequences, reads a field of this name."""
    plain = plain_name(name)
    known = plain in map(plain_name, (*IMPACT, *IMPACT_FLAGS))
    return known or bool(_ANNOVAR_COLUMN.fullmatch(name) or _SPLICEAI_PART.fullmatch(plain))


def _with(table: Table, **columns: pd.Series) -> Table:
    return replace(table, frame=table.frame.assign(**{name: cells.array for name, cells in columns.items()}))


def _vep_extra(table: Table) -> Table:
    """VEP's default output keeps most fields in one column, as SYMBOL=BRCA1;SIFT=deleterious(0)."""
    if not (is_vep_output(table) and (extra := table.find(["Extra"]))):
        return table
    cells = table.text(extra).fillna("")
    fields = pd.DataFrame([dict(re.findall("([^;=]+)=([^;]*)", cell)) for cell in cells], dtype="str")
    return _with(table, **{name: fields[name] for name in fields if name not in table.columns})


def _alphamissense(table: Table) -> Table:
    """AlphaMissense's export of one protein has a plain "pathogenicity score"."""
    score = table.find(["pathogenicity score"])
    return _with(table, alphamissense=table.cells(score)) if score and table.find(["protein variant"]) else table


def _cadd(table: Table) -> Table:
    """To CADD, "splice" and SPLICE_SITE are the splice region. The essential bases are CANONICAL_SPLICE."""
    terms = table.find(["ConsDetail", CONSEQUENCE])
    if not (terms and table.find(["ConsDetail", "ConsScore", "AnnoType", "RawScore"])):
        return table
    region = re.compile(r"\bsplice(_site)?\b", re.IGNORECASE)
    cells = per_distinct(table.text(terms), lambda cells: cells.str.replace(region, "splice_region", regex=True))
    return _with(table, **{table.find([CONSEQUENCE]) or CONSEQUENCE: cells})


def _dbnsfp(table: Table) -> Table:
    """dbNSFP names no consequence, but gives the amino acids, with X for a stop."""
    before, after = table.find(["aaref"]), table.find(["aaalt"])
    if not (before and after):
        return table
    # From version 4, every list has one item for each transcript. Before, each score had transcripts of its own.
    if (gene := table.find(["genename"])) and not table.find(["pos(1-coor)"]):
        table = _one_gene_a_row(table, gene)
    ref, alt = table.text(before), table.text(after)
    position = table.find(["aapos"])
    at_start = table.text(position).str.fullmatch("1(;1)*") & (ref == "M") if position else False
    rules = {
        "": ref.isna() | alt.isna(),
        "synonymous": ref == alt,
        "stop_gained": alt == "X",
        "stop_lost": ref == "X",
        "start_lost": at_start,
    }
    terms = pd.Series(np.select(list(rules.values()), list(rules), "missense"), dtype="str")
    return table if table.find(IMPACT) else _with(table, **{IMPACT[0]: terms})


def _annovar(table: Table) -> Table:
    """ANNOVAR's columns end in the name of a gene set. Of several, the first is used, or RefSeq's for its symbols."""
    found = [match for match in map(_ANNOVAR_COLUMN.fullmatch, table.columns) if match]
    if not found:
        return table
    suffix = min((match[2] for match in found), key=lambda suffix: not suffix.lower().startswith("refgene"))
    named = {match[1].lower(): table.text(match[0]) for match in found if match[2] == suffix}
    named = {name: cells.str.replace(r"\x3b", ";") for name, cells in named.items()}  # as escaped in a VCF
    table = _with(table, **named)
    if "gene" in named:
        table = _one_gene_a_row(table, "gene", ["gene", "func"])
    region, effect = (
        table.text(name) if name in named else pd.Series(index=table.frame.index, dtype="str")
        for name in ("func", "exonicfunc")
    )
    # "exonic;splicing" is an exonic variant near the exon's edge, and so no splice-site variant.
    coding = region.isna() | region.str.contains(r"\bexonic\b", case=False)
    table = replace(table, frame=table.frame.drop(columns=["func", "exonicfunc"], errors="ignore"))
    return _with(table, consequence=effect.where(coding & effect.notna(), region.mask(coding)))


def _one_gene_a_row(table: Table, gene: str, columns: list[str] | None = None) -> Table:
    """Share out the `;` lists of a row that names several genes, wherever a list is as long as that of the genes."""
    genes = table.text(gene).fillna("").str.split(";")
    copies = np.array([len(names) if len(set(names)) > 1 else 1 for names in genes], dtype=int)
    if (copies == 1).all():
        return table
    row = np.repeat(np.arange(len(copies)), copies)
    shared = np.flatnonzero(copies[row] > 1)
    length, nth_copy = copies[row[shared]], shared - np.searchsorted(row, row[shared])
    frame = table.frame.iloc[row].copy()
    for k, column in enumerate(table.columns):
        if (columns is None or column in columns) and not pd.api.types.is_numeric_dtype(frame.iloc[:, k]):
            lists = [str(cell).split(";") for cell in frame.iloc[shared, k]]
            items = zip(lists, nth_copy, length, strict=True)
            frame.iloc[shared, k] = [parts[nth] if len(parts) == n else ";".join(parts) for parts, nth, n in items]
    return replace(table, frame=frame)


def _spliceai_parts(table: Table) -> Table:
    """SpliceAI's score is the largest of its four: gain and loss of an acceptor and of a donor."""
    parts = [column for column in table.columns if _SPLICEAI_PART.fullmatch(plain_name(column))]
    rows = Annotations.unmatched(table)
    if not parts or rows.columns_for("spliceai"):
        return table
    return _with(table, spliceai=pd.concat([rows.known_score("spliceai", p, []) for p in parts], axis=1).max(axis=1))


def _without_neighbours(table: Table) -> Table:
    """Unname the gene of a row that only places the variant near it, which tools do for up to 5,000 bases."""
    columns = Annotations.unmatched(table).columns_for(CONSEQUENCE)
    if not columns:
        return table
    outside = is_outside_gene(table.text(columns[0]))
    return _with(table, **{column: table.text(column).mask(outside) for column in table.find_all(GENE)})
