"""What each annotation tool calls things. One function a tool recognises its columns, and adds the standard ones.

CADD needs little: its PHRED, and in the annotated file GeneName, ConsDetail, SIFTval, PolyPhenVal, mamPhyloP and
SpliceAI's parts, are read by name. SnpSift and bcftools +split-vep may give a row or a list item to each transcript.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.series import extract, per_distinct
from hiervar.base.text import plain_name
from hiervar.core.consequences import is_outside_gene, is_recognised
from hiervar.core.known_scores import CONSEQUENCE, IMPACT, IMPACT_FLAGS
from hiervar.io.annotations.alleles import rows_of_own_allele
from hiervar.io.annotations.hgvs import FRAMESHIFT, from_amino_acids
from hiervar.io.annotations.lists import named_once, share_lists, share_parallel_lists, split_alts
from hiervar.io.annotations.matching import is_vep_output
from hiervar.io.annotations.rows import ABOUT_GENE, GENE, Annotations
from hiervar.io.annotations.transcripts import MARKS
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT

CALL_SET = "call_set"  # for GATK's `set`, which says which callers found a record
SPLICEAI_GENE = "SpliceAI_pred_SYMBOL"

_ANNOVAR_COLUMN = re.compile(r"(Func|ExonicFunc|Gene|AAChange)[._](\w*Gene\w*|wgEncode\w+|MANE\w*)", re.IGNORECASE)
_CALL_SETS = r"Intersection|FilteredInAll|ReferenceInAll|.*filterIn.*|variant\d*(?:-variant\d*)*"
# SnpSift's extractFields writes ANN[*].GENE, and bcftools +split-vep takes a prefix.
_ENTRY_FIELD = re.compile(r"(?:(?:ANN|EFF)\[(?:\*|\d+)\]\.|(?:vep|CSQ)[._])(.+)", re.IGNORECASE)
_SNPSIFT_NAMES = {"EFFECT": CONSEQUENCE, "FEATURE": "Feature_Type", "TRID": "transcript_id"}
_SPLICEAI_PART = re.compile(
    r"(?:.*spliceai(?:pred)?(?:ds|delta)?(?:score)?|ds)(?:a|d|acc|don|acceptor|donor)(?:g|l|gain|loss)(?:ds|score)?"
)
# Perhaps an allele, then a gene, four scores and four positions. Inside CSQ, "&" stands for "|".
_SPLICEAI_ENTRY = r"^(?:(?P<allele>[^|]*)\|)?(?P<gene>[^|]*)\|(?P<scores>(?:[^|]*\|){3}[^|]*)(?:\|[^|]*){4}$"
_FIELDS = set(map(plain_name, (*IMPACT, *IMPACT_FLAGS, *MARKS, SPLICEAI_GENE)))


def standardise(table: Table) -> Table:
    """Return a tool's annotations as rows of one allele, gene and transcript, with its conventions undone."""
    return _without_neighbours(_as_rows(table))


def standard_rows(table: Table, site: Ints, *, curated: bool = False) -> Annotations:
    """Standardise a table whose rows' sites are known. A curated one keeps its genes, whatever the consequence."""
    table = replace(table, frame=table.frame.assign(**{"(site)": site}))
    table = _as_rows(table) if curated else standardise(table)
    return Annotations(replace(table, frame=table.frame.drop(columns="(site)")), table.frame["(site)"].to_numpy())


def is_tool_field(name: str) -> bool:
    """Tell whether a tool's function, or the judging of consequences, reads a field of this name."""
    if entry := _ENTRY_FIELD.fullmatch(name):
        name = entry[1]
        if plain_name(name) in (CONSEQUENCE, *map(plain_name, GENE)):
            return True
    plain = plain_name(name)
    return plain in _FIELDS or bool(_ANNOVAR_COLUMN.fullmatch(name) or _SPLICEAI_PART.fullmatch(plain))


def _as_rows(table: Table) -> Table:
    naming = (_vep_extra, _entry_fields, _gatk, _alphamissense, _rvtests)
    splitting = (_spliceai_entries, share_parallel_lists, rows_of_own_allele, split_alts, _annovar)
    reading = (_splice_region, _dbnsfp, _bcftools, _spliceai)
    for convert in (*naming, *splitting, *reading):
        table = convert(table)
    return table


def _with(table: Table, **columns: pd.Series) -> Table:
    return replace(table, frame=table.frame.assign(**{name: cells.array for name, cells in columns.items()}))


def _vep_extra(table: Table) -> Table:
    """VEP's default output keeps most fields in one column, as SYMBOL=BRCA1;SIFT=deleterious(0)."""
    if not (is_vep_output(table) and (extra := table.find(["Extra"]))):
        return table
    cells = table.text(extra).fillna("")
    fields = pd.DataFrame([dict(re.findall("([^;=]+)=([^;]*)", cell)) for cell in cells], dtype="str")
    return _with(table, **{name: fields[name] for name in fields if name not in table.columns})


def _entry_fields(table: Table) -> Table:
    """The fields of ANN and CSQ keep a prefix when they are taken out into columns."""
    fields = {match[0]: match[1] for match in map(_ENTRY_FIELD.fullmatch, table.columns) if match}
    names = {_SNPSIFT_NAMES.get(field.upper(), field): column for column, field in fields.items()}
    return _with(table, **{name: table.cells(column) for name, column in names.items() if not table.find([name])})


def _gatk(table: Table) -> Table:
    """A column `set` names sets of variants, unless it came from GATK's INFO."""
    column = table.find(["set"])
    if not (column and table.text(column).str.fullmatch(_CALL_SETS).any()):
        return table
    return replace(table, frame=table.frame.rename(columns={column: CALL_SET}))


def _rvtests(table: Table) -> Table:
    """The annotator of rvtests and EPACTS writes Nonsynonymous:GENE, with any further genes after a bar."""
    column = table.find(["anno"])
    if not (column and table.text(column).str.contains(":").any()):
        return table
    parts = table.text(column).str.extract("^([^:]*)(?::([^:]*))?")
    if not any(map(is_recognised, parts[0].dropna().unique())):
        return table
    table = _with(table, **{column: parts[0]})
    return table if table.find(GENE) else _with(table, gene=parts[1])


def _bcftools(table: Table) -> Table:
    """bcftools csq writes the change K5R as 5K>5R, a synonymous one as 5K, and of a frameshift both proteins' ends."""
    if not (column := table.find(["amino_acid_change"])) or table.find(["aa_change"]):
        return table
    cells, terms = table.text(column).reset_index(drop=True), table.find([CONSEQUENCE])
    is_frameshift = table.text(terms).reset_index(drop=True).str.contains("frameshift") if terms else cells.isin(())
    # With --brief-predictions, the ends are cut short, as in 5KL..329.
    cells = cells.mask(is_frameshift, cells.str.replace(r"\.\.[0-9]+", "", regex=True))
    parts = extract(cells, r"^(?P<residue>[0-9]+)(?P<before>[A-Z*]+)(?:>[0-9]+(?P<after>[A-Z*]+))?$")
    after = parts["after"].mask(parts["after"] == "", parts["before"])
    after = after.mask(is_frameshift, after + FRAMESHIFT)
    changes = from_amino_acids(parts["before"], parts["residue"].astype(float), after)
    return _with(table, aa_change=changes.fillna(cells))


def _alphamissense(table: Table) -> Table:
    """AlphaMissense's export of one protein has a plain "pathogenicity score"."""
    score = table.find(["pathogenicity score"])
    return _with(table, alphamissense=table.cells(score)) if score and table.find(["protein variant"]) else table


def _splice_region(table: Table) -> Table:
    """Where the essential bases are CANONICAL_SPLICE, as to CADD, "splice" and SPLICE_SITE are the splice region."""
    if not (terms := table.find(["ConsDetail", CONSEQUENCE])):
        return table
    words = pd.Series(table.cells(terms).unique(), dtype="str")
    names_essential = words.str.contains("(?:canonical|essential).?splice", case=False).any()
    if not (names_essential or table.find(["ConsDetail", "ConsScore", "AnnoType", "RawScore"])):
        return table
    region = re.compile(r"(?<![\w -])splice([_ ]site)?(_variant)?(?![\w -])", re.IGNORECASE)
    cells = per_distinct(table.text(terms), lambda cells: cells.str.replace(region, "splice_region", regex=True))
    return _with(table, **{table.find([CONSEQUENCE]) or CONSEQUENCE: cells})


def _dbnsfp(table: Table) -> Table:
    """dbNSFP names no consequence, but gives the amino acids, with X for a stop.

    They stand in where no input gives a consequence: a new stop or a lost start is truncating, another residue is
    missense, the same one is synonymous, and a lost stop is other.
    """
    before, after = table.find(["aaref"]), table.find(["aaalt"])
    if not (before and after):
        return table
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
        genes = named["gene"].str.replace(r"\([^)]*\)", "", regex=True)  # older versions add details, as in A(dist=5)
        table = share_lists(_with(table, gene=named_once(genes)), "gene", ";", ["gene", "func", "exonicfunc"])
    region, effect = (
        table.text(name) if name in named else pd.Series(index=table.frame.index, dtype="str")
        for name in ("func", "exonicfunc")
    )
    # "exonic;splicing" is an exonic variant near the exon's edge, and so no splice-site variant.
    coding = region.isna() | region.str.contains(r"\bexonic\b", case=False)
    table = replace(table, frame=table.frame.drop(columns=["func", "exonicfunc"], errors="ignore"))
    return _with(table, consequence=effect.where(coding & effect.notna(), region.mask(coding)))


def _spliceai_entries(table: Table) -> Table:
    """SpliceAI packs its scores into one entry for each allele and gene."""
    columns = Annotations.unmatched(table).columns_for("spliceai")
    if not columns or pd.api.types.is_numeric_dtype(table.cells(columns[0])):
        return table
    cells = table.text(columns[0]).reset_index(drop=True).str.replace("&", "|")
    if not (cells.str.count(r"\|") >= 8).any():
        return table
    entries = cells.str.split("[,;]").explode().astype("str")
    parts = entries.str.extract(_SPLICEAI_ENTRY)
    table = table.take(entries.index.to_numpy())
    scores = parts["scores"].fillna(entries)
    if alt := table.find(ALT):
        scores = scores.mask(parts["allele"].notna().to_numpy() & (parts["allele"].array != table.text(alt).array))
    return _with(table, **{columns[0]: scores.str.replace("|", "&"), SPLICEAI_GENE: parts["gene"]})


def _spliceai(table: Table) -> Table:
    """SpliceAI's score is the largest of four, for gain and loss of an acceptor and a donor, and is one gene's."""
    parts = [column for column in table.columns if _SPLICEAI_PART.fullmatch(plain_name(column))]
    rows = Annotations.unmatched(table)
    if parts and not rows.columns_for("spliceai"):
        largest = pd.concat([rows.known_score("spliceai", part, []) for part in parts], axis=1).max(axis=1)
        table = _with(table, spliceai=largest)
    columns = Annotations.unmatched(table).columns_for("spliceai")
    if not (columns and (symbol := table.find([SPLICEAI_GENE]))):
        return table
    theirs = table.text(symbol)
    if not (gene := table.find(GENE)):
        return _with(table, **{ABOUT_GENE: theirs})
    # A symbol that no row has may be the gene's former one.
    ours = table.text(gene)
    return _with(table, **{columns[0]: table.cells(columns[0]).mask(theirs.isin(ours.dropna()) & (theirs != ours))})


def _without_neighbours(table: Table) -> Table:
    """Keep a row from putting its variant in a gene that it is only near, which tools name for up to 5,000 bases."""
    columns, genes = Annotations.unmatched(table).columns_for(CONSEQUENCE), table.find_all(GENE)
    if not (columns and genes):
        return table
    outside = per_distinct(table.text(columns[0]), is_outside_gene).eq(True)
    if not outside.any():
        return table
    names = {column: table.text(column) for column in genes}
    unnamed = {column: cells.mask(outside) for column, cells in names.items()}
    return _with(table, **unnamed, **{ABOUT_GENE: names[genes[0]].where(outside)})
