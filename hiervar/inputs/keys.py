"""The variant key, chrom:pos:ref:alt, on which every input is joined."""

import re

import numpy as np
import pandas as pd

from hiervar.arrays import Ints
from hiervar.errors import InputError
from hiervar.inputs.table import Table, examples, per_distinct
from hiervar.scores import plain_name

CHROM = ("chrom", "chr", "chromosome", "contig", "seqnames")
POS = ("pos", "position", "bp", "base_pair_location", "genpos", "pos(1-based)", "pos(1-coor)", "start")
REF = ("ref", "reference", "ref_allele", "reference_allele")
ALT = ("alt", "alternate", "alt_allele", "alternate_allele", "alternative", "alternative_allele")
ID = ("variant_id", "variant", "var_id", "id", "marker_id", "marker", "snp", "snp_id", "rsid", "uploaded_variation")
KEY_NAMES = (*CHROM, *POS, *REF, *ALT, *ID)
KEY_COLUMNS = ["variant_id", "chrom", "pos", "ref", "alt"]
NO_CHROMOSOME = "0"

_PLINK_CHROMOSOMES = {"23": "X", "24": "Y", "25": "X", "XY": "X", "PAR1": "X", "PAR2": "X", "26": "MT", "M": "MT"}
_POSITION_IN_BUILD = re.compile(r"(pos|position|bp)(grch|hg|b)\d\d|(grch|hg|b)\d\d(pos|position|bp)")
_POSITIONAL_ID = r"(?i)^(\w+?)[:_-]([0-9]{1,10})(?:-[0-9]+)?[:_-]([ACGTN]+)[:_/>-]([ACGTN]+)$"


def normalise_chrom(chrom: pd.Series) -> pd.Series:
    """Write chr1, 01 and 1.0 as 1, and replace PLINK's numbers for X, Y and MT."""

    def normalise(names: pd.Series) -> pd.Series:
        names = names.str.upper().str.removeprefix("CHR")
        return names.str.replace(r"^0*([0-9]+)(?:[.,]0+)?$", r"\1", regex=True).replace(_PLINK_CHROMOSOMES)

    return per_distinct(chrom, normalise)


def _trim(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Remove the padding that an allele gets from sharing a record with a longer one."""
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        pos, ref, alt = pos + 1, ref[1:], alt[1:]
    return pos, ref, alt


def _bases(alleles: pd.Series) -> pd.Series:
    """Write bases in capitals. Other labels keep their case, which may be all that tells D from d."""
    return alleles.mask(alleles.str.fullmatch("[ACGTNacgtn]+"), alleles.str.upper())


def make_keys(chrom: pd.Series, pos: pd.Series, ref: pd.Series, alt: pd.Series) -> pd.DataFrame:
    """Return `KEY_COLUMNS`, normalised, with a RangeIndex. `variant_id` is missing wherever one of its parts is."""
    chrom, ref, alt = (part.astype("str").reset_index(drop=True) for part in (chrom, ref, alt))
    keys = pd.DataFrame({"chrom": normalise_chrom(chrom), "ref": _bases(ref), "alt": _bases(alt)})
    keys["pos"] = pos.fillna(0).to_numpy(dtype=np.int64)
    padded = keys.loc[(keys["ref"].str.len() > 1) & (keys["alt"].str.len() > 1), ["pos", "ref", "alt"]]
    trimmed = [_trim(*allele) for allele in padded.itertuples(index=False)]
    for column, values in zip(padded.columns, zip(*trimmed, strict=True), strict=False):
        keys.loc[padded.index, column] = list(values)
    joined = keys["chrom"] + ":" + keys["pos"].astype("str") + ":" + keys["ref"] + ":" + keys["alt"]
    return keys.assign(variant_id=joined.where(pos.notna().to_numpy()))[KEY_COLUMNS]


def keys_from_ids(ids: pd.Series) -> pd.DataFrame:
    """Read ids such as chr1_55_A_G. Any other id stays as it is, at an invented place on chromosome 0."""
    ids = ids.astype("str").reset_index(drop=True)
    parts = ids.str.extract(_POSITIONAL_ID)
    keys = make_keys(parts[0], parts[1].astype(float), parts[2], parts[3])
    invented = pd.DataFrame(
        {"variant_id": ids, "chrom": NO_CHROMOSOME, "pos": ids.index + 1, "ref": "REF", "alt": "ALT"}
    )
    return keys.where(keys["variant_id"].notna(), invented, axis=0)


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


def genome_coordinate(chroms: pd.Index, chrom: pd.Series, pos: pd.Series) -> Ints:
    """Lay `chroms` along one axis, too far apart for any interval to bridge. Any other comes before them all."""
    return (chroms.get_indexer(chrom).astype(np.int64) << 40) + pos.to_numpy()


def genome_order(sites: pd.DataFrame) -> Ints:
    """Return the row order that sorts by chromosome (1, 2, ..., X, Y, MT, others), position and alleles."""

    def rank(chrom: str) -> tuple[float, str]:
        return (int(chrom) if chrom.isdecimal() else {"X": 1e3, "Y": 2e3, "MT": 3e3}.get(chrom, np.inf), chrom)

    chrom = pd.Index(sorted(sites["chrom"].unique(), key=rank)).get_indexer(sites["chrom"])
    ref, alt = (pd.factorize(sites[allele], sort=True)[0] for allele in ("ref", "alt"))
    return np.lexsort((alt, ref, sites["pos"].to_numpy(), chrom))
