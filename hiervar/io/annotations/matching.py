"""Match a table's rows to sites, and notice a table in another genome build.

The sites are spelt as the table spells its variants, so no reference genome is needed.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.long_arrays import long_table
from hiervar.base.series import examples, is_among, per_distinct
from hiervar.base.text import plain_name
from hiervar.core.regions import spans
from hiervar.core.variant_keys import (
    KEY_COLUMNS,
    NO_CHROMOSOME,
    file_ids,
    keys_from_ids,
    normalise_chrom,
    other_placements,
    reversed_keys,
)
from hiervar.io.annotations.rows import Annotations, Annotator
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import CHROM, ID, key_parts, keys_from_columns, no_key_error, position_columns

VEP_KEY = ("Location", "Allele")
_DBNSFP_POSITIONS = ("hg19_pos(1-based)", "hg38_pos(1-based)")

_BEYOND_CHANCE = 20  # matches
_ENOUGH_CONFLICTS = 3  # positions that disagree on the reference base


@dataclass(frozen=True)
class RowKeys:
    """The variant of each row of a table."""

    rows: pd.DataFrame  # the key columns, with `variant_id` in the table's own spelling
    spell: Callable[[pd.DataFrame], pd.Series]  # gives sites that spelling, indexed by site; one may have several

    def pairs(self, sites: pd.DataFrame) -> pd.DataFrame:
        """Return `row` and `site` for every row that describes one of these sites."""
        spelt = self.spell(sites).dropna()
        slid, slid_rows = other_placements(sites), other_placements(self.rows.reset_index(drop=True))
        if len(slid):
            also = self.spell(slid.reset_index(drop=True)).dropna()
            spelt = pd.concat([spelt, also.set_axis(slid.index[also.index])[~is_among(also, spelt)]])
        rows = pd.DataFrame({"key": self.rows["variant_id"], "row": np.arange(len(self.rows))})
        if len(slid_rows):
            rows = pd.concat([rows, pd.DataFrame({"key": slid_rows["variant_id"], "row": slid_rows.index})])
        pairs = rows.merge(pd.DataFrame({"key": spelt.array, "site": spelt.index}))[["row", "site"]]
        return pairs.drop_duplicates() if len(slid) or len(slid_rows) else pairs


@dataclass(frozen=True)
class KeyedTable(Annotator):
    """A table, and its rows' variants under each column that could give them, such as one per genome build.

    The column that matches most sites is used, so dbNSFP serves by its own positions or by those of hg19 or hg38.
    """

    table: Table
    keys: dict[str, RowKeys]
    chromosomes: Collection[str]  # all that its file has

    @classmethod
    def of(cls, table: Table) -> Self:
        keys = {column: replace(own, rows=long_table(own.rows)) for column, own in _row_keys(table).items()}
        table = replace(table, frame=long_table(table.frame))
        return cls(
            table, keys, {chrom for by_column in keys.values() for chrom in by_column.rows["chrom"].dropna().unique()}
        )

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        # An id of the genotype file names its record, and may list the alleles in any order.
        own_ids, keys = pd.Index(file_ids(sites).unique()), dict(self.keys)
        for column in keys.keys() & self.table.find_all(ID):
            keys[column] = replace(
                keys[column], rows=keys[column].rows[own_ids.get_indexer(self.table.text(column)) < 0]
            )
        independent = replace(self, keys=keys)

        def are_known(some: pd.DataFrame) -> Bools:
            return np.bincount(independent._best_match(some)[1]["site"], minlength=len(some)) > 0

        sites = sites.filter([*KEY_COLUMNS, "slide"]).reset_index(drop=True)
        known = are_known(sites)
        reverse = reversed_keys(sites[~known])
        return pd.concat([sites["variant_id"][known], reverse["variant_id"][are_known(reverse)]])

    def gene_names(self) -> pd.Series:
        return Annotations.unmatched(self.table).genes()

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        names = self.gene_names()
        names = names[names.isin(genes)]
        parts = []
        for keys in self.keys.values():
            rows = keys.rows.iloc[names.index].assign(gene=names.array).dropna(subset="variant_id")
            if (rows["chrom"] == NO_CHROMOSOME).any():
                return None
            parts.append(spans(rows, "gene"))
        found = pd.concat(parts, ignore_index=True)
        # A VCF puts a deletion one base before the position that VEP and ANNOVAR give.
        return found.assign(start=(found["start"] - 1).clip(lower=1))

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        return self._matched(sites, *self._pairs(sites), notes, partial)

    def match_list(
        self, sites: pd.DataFrame, others: pd.DataFrame, notes: list[str], partial: bool
    ) -> tuple[Annotations, pd.DataFrame]:
        """Match a list of genes' variants. Also return the key and `gene` of those that not even `others` has."""
        column, pairs = self._pairs(sites)
        matched = self._matched(sites, column, pairs, notes, partial)
        unmatched = np.bincount(pairs["row"], minlength=len(self.table.frame)) == 0
        keys = replace(self.keys[column], rows=self.keys[column].rows[unmatched].reset_index(drop=True))
        rest = replace(self, table=self.table.take(unmatched), keys={column: keys})
        absent = keys.rows[KEY_COLUMNS].drop(index=rest._pairs(others)[1]["row"]).dropna(subset="variant_id")
        return matched, absent.join(rest.gene_names().rename("gene"), how="inner")

    def _matched(
        self, sites: pd.DataFrame, column: str, pairs: pd.DataFrame, notes: list[str], partial: bool
    ) -> Annotations:
        rows = self.keys[column].rows
        matched = pairs["site"].nunique()
        _check_match(self.table.name, sites, rows, self.chromosomes, matched, partial=partial)
        build = f", by {column!r}" if len(self.keys) > 1 else ""
        notes.append(f"{self.table.name} matches {matched:,} of the {len(sites):,} variants{build}.")
        return Annotations(self.table.take(pairs["row"].to_numpy()), pairs["site"].to_numpy())

    def _pairs(self, sites: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        column, pairs = self._best_match(sites)
        if pairs.empty or column in self.table.find_all(ID):
            pairs = pd.concat([pairs, *self._by_id(sites, self.keys[column].rows, pairs)]).drop_duplicates()
        return column, pairs

    def _best_match(self, sites: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        by_column = {column: keys.pairs(sites) for column, keys in self.keys.items()}
        return max(by_column.items(), key=lambda item: item[1]["site"].nunique())

    def _by_id(self, sites: pd.DataFrame, rows: pd.DataFrame, pairs: pd.DataFrame) -> list[pd.DataFrame]:
        """Match the remaining rows to the source's own ids. One that several alleles share could mean any of them."""
        own, found = file_ids(sites).drop_duplicates(keep=False), []
        remaining = np.bincount(pairs["row"], minlength=len(rows)) == 0
        for column in self.table.find_all(ID):
            place = pd.Index(own).get_indexer(self.table.text(column))
            row = np.flatnonzero(remaining & (place >= 0))
            site = own.index[place[row]]
            if column not in self.keys:  # an rsID names every allele at its position, and the row names only one
                ours, theirs = sites.loc[site], rows.iloc[row]
                same = (ours["chrom"] == NO_CHROMOSOME).to_numpy() | (ours["alt"].array == theirs["alt"].array)
                row, site = row[same], site[same]
            found.append(pd.DataFrame({"row": row, "site": site}))
        return found


def as_in_vcf(sites: pd.DataFrame) -> pd.Series:
    return sites["variant_id"]


def positions_by_build(table: Table) -> list[str]:
    """Return the columns of positions, one per genome build, counting those that dbNSFP adds to its own."""
    own = position_columns(table)
    return own + table.find_all(_DBNSFP_POSITIONS) if own else []


def is_vep_output(table: Table) -> bool:
    return all(table.find([name]) for name in VEP_KEY) and not positions_by_build(table)


def _row_keys(table: Table) -> dict[str, RowKeys]:
    """Return the keys under each column of positions, or else those that the ids spell out."""
    if positions := positions_by_build(table):
        return {column: _from_columns(table, column) for column in positions}
    if is_vep_output(table):
        return {"Location": _from_vep(table)}
    if column := table.find(ID):
        return {column: RowKeys(keys_from_ids(table.text(column)), as_in_vcf)}
    raise no_key_error(table)


def _from_columns(table: Table, position: str) -> RowKeys:
    chrom = table.find([plain_name(position).partition("pos")[0] + "chr"])  # hg19_chr goes with hg19_pos
    if chrom and position not in position_columns(table):
        table = Table(table.frame.assign(**{table.find_all(CHROM)[0]: table.cells(chrom)}), table.name)
    rows, parts = keys_from_columns(table, position), key_parts(table, position)
    ref, alt = (parts.labels(column).reset_index(drop=True) for column in parts.columns[2:])
    dashed = (ref == "-") != (alt == "-")
    if not dashed.any():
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
    chrom, alt = normalise_chrom(parts[0]), table.labels(allele).str.upper().reset_index(drop=True)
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


def why_apart(sites: pd.DataFrame, chromosomes: Collection[str]) -> str:
    """Say why a file with positions on these chromosomes meets none of the sites."""
    ours = set(sites["chrom"].dropna().unique()) - {NO_CHROMOSOME}
    if not ours:
        return "The study's variants have no positions: give them some, or name them by the same ids in both"
    if ours.isdisjoint(chromosomes):
        return "They have no chromosome in common: check which each covers, and what it calls them"
    return "Their positions differ: check that both use the same genome build"


def _check_match(
    name: str,
    sites: pd.DataFrame,
    rows: pd.DataFrame,
    chromosomes: Collection[str],
    matched: int,
    *,
    partial: bool,
) -> None:
    """Raise an error if the keys of a table's `rows` match too few `sites`, which if `partial` are a region's only.

    A table that matches under half of the sites is refused if

    - a third or more of the shared positions disagree on REF (at least three, or all of them); or
    - it matches none; or
    - it matches fewer than 20, which is also under a tenth of the smaller side, unless six or more positions are shared
      and all agree on REF.

    In a region, a table may miss fewer than 20 sites, or any number if REF agrees in that way. When it is refused
    there, the caller judges it again on the whole study.
    """
    if 2 * matched >= len(sites):
        return
    shared, differing = _compare_references(sites, rows)
    # A table of every possible substitution matches a quarter of another build's variants by chance.
    contradicted = differing > 0 and differing >= max(min(_ENOUGH_CONFLICTS, shared), shared / 3)
    confirmed = shared >= 2 * _ENOUGH_CONFLICTS and not differing
    possible = min(len(sites), rows["variant_id"].nunique())
    too_few = matched == 0 or (matched < min(_BEYOND_CHANCE, possible / 10) and not confirmed)
    # A table may well say nothing of a small gene's few variants.
    if not (contradicted or (too_few and not (partial and (confirmed or len(sites) < _BEYOND_CHANCE)))):
        return
    if not rows["variant_id"].count():
        cause = "Fill in the columns that name its variants"
    elif (rows["chrom"].dropna() == NO_CHROMOSOME).all():
        cause = "Its ids are not the study's own and spell out no position: write them as chrom:pos:ref:alt"
    elif contradicted:
        cause = (
            f"REF differs at {differing:,} of {shared:,} shared positions: check that both use the same genome build"
        )
    elif shared and not differing and not matched:
        cause = "The positions that they share agree on REF but have other alleles: check its column of ALT alleles"
    else:
        cause = why_apart(sites, chromosomes)
    theirs = examples(rows["variant_id"]) or "no row with a whole key"
    raise InputError(
        f"{name} matches only {matched:,} of the {len(sites):,} variants ({matched / len(sites):.1%}). It has "
        f"{theirs}; the study has {examples(sites['variant_id'])}. {cause}, or leave the file out if it does not "
        "cover these variants."
    )


def _compare_references(sites: pd.DataFrame, rows: pd.DataFrame) -> tuple[int, int]:
    """Count the positions that both sides have, and those at which they share no reference base."""
    bases = [side[["chrom", "pos"]].assign(base=side["ref"].str[:1]) for side in (sites, rows)]
    ours, theirs = (b[b["base"].isin(list("ACGT")) & (b["chrom"] != NO_CHROMOSOME)].drop_duplicates() for b in bases)
    both = ours.merge(theirs, on=["chrom", "pos"])
    agrees = (both["base_x"] == both["base_y"]).groupby([both["chrom"], both["pos"]]).any()
    return len(agrees), int((~agrees).sum())
