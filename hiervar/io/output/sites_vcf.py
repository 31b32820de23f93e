"""A sites-only VCF with the results in INFO, which `bcftools annotate` can copy to the user's own file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pandas as pd
import pysam

from hiervar.base.errors import InputError
from hiervar.base.series import per_distinct
from hiervar.base.staging import staged
from hiervar.base.version import __version__
from hiervar.core.known_scores import OWN_ID
from hiervar.core.variant_keys import BLOCK, KEY_COLUMNS, genome_order, placed_variants
from hiervar.io.annotations.rsids import lists_rsids


class Field(NamedTuple):
    """An INFO field and the column it comes from. `number` is "A" for one value, and "." for one per gene."""

    column: str
    number: str
    type: str
    description: str


FIELDS = {
    "HV_PIP": Field("pip", "A", "Float", "Probability of being causal; the highest among the variant's genes"),
    "HV_LP": Field("neg_log10_p", "A", "Float", "Minus log10 of the variant's own p-value"),
    "HV_EA": Field("effect_allele", "A", "String", "The minor allele, to which the results refer"),
    "HV_MAF": Field("maf", "A", "Float", "Frequency of HV_EA among the people analysed"),
    "HV_GENE": Field("gene", ".", "String", "The genes in which the variant was analysed"),
    "HV_PROTEIN": Field("protein_change", ".", "String", "Protein change in each gene of HV_GENE"),
    "HV_GENE_PIP": Field("pip", ".", "Float", "Probability of being causal in each gene of HV_GENE"),
    "HV_PIP_GIVEN_GENE": Field("pip_given_gene", ".", "Float", "The same, if that gene matters"),
    "HV_CS": Field("credible_set", ".", "String", "Credible set in each gene of HV_GENE"),
}
_BGZIP_BLOCK = 1 << 16  # bytes
# VCF 4.3 percent-encodes these. Spaces are legal there, but not in the older files that the fields may be copied to.
_RESERVED = r"[:;=%,\s\x00-\x1f]"
_SPACES = r"[\s\x00-\x1f]"  # all that an ID may not hold


def write_vcf(variants: pd.DataFrame, info: Mapping[str, Any], path: Path, build: str | None) -> None:
    """Write one record per allele to `path`, sorted and bgzipped, and the index beside it."""
    if path.suffix not in (".gz", ".bgz"):
        raise InputError(f"The VCF is bgzipped, so its name must end in .gz, as in {path.stem}.vcf.gz.")
    columns = [*KEY_COLUMNS, OWN_ID, *{field.column for field in FIELDS.values()}]
    rows = placed_variants(variants.filter(columns), "A VCF")
    rows = _as_written(rows, info.get("written", {}))
    fields = {tag: field for tag, field in FIELDS.items() if field.column in rows}
    # Tools match chromosomes by name, so each is written as the genotypes had it.
    contigs = {chrom: info.get("contigs", {}).get(chrom, chrom) for chrom in rows["chrom"].unique()}
    first_rows = np.flatnonzero(~rows["variant_id"].duplicated())
    with staged(path.parent, [path.name, f"{path.name}.csi"]) as scratch, _with_cause(path, scratch / path.name):
        with pysam.BGZFile(str(scratch / path.name), "wb", index=None) as file:
            file.write("\n".join([*_header(list(contigs.values()), fields, build), ""]).encode())
            for start, stop in pairwise([*first_rows[::BLOCK], len(rows)]):
                records = _records(rows.iloc[start:stop].reset_index(drop=True), fields, contigs)
                file.write("\n".join([*records.tolist(), ""]).encode())
        pysam.tabix_index(str(scratch / path.name), preset="vcf", csi=True)  # a .tbi ends at position 2^29


@contextmanager
def _with_cause(path: Path, draft: Path) -> Iterator[None]:
    """Say why writing failed. pysam drops the system's reason, such as a full disk, so one more write fetches it."""
    draft.touch()  # pysam crashes on a file that it cannot create
    try:
        yield
    except OSError as failure:
        try:
            with draft.open("ab") as file:
                file.write(bytes(_BGZIP_BLOCK))
        except OSError as cause:
            raise OSError(cause.errno, cause.strerror, str(path)) from failure
        raise


def _as_written(rows: pd.DataFrame, written: Mapping[str, str]) -> pd.DataFrame:
    """Give back the padding and position that the genotypes had, since `bcftools annotate` compares alleles as text."""
    own = rows["variant_id"].map(written).dropna()
    if own.empty:
        return rows
    pos, ref, alt = (part for _, part in own.str.split(":", expand=True).items())
    rows = rows.copy()
    if "effect_allele" in rows:
        is_alt = (rows["effect_allele"] == rows["alt"])[own.index]
        rows.loc[own.index, "effect_allele"] = alt.where(is_alt, ref)
    rows.loc[own.index, ["pos", "ref", "alt"]] = pd.DataFrame({"pos": pos.astype(int), "ref": ref, "alt": alt})
    return rows.iloc[genome_order(rows)].reset_index(drop=True)


def _records(rows: pd.DataFrame, fields: Mapping[str, Field], contigs: Mapping[str, str]) -> pd.Series:
    sites = rows.drop_duplicates("variant_id").reset_index(drop=True)
    entries = pd.Series("", sites.index, "str")
    for tag, field in fields.items():
        entries += (f";{tag}=" + _values(rows, field)).fillna("")
    place = per_distinct(sites["chrom"], lambda names: names.map(contigs)) + "\t" + sites["pos"].astype("str")
    ids = sites.reindex(columns=[OWN_ID])[OWN_ID].astype("str")
    ids = _escaped(ids.mask(lists_rsids(ids)), _SPACES).fillna(".")
    return place + "\t" + ids + "\t" + sites["ref"] + "\t" + sites["alt"] + "\t.\t.\t" + entries.str.removeprefix(";")


def _values(rows: pd.DataFrame, field: Field) -> pd.Series:
    """Return the field's text for each allele, missing where it has no value."""
    allele, values = pd.factorize(rows["variant_id"])[0], rows[field.column]
    first = np.flatnonzero(np.diff(allele, prepend=-1))
    if field.number == "A":
        return _text(values.groupby(allele).max() if field.type == "Float" else values.iloc[first], field)
    text = _text(values, field)
    joined, nth = text.iloc[first].reset_index(drop=True).fillna("."), np.arange(len(rows)) - first[allele]
    for k in range(1, nth.max() + 1):  # a pass for the second genes, one for the third, and so on
        joined += ("," + text[nth == k].fillna(".")).set_axis(allele[nth == k]).reindex(joined.index, fill_value="")
    return joined.where(text.notna().groupby(allele).any())


def _text(values: pd.Series, field: Field) -> pd.Series:
    def write(distinct: pd.Series) -> pd.Series:
        return distinct.map("{:.6g}".format) if field.type == "Float" else _escaped(distinct.astype("str"), _RESERVED)

    return per_distinct(values.reset_index(drop=True), write).astype("str")


def _escaped(texts: pd.Series, characters: str) -> pd.Series:
    unfit = texts[texts.str.contains(characters)]
    return texts.mask(texts.index.isin(unfit.index), unfit.str.replace(characters, _encoded, regex=True))


def _encoded(found: re.Match[str]) -> str:
    return quote(found[0])


def _header(contigs: list[str], fields: Mapping[str, Field], build: str | None) -> Iterator[str]:
    yield "##fileformat=VCFv4.3"
    yield f"##source=hiervar {__version__}"
    assembly = f",assembly={build}" if build else ""
    yield from (f"##contig=<ID={contig}{assembly}>" for contig in contigs)
    for tag, field in fields.items():
        yield f'##INFO=<ID={tag},Number={field.number},Type={field.type},Description="{field.description}">'
    yield "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
