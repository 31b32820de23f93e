"""How a table spells its variants. The sites are spelt the same way to meet it, so no reference genome is needed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.inputs import keys
from hiervar.inputs.table import Table, per_distinct
from hiervar.scores import plain_name

VEP_KEY = ("Location", "Allele")
_DBNSFP_POSITIONS = ("hg19_pos(1-based)", "hg38_pos(1-based)")


@dataclass(frozen=True)
class RowKeys:
    """The variant of each row of a table.

    Attributes
    ----------
    rows : the key columns, with `variant_id` in the table's own spelling
    spell : gives sites that spelling, indexed by site; a site may have several
    """

    rows: pd.DataFrame
    spell: Callable[[pd.DataFrame], pd.Series]

    def pairs(self, sites: pd.DataFrame) -> pd.DataFrame:
        """Return `row` and `site` for every row that describes one of these sites."""
        spelt = self.spell(sites).dropna()
        rows = pd.DataFrame({"key": self.rows["variant_id"], "row": np.arange(len(self.rows))})
        return rows.merge(pd.DataFrame({"key": spelt.array, "site": spelt.index}))[["row", "site"]]


def as_in_vcf(sites: pd.DataFrame) -> pd.Series:
    return sites["variant_id"]


def position_columns(table: Table) -> list[str]:
    """Return the columns of positions, one per genome build, counting those that dbNSFP adds to its own."""
    own = keys.position_columns(table)
    return own + table.find_all(_DBNSFP_POSITIONS) if own else []


def is_vep_output(table: Table) -> bool:
    return all(table.find([name]) for name in VEP_KEY) and not position_columns(table)


def row_keys(table: Table) -> dict[str, RowKeys]:
    """Return the keys under each column of positions, or else those that the ids spell out."""
    if positions := position_columns(table):
        return {column: _from_columns(table, column) for column in positions}
    if is_vep_output(table):
        return {"Location": _from_vep(table)}
    if column := table.find(keys.ID):
        return {column: RowKeys(keys.keys_from_ids(table.text(column)), as_in_vcf)}
    raise keys.no_key_error(table)


def _from_columns(table: Table, position: str) -> RowKeys:
    chrom = table.find([plain_name(position).partition("pos")[0] + "chr"])  # hg19_chr goes with hg19_pos
    if chrom and position not in keys.position_columns(table):
        table = Table(table.frame.assign(**{table.find_all(keys.CHROM)[0]: table.cells(chrom)}), table.name)
    rows = keys.keys_from_columns(table, position)
    ref, alt = (table.labels(table.find_all(names)[0]).reset_index(drop=True) for names in (keys.REF, keys.ALT))
    if not (dashed := (ref == "-") != (alt == "-")).any():
        return RowKeys(rows, as_in_vcf)
    spelt = _joined(rows["chrom"], rows["pos"], ref.str.upper(), alt.str.upper())
    return RowKeys(rows.assign(variant_id=rows["variant_id"].mask(dashed, spelt)), _with_dashes)


def _with_dashes(sites: pd.DataFrame) -> pd.Series:
    """Add ANNOVAR's spelling: a deletion is at its first lost base, and an insertion at the base before it."""
    bare = _without_anchor(sites[sites["ref"].str.len() != sites["alt"].str.len()])
    pos = bare["pos"] - (bare["ref"] == "")
    dashed = _joined(bare["chrom"], pos, bare["ref"].replace("", "-"), bare["alt"].replace("", "-"))
    return pd.concat([sites["variant_id"], dashed])


def _from_vep(table: Table) -> RowKeys:
    location, allele = (table.find_all([name])[0] for name in VEP_KEY)
    parts = per_distinct(table.text(location), lambda cells: cells.str.replace(r":([0-9]+)$", r":\1-\1", regex=True))
    parts = parts.str.extract(r"^(.+):([0-9]{1,10})-([0-9]{1,10})$").reset_index(drop=True)
    table.refuse(location, parts[0].isna(), "VEP writes a location as 17:43045778 or 17:43045778-43045780.")
    chrom, alt = keys.normalise_chrom(parts[0]), table.labels(allele).str.upper().reset_index(drop=True)
    start, end = parts[1].astype(int), parts[2].astype(int)
    rows = pd.DataFrame({"chrom": chrom, "pos": start, "ref": pd.Series(dtype="str"), "alt": alt})
    return RowKeys(rows.assign(variant_id=_vep_key(chrom, start, end, alt)), _as_in_vep)


def _as_in_vep(sites: pd.DataFrame) -> pd.Series:
    """Spell each site alone, and as VEP would if it shared a record with the other sites at its position."""
    alleles = sites[["chrom", "pos", "ref", "alt"]]
    whole = alleles[alleles["ref"].str.len() > 1][["chrom", "pos", "ref"]].drop_duplicates()
    padded = alleles.reset_index(names="site").merge(whole, on=["chrom", "pos"], suffixes=("_own", ""))
    rest = [ref[len(own) :] for ref, own in zip(padded["ref"], padded["ref_own"], strict=True)]
    padded = padded.assign(alt=padded["alt"] + pd.Series(rest, dtype="str")).set_index("site")
    padded = padded[padded["ref"].str.len() >= padded["ref_own"].str.len()]
    # VEP drops a record's first base only if every allele shares it.
    changes_first = padded["ref"].str[:1] != padded["alt"].str[:1]
    keeps_first = padded.assign(changes=changes_first).groupby(["chrom", "pos"])["changes"].transform("any")
    spelt: list[pd.DataFrame] = []
    for form in (_without_anchor(alleles), _without_first(padded[~changes_first]), padded[keeps_first]):
        last = form["pos"] + form["ref"].str.len() - 1  # an insertion is given by the bases on either side
        key = _vep_key(form["chrom"], np.minimum(form["pos"], last), np.maximum(form["pos"], last), form["alt"])
        spelt.append(pd.DataFrame({"key": key, "variant": sites["variant_id"].loc[form.index], "form": len(spelt)}))
    found = pd.concat(spelt).reset_index(names="site").drop_duplicates(["site", "key"])
    found = found[found["form"] == found.groupby("key")["form"].transform("min")]
    # Without REF, an insertion can look like a change of the two bases around it. Such a row could mean either.
    return found[found.groupby("key")["variant"].transform("nunique") == 1].set_index("site")["key"]


def _vep_key(chrom: pd.Series, start: pd.Series, end: pd.Series, allele: pd.Series) -> pd.Series:
    return _joined(chrom, start.astype("str") + "-" + end.astype("str"), allele.replace("", "-"))


def _without_first(alleles: pd.DataFrame) -> pd.DataFrame:
    return alleles.assign(pos=alleles["pos"] + 1, ref=alleles["ref"].str[1:], alt=alleles["alt"].str[1:])


def _without_anchor(alleles: pd.DataFrame) -> pd.DataFrame:
    """Remove the base that a VCF keeps beside an indel."""
    before = alleles["ref"].str[:1] == alleles["alt"].str[:1]
    after = ~before & (alleles["ref"].str[-1:] == alleles["alt"].str[-1:])
    cut = alleles[after].assign(ref=alleles["ref"][after].str[:-1], alt=alleles["alt"][after].str[:-1])
    return pd.concat([alleles[~before & ~after], _without_first(alleles[before]), cut])


def _joined(first: pd.Series, *others: pd.Series) -> pd.Series:
    for part in others:
        first = first + ":" + part.astype("str")
    return first
