"""The columns in which a table names its variants."""

import re

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.series import examples, per_distinct
from hiervar.base.text import plain_name
from hiervar.core.variant_keys import make_keys
from hiervar.io.table.cells import Table

CHROM = ("chrom", "chr", "chromosome", "contig", "seqnames")
POS = ("pos", "position", "bp", "base_pair_location", "genpos", "pos(1-based)", "pos(1-coor)", "start")
REF = ("ref", "reference", "ref_allele", "reference_allele")
ALT = ("alt", "alternate", "alt_allele", "alternate_allele", "alternative", "alternative_allele")
ID = ("variant_id", "variant", "var_id", "id", "marker_id", "marker", "snp", "snp_id", "rsid", "uploaded_variation")
KEY_NAMES = (*CHROM, *POS, *REF, *ALT, *ID)
_POSITION_IN_BUILD = re.compile(r"(pos|position|bp)(grch|hg|b)\d\d|(grch|hg|b)\d\d(pos|position|bp)")


def position_columns(table: Table) -> list[str]:
    """Return the column of positions, or one per genome build; none unless chromosome and alleles are there too."""
    if not all(table.find(names) for names in (CHROM, REF, ALT)):
        return []
    return table.find_all(POS)[:1] or [c for c in table.columns if _POSITION_IN_BUILD.fullmatch(plain_name(c))]


def keys_from_columns(table: Table, position: str) -> pd.DataFrame:
    """Make the keys of a table for which `position_columns` finds something."""
    chrom, ref, alt = (table.text(table.find_all(names)[0]) for names in (CHROM, REF, ALT))
    # R and pandas read a column that holds only the allele T as logical.
    ref, alt = (per_distinct(alleles, lambda a: a.str.upper().replace("TRUE", "T")) for alleles in (ref, alt))
    return make_keys(chrom, pd.Series(table.numbers(position, whole=True)), ref, alt)


def no_key_error(table: Table) -> InputError:
    return InputError(
        f"{table.name} does not say which variant each row is: its columns are {examples(table.columns, 12)}. "
        "It needs the columns chrom, pos, ref and alt, or a column variant_id."
    )
