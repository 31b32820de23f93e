"""A sites-only VCF with the results in INFO, which `bcftools annotate` can copy to the user's own file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow.compute
import pysam

from hiervar.base.arrays import Ints
from hiervar.base.errors import InputError
from hiervar.base.series import joined, per_distinct
from hiervar.base.staging import staged
from hiervar.base.version import __version__
from hiervar.core.compact import significant
from hiervar.core.known_scores import OWN_ID
from hiervar.core.variant_keys import BLOCK, KEY_COLUMNS, genome_order, is_first_row, placed_rows
from hiervar.io.annotations.rsids import lists_rsids
from hiervar.io.output.compression import bgzipped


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
_DIGITS = 6  # a VCF's Float has 32 bits
_BGZIP_BLOCK = 1 << 16  # bytes
# VCF 4.3 percent-encodes these. Spaces are legal there, but not in the older files that the fields may be copied to.
_RESERVED = r"[:;=%,\s\x00-\x1f]"
_SPACES = r"[\s\x00-\x1f]"  # all that an ID may not hold


def write_vcf(variants: pd.DataFrame, info: Mapping[str, Any], path: Path, build: str | None) -> None:
    """Write one record per allele to `path`, sorted and bgzipped, and the index beside it."""
    if path.suffix not in (".gz", ".bgz"):
        raise InputError(f"The VCF is bgzipped, so its name must end in .gz, as in {path.stem}.vcf.gz.")
    columns = [*KEY_COLUMNS, OWN_ID, *{field.column for field in FIELDS.values()}]
    table, order = _as_written(variants.filter(columns).reset_index(drop=True), info.get("written", {}))
    fields = {tag: field for tag, field in FIELDS.items() if field.column in table}
    # Tools match chromosomes by name, so each is written as the genotypes had it.
    contigs = {chrom: info.get("contigs", {}).get(chrom, chrom) for chrom in table["chrom"].iloc[order].unique()}
    header = _header(list(contigs.values()), fields, build)
    starts = np.flatnonzero(is_first_row(table)[order])[::BLOCK]
    blocks = (table.iloc[order[start:stop]] for start, stop in pairwise([*starts, len(order)]))
    records = (_records(block, fields, contigs).tolist() for block in blocks)
    with staged(path.parent, [path.name, f"{path.name}.csi"]) as scratch, _with_cause(path, scratch / path.name):
        with (scratch / path.name).open("wb") as file:
            file.writelines(bgzipped("\n".join([*lines, ""]).encode() for lines in chain([header], records)))
        pysam.tabix_index(str(scratch / path.name), preset="vcf", csi=True)  # a .tbi ends at position 2^29


@contextmanager
def _with_cause(path: Path, draft: Path) -> Iterator[None]:
    """Say why writing failed. pysam drops the system's reason, such as a full disk, so one more write fetches it."""
    try:
        yield
    except OSError as failure:
        try:
            with draft.open("ab") as file:
                file.write(bytes(_BGZIP_BLOCK))
        except OSError as cause:
            raise OSError(cause.errno, cause.strerror, str(path)) from failure
        raise


def _as_written(rows: pd.DataFrame, written: Mapping[str, str]) -> tuple[pd.DataFrame, Ints]:
    """Give back the padding and position that the genotypes had, since `bcftools annotate` compares alleles as text.

    Return the table, and the numbers of its placed rows in genome order.
    """
    order = placed_rows(rows, "A VCF")
    ids = rows["variant_id"]
    own = ids[ids.isin(list(written))].map(written)
    if own.empty:
        return rows, order
    pos, ref, alt = (part for _, part in own.str.split(":", expand=True).items())
    rows = rows.copy(deep=False)
    if "effect_allele" in rows:
        is_alt = (rows["effect_allele"] == rows["alt"])[own.index]
        rows.loc[own.index, "effect_allele"] = alt.where(is_alt, ref)
    rows.loc[own.index, ["pos", "ref", "alt"]] = pd.DataFrame({"pos": pos.astype(int), "ref": ref, "alt": alt})
    return rows, order[genome_order(rows[["chrom", "pos", "ref", "alt"]].iloc[order])]


def _first_rows(rows: pd.DataFrame) -> Ints:
    """Return where each allele starts. In genome order, its rows in several genes follow each other."""
    return np.flatnonzero(rows["variant_id"] != rows["variant_id"].shift())


def _records(rows: pd.DataFrame, fields: Mapping[str, Field], contigs: Mapping[str, str]) -> pd.Series:
    first = _first_rows(rows)
    sites = rows.filter([*KEY_COLUMNS, OWN_ID]).iloc[first].reset_index(drop=True)
    entries = [f"{tag}=" + _values(rows[field.column], first, field) for tag, field in fields.items()]
    info = joined([pd.Series("", sites.index, "str"), *entries], ";").str.removeprefix(";")
    chrom = per_distinct(sites["chrom"], lambda names: names.map(contigs))
    ids = sites.reindex(columns=[OWN_ID])[OWN_ID].astype("str")
    ids = _escaped(ids.mask(lists_rsids(ids)), _SPACES).fillna(".")
    return joined([chrom, sites["pos"], ids, sites["ref"], sites["alt"], ".\t.\t" + info], "\t")


def _values(values: pd.Series, first: Ints, field: Field) -> pd.Series:
    """Return the field's text for each allele, missing where it has no value."""
    if field.number == "A" and field.type == "Float":
        return _text(pd.Series(np.fmax.reduceat(values.to_numpy(float, na_value=np.nan), first)), field)
    if field.number == "A":
        return _text(values.iloc[first], field)
    text = _text(values, field)
    cells = pyarrow.array(text.fillna("."), pyarrow.string())
    by_allele = pyarrow.ListArray.from_arrays(np.append(first, len(values)), cells)
    lists = pd.Series(pyarrow.compute.binary_join(by_allele, ","), dtype="str")
    return lists.where(np.logical_or.reduceat(text.notna().to_numpy(), first))


def _text(values: pd.Series, field: Field) -> pd.Series:
    if field.type == "Float":
        numbers = pyarrow.array(significant(values.to_numpy(float, na_value=np.nan), _DIGITS), from_pandas=True)
        return pd.Series(numbers.cast(pyarrow.large_string()), dtype="str")
    escaped = per_distinct(values.reset_index(drop=True), lambda distinct: _escaped(distinct.astype("str"), _RESERVED))
    return escaped.astype("str")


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
