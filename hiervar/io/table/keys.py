"""The columns in which a table names its variants.

They are a chromosome, position and alleles, Hail's locus and alleles, or an id. An id spells out the key, as in
chr17_43045778_G_C, 17-43045778-G-C or 17:43045778_G/C, or is the genotype file's own. The key writes chr17 and
NC_000017.11 as 17, and PLINK's 23 to 26 as X, Y, X and MT, and it trims padded alleles.
"""

import re
from dataclasses import replace

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples, per_distinct
from hiervar.base.text import plain_name
from hiervar.core.variant_keys import make_keys
from hiervar.io.table.cells import Table, list_items

# A table with the VCF's spelling beside another, as FAVOR and ClinVar have, is read by the VCF's.
CHROM = ("chrom", "chr", "chromosome", "contig", "seqnames", "locus.contig")
POS: tuple[str, ...] = (
    "pos_vcf",
    "position_vcf",
    "pos",
    "position",
    "bp",
    "base_pair_location",
    "genpos",
    "pos(1-based)",
)
POS += ("pos(1-coor)", "start", "locus.position")
REF = ("ref_vcf", "reference_allele_vcf", "ref", "reference", "ref_allele", "reference_allele")
ALT: tuple[str, ...] = (
    "alt_vcf",
    "alternate_allele_vcf",
    "alt",
    "alternate",
    "alt_allele",
    "alternate_allele",
    "alternative",
)
ALT += ("alternative_allele",)
ID: tuple[str, ...] = ("variant_id", "variant", "var_id", "id", "marker_id", "marker", "snp", "snp_id", "variant_vcf")
ID += ("chrom:pos:ref:alt", "rsid", "uploaded_variation")
LOCUS, ALLELES = ("locus", "chrom:pos", "chr:pos"), ("alleles",)  # each holds two parts of the key
KEY_NAMES = (*CHROM, *POS, *REF, *ALT, *ID, *LOCUS, *ALLELES)
ONE_ALT = "Give one ALT allele in each row, with its own values. In a VCF, `bcftools norm -m-` does that."
_LOCUS = r"(.+):([0-9]+)"
_POSITION_IN_BUILD = re.compile(r"(pos|position|bp)(grch|hg|b)\d\d|(grch|hg|b)\d\d(pos|position|bp)")


def position_columns(table: Table) -> list[str]:
    """Return the column of positions, or one per genome build; none unless chromosome and alleles are there too."""
    has_alleles = all(table.find(names) for names in (REF, ALT))
    # Only beside Hail's locus is it certain that a list of alleles starts with REF.
    if table.find(CHROM) and (has_alleles or (table.find(ALLELES) and table.find(["locus.position"]))):
        in_builds = [column for column in table.columns if _POSITION_IN_BUILD.fullmatch(plain_name(column))]
        if found := table.find_all(POS)[:1] or in_builds:
            return found
    if (locus := table.find(LOCUS)) and (has_alleles or table.find(ALLELES)):
        return [locus] if table.labels(locus).head(100).str.fullmatch(_LOCUS).any() else []
    return []


def key_parts(table: Table, position: str) -> Table:
    """Return a table with a column each for the chromosome, position, REF and ALT, in that order."""
    if position == table.find(LOCUS):
        cells = table.text(position)
        table.refuse(position, cells.notna() & ~cells.str.fullmatch(_LOCUS), "Write a locus as chr17:43045778.")
        chrom = cells.str.replace(_LOCUS, r"\1", regex=True).rename("chrom")
        pos = cells.str.replace(_LOCUS, r"\2", regex=True).rename(position)
    else:
        chrom, pos = table.cells(table.find_all(CHROM)[0]), table.cells(position)
    if table.find(REF) and table.find(ALT):
        ref, alt = (table.cells(table.find_all(names)[0]) for names in (REF, ALT))
    else:
        column = table.find_all(ALLELES)[0]
        lists = per_distinct(table.text(column), lambda cells: cells.map(lambda cell: ",".join(listed_alleles(cell))))
        lists = lists.astype("str")
        advice = "Give REF and one ALT allele in each row. In Hail, split_multi does that."
        table.refuse(column, lists.notna() & (lists.str.count(",") != 1), advice)
        ref = lists.str.replace(",.*", "", regex=True).rename("ref")
        alt = lists.str.replace(".*,", "", regex=True).rename("alt")
    return replace(table, frame=pd.DataFrame({part.name: part.array for part in (chrom, pos, ref, alt)}, pos.index))


def listed_alleles(cell: str) -> list[str]:
    """Read ["A","G"], A,G or A/G."""
    return list_items(cell.replace("/", ","))


def keys_from_columns(table: Table, position: str) -> pd.DataFrame:
    """Make the keys of a table for which `position_columns` finds something."""
    parts = key_parts(table, position)
    chrom, ref, alt = (parts.text(column) for column in parts.columns if column != position)
    parts.refuse(parts.columns[-1], alt.str.contains(",", regex=False), ONE_ALT)
    # R and pandas read a column that holds only the allele T as logical.
    ref, alt = (per_distinct(alleles, lambda a: a.str.upper().replace("TRUE", "T")) for alleles in (ref, alt))
    return make_keys(chrom, pd.Series(parts.numbers(position, whole=True)), ref, alt)


def no_key_error(table: Table) -> InputError:
    return InputError(
        f"{table.name} does not say which variant each row is: its columns are {examples(table.columns, 12)}. "
        "It needs the columns chrom, pos, ref and alt, or locus and alleles, or a column variant_id."
    )
