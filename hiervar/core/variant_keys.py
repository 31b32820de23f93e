"""The key chrom:pos:ref:alt on which every input is joined, the order of the genome, and its builds."""

from itertools import cycle, takewhile

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.base.errors import InputError, suggestion
from hiervar.base.series import extract, joined, per_distinct

KEY_COLUMNS = ["variant_id", "chrom", "pos", "ref", "alt"]
NO_CHROMOSOME = "0"
BLOCK = 50_000  # alleles that the exports turn into text at a time

_PLINK_CHROMOSOMES = {"23": "X", "24": "Y", "25": "X", "XY": "X", "PAR1": "X", "PAR2": "X", "26": "MT", "M": "MT"}
_NUCLEAR = [*map(str, range(1, 23)), "X", "Y"]
# RefSeq numbers the chromosomes of GRCh37 and GRCh38 from 1, and those of T2T-CHM13 from 60925.
_ACCESSIONS = {f"NC_{first + k:06}": chrom for first in (1, 60925) for k, chrom in enumerate(_NUCLEAR)}
_ACCESSIONS |= {"NC_012920": "MT"}
POSITIONAL_ID = r"(?i)^(?P<chrom>[\w.]+?)[:_-](?P<pos>[0-9]{1,10})(?:-[0-9]+)?[:_-]"
POSITIONAL_ID += r"(?P<ref>[ACGTN]+)[:_/>-](?P<alt>[ACGTN]+)$"
RSID = r"\b(?P<rsid>rs[0-9]+)\b"
_GENOMIC_HGVS = r":[gm]\.([0-9]+)([ACGT]>[ACGT])$"
_BUILDS = {"GRCh38": "hg38 b38 38", "GRCh37": "hg19 b37 37", "NCBI36": "hg18 b36 36", "T2T-CHM13": "chm13 hs1 t2t"}


def normalise_chrom(chrom: pd.Series) -> pd.Series:
    """Write chr1, 01 and 1.0 as 1, and replace RefSeq's accessions and PLINK's numbers for X, Y and MT."""

    def normalise(names: pd.Series) -> pd.Series:
        names = names.str.upper().str.removeprefix("CHR")
        names = names.mask(names.str[:9].isin(_ACCESSIONS), names.str[:9].map(_ACCESSIONS))
        return names.str.replace(r"^0*([0-9]+)(?:[.,]0+)?$", r"\1", regex=True).replace(_PLINK_CHROMOSOMES)

    return per_distinct(chrom, normalise)


def make_keys(chrom: pd.Series, pos: pd.Series, ref: pd.Series, alt: pd.Series) -> pd.DataFrame:
    """Return `KEY_COLUMNS`, normalised, with a RangeIndex. `variant_id` is missing wherever one of its parts is.

    An indel in a repeat can be written at several places. `slide` counts those known to the right of this one.
    """
    chrom, ref, alt = (part.astype("str").reset_index(drop=True) for part in (chrom, ref, alt))
    keys = pd.DataFrame({"chrom": normalise_chrom(chrom), "ref": _bases(ref), "alt": _bases(alt)})
    keys["pos"] = pos.fillna(0).to_numpy(dtype=np.int64)
    keys["slide"] = 0
    padded = keys.loc[(keys["ref"].str.len() > 1) & (keys["alt"].str.len() > 1), ["pos", "ref", "alt", "slide"]]
    trimmed = [_trim(pos, ref, alt) for pos, ref, alt, _ in padded.itertuples(index=False)]
    for column, values in zip(padded.columns, zip(*trimmed, strict=True), strict=False):
        keys.loc[padded.index, column] = list(values)
    ids = joined([keys[name] for name in KEY_COLUMNS[1:]], ":", skip_missing=False)
    return keys.assign(variant_id=ids.where(pos.notna().to_numpy()))[[*KEY_COLUMNS, "slide"]]


def reversed_keys(sites: pd.DataFrame) -> pd.DataFrame:
    """Return the keys with REF and ALT exchanged, under a RangeIndex."""
    return make_keys(sites["chrom"], sites["pos"], sites["alt"], sites["ref"])


def keys_from_ids(ids: pd.Series) -> pd.DataFrame:
    """Read ids such as chr1_55_A_G. Any other id stays as it is, at an invented place on chromosome 0."""
    ids = ids.astype("str").reset_index(drop=True)
    parts = extract(ids.str.replace(_GENOMIC_HGVS, r":\1:\2", regex=True), POSITIONAL_ID)
    keys = make_keys(parts["chrom"], parts["pos"].astype(float), parts["ref"], parts["alt"])
    invented = pd.DataFrame(
        {"variant_id": ids, "chrom": NO_CHROMOSOME, "pos": ids.index + 1, "ref": "REF", "alt": "ALT", "slide": 0}
    )
    return keys.where(keys["variant_id"].notna(), invented, axis=0)


def other_placements(sites: pd.DataFrame) -> pd.DataFrame:
    """Return `KEY_COLUMNS` of the indels at each further place in their repeat, under the index of their sites."""
    sliding = sites.reindex(columns=["chrom", "pos", "ref", "alt", "slide"])
    rows, index = [], []
    for site, chrom, pos, ref, alt, slide in sliding[sliding["slide"] > 0].itertuples():
        longer = max(ref, alt, key=len)
        for step in range(1, int(slide) + 1):
            longer = longer[1:] + longer[1]
            alleles = (longer, longer[0]) if len(ref) > len(alt) else (longer[0], longer)
            rows.append((f"{chrom}:{pos + step}:{':'.join(alleles)}", chrom, pos + step, *alleles))
            index.append(site)
    types = dict.fromkeys(KEY_COLUMNS, "str") | {"pos": "int64"}
    return pd.DataFrame(rows, pd.Index(index, dtype=sites.index.dtype), KEY_COLUMNS).astype(types)


def all_placements(sites: pd.DataFrame) -> pd.DataFrame:
    """Return the sites, and then their `other_placements`."""
    others = other_placements(sites)
    return pd.concat([sites.filter(KEY_COLUMNS), others]) if len(others) else sites


def genome_order(sites: pd.DataFrame) -> Ints:
    """Return the row order that sorts by chromosome (1, 2, ..., X, Y, MT, others), position and alleles."""

    def rank(chrom: str) -> tuple[float, str]:
        return (int(chrom) if chrom.isdecimal() else {"X": 1e3, "Y": 2e3, "MT": 3e3}.get(chrom, np.inf), chrom)

    codes, names = pd.factorize(sites["chrom"])
    chrom = pd.Index(sorted(names, key=rank)).get_indexer(names)[codes]
    ref, alt = (pd.factorize(sites[allele], sort=True)[0] for allele in ("ref", "alt"))
    return np.lexsort((alt, ref, sites["pos"].to_numpy(), chrom))


def list_alleles(records: pd.DataFrame) -> pd.DataFrame:
    """Split records (contig, start, id, ref, alt, filter) by ALT allele, in file order.

    Each site gets its key, `file_id`, `reason`, the number of its `record` and that of its `allele` (REF is 0).
    Where the record pads the allele, `written` is its own pos:ref:alt.
    """
    records = records.reset_index(drop=True)
    several = records["alt"].str.contains(",", regex=False)
    split = records.loc[several, "alt"].str.split(",").explode().astype("str")
    alt = pd.concat([records.loc[~several, "alt"], split]).sort_index(kind="stable")
    record = alt.index.to_numpy()
    rows = records.iloc[record].reset_index(drop=True)
    sites = make_keys(rows["contig"], rows["start"], rows["ref"], alt)

    reason = ("FILTER is " + rows["filter"]).mask(rows["filter"].str.upper().isin(["PASS", ".", ""]), "")
    reason = reason.mask(sites["alt"].str.contains(r"[<>\[\]*.]"), "symbolic or spanning allele")
    absent = sites["alt"].isin([".", "0", ""]) | (sites["alt"] == sites["ref"])
    padded = rows.assign(alt=alt.array)[sites["ref"].str.len() != rows["ref"].str.len()]
    return sites.assign(
        written=position_and_alleles(padded.assign(pos=padded["start"])),
        file_id=rows["id"].where(rows["id"] != "."),
        reason=reason.mask(absent, "no alternate allele"),
        record=record,
        allele=np.arange(len(record)) - np.searchsorted(record, record) + 1,
    )


def file_ids(sites: pd.DataFrame) -> pd.Series:
    """Return the source's own names under the index of their sites. As in a VCF, rs1;rs2 is also each of the two."""
    whole = sites["file_id"].dropna().astype("str")
    lists = whole[whole.str.contains(";", regex=False)]
    each = lists.map(lambda names: list(dict.fromkeys(names.split(";")))).explode().astype("str")
    return pd.concat([whole, each])


def position_and_alleles(sites: pd.DataFrame) -> pd.Series:
    return sites["pos"].astype(int).astype("str") + ":" + sites["ref"] + ":" + sites["alt"]


def written_alleles(sites: pd.DataFrame) -> dict[str, str]:
    """Return the genotype file's own pos:ref:alt for the variants whose keys were trimmed or left-aligned."""
    return dict(sites.reindex(columns=["variant_id", "written"]).dropna().to_numpy().tolist())


def build_name(build: str | None) -> str | None:
    """Return the official name of a human genome build, given any of its usual names."""
    if build is None:
        return None
    for name, others in _BUILDS.items():
        if str(build).lower() in (name.lower(), *others.split()):
            return name
    raise InputError(f"There is no genome build called {build!r}. {suggestion(str(build), _BUILDS)}")


def contig_names(sites: pd.DataFrame) -> dict[str, str]:
    """Return what the genotype file calls each chromosome, such as chr1 for 1, if its sites say."""
    if "contig" not in sites:
        return {}
    return dict(sites[["chrom", "contig"]].dropna().drop_duplicates("chrom").to_numpy().tolist())


def is_placed(variants: pd.DataFrame) -> pd.Series:
    """Mark the rows with a real position and alleles, as opposed to those known only by an id."""
    if not set(KEY_COLUMNS) <= set(variants.columns):
        return pd.Series(False, variants.index)
    bases = variants["ref"].str.fullmatch("[ACGTN]+") & variants["alt"].str.fullmatch("[ACGTN]+")
    return bases & (variants["chrom"] != NO_CHROMOSOME)


def placed_rows(variants: pd.DataFrame, form: str) -> Ints:
    """Return the placed rows' numbers in genome order, or explain that `form` cannot be written without any."""
    placed = is_placed(variants).to_numpy(bool)
    if not placed.any():
        raise InputError(f"{form} needs chromosomes, positions and alleles written as bases; no variant has them.")
    return np.flatnonzero(placed)[genome_order(variants.loc[placed, ["chrom", "pos", "ref", "alt"]])]


def is_first_row(variants: pd.DataFrame) -> Bools:
    """Mark each variant's first row. Hashing an exome's ids is slow, so only those that share a place are compared."""
    shared = variants.reindex(columns=["chrom", "pos"]).duplicated(keep=False).to_numpy()
    first = np.ones(len(variants), bool)
    first[shared] = ~variants["variant_id"].array[shared].duplicated()
    return first


def _trim(pos: int, ref: str, alt: str) -> tuple[int, str, str, int]:
    """Remove the padding that an allele gets from sharing a record with a longer one, and see how far it can slide."""
    after = ""
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt, after = ref[:-1], alt[:-1], ref[-1] + after
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        pos, ref, alt = pos + 1, ref[1:], alt[1:]
    gained_or_lost = ref[1:] + alt[1:] if ref[0] == alt[0] else ""
    repeated = takewhile(lambda bases: bases[0] == bases[1], zip(after, cycle(gained_or_lost)))
    return pos, ref, alt, len(list(repeated))


def _bases(alleles: pd.Series) -> pd.Series:
    """Write bases in capitals. Other labels keep their case, which may be all that tells D from d."""
    return per_distinct(alleles, lambda own: own.mask(own.str.fullmatch("[ACGTNacgtn]+"), own.str.upper()))
