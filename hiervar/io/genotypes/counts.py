"""Counts of carriers among cases and controls, presented as the genotypes of stand-in people."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hiervar.base.arrays import Bools, Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.core.genotypes import AlleleCalls, Genotypes, minor_allele_genotypes
from hiervar.core.variant_keys import keys_from_ids
from hiervar.io.annotations.rows import GENE
from hiervar.io.annotations.tools import standard_rows
from hiervar.io.genotypes.source import Listing
from hiervar.io.table.cells import Table
from hiervar.io.table.keys import ALT, CHROM, ID, REF, keys_from_columns, no_key_error, position_columns

_HGVS = ("HGVSc", "hgvs_cdna", "hgvs_coding", "cdna", "cdna_change", "c_change", "nucleotide_change", "hgvs", "HGVSg")
_HGVS_NAMES = (*_HGVS, "transcript_consequence", "hgvs_consequence")  # the last two as gnomAD's browser exports them
_GROUPS = (("case", "cases"), ("control", "controls", "ctrl", "ctrls"))
_ALLELE_COUNT = re.compile(r"(?<![a-z])(ac|allele.?count)(?![a-z])", re.IGNORECASE)
CALL_RATE_RATIO = 1.05  # between the groups; it is the factor by which an odds ratio would be wrong


@dataclass
class CountSource:
    """Gives each variant a run of consecutive cases, and one of controls, as heterozygous carriers."""

    name: str
    alleles: Listing
    counts: Ints  # listed sites x (cases, controls)
    totals: Ints
    _first: Ints = field(init=False)

    def stamp(self) -> Sequence[object]:
        return self.counts, self.totals

    def listing(self, fields: Sequence[str] = ()) -> Listing:
        return self.alleles

    def seat_carriers(self, sites: pd.DataFrame, variants: pd.DataFrame) -> None:
        """Lay each gene's runs end to end, rarest first, so that only frequent variants can wrap round and overlap."""
        site, gene = variants["site"].to_numpy(), pd.factorize(variants["gene"])[0]
        n_sites = len(sites)
        links = coo_array((np.ones(len(site)), (site, n_sites + gene)), shape=(n_sites + gene.max() + 1,) * 2)
        group = connected_components(links, directed=False)[1][:n_sites]  # genes that share a variant go together
        listed = sites["listed"].to_numpy()
        order = listed[np.lexsort((self.counts[listed].sum(axis=1), group))]
        self._first = np.zeros_like(self.counts)
        self._first[order] = np.cumsum(self.counts[order], axis=0) - self.counts[order]

    def read(self, sites: pd.DataFrame) -> Genotypes:
        columns = []
        for site in sites["listed"]:
            cases, controls = (
                np.sort((first + np.arange(count)) % total)
                for first, count, total in zip(self._first[site], self.counts[site], self.totals, strict=True)
            )
            people = np.concatenate([cases, self.totals[0] + controls])
            columns.append(AlleleCalls(people, np.ones(len(people), dtype=np.int8)))
        return minor_allele_genotypes(columns, int(self.totals.sum()))


def choose_position(table: Table, chosen: str | None, matters: bool, notes: list[str]) -> str | None:
    """Return the column of positions, or None if variants are known only by id.

    Of several builds the first is used, unless the choice `matters` because annotations or intervals are joined to it.
    """
    if chosen:
        if chosen not in position_columns(table) and not all(table.find(names) for names in (CHROM, REF, ALT)):
            raise no_key_error(table)
        return table.require(chosen, "the positions")
    choices = position_columns(table)
    if len(choices) > 1:
        if matters:
            raise InputError(
                f"{table.name} has several columns of positions: {examples(choices)}. Name the one in the genome "
                "build of the annotations and genes (--position-column)."
            )
        notes.append(f"Positions are from {choices[0]!r}; --position-column chooses among {examples(choices)}.")
    return next(iter(choices), None)


def count_source(table: Table, columns: Sequence[str], totals: Sequence[int], position: str | None) -> CountSource:
    """Check the counts of cases and controls in these two columns, and key the rows."""
    columns = [table.require(c, f"the carriers among {g}") for c, g in zip(columns, ("cases", "controls"), strict=True)]
    if columns[0] == columns[1]:
        raise InputError(f"Column {columns[0]!r} is given for both cases and controls. Name one column for each.")
    id_column = table.find([*ID, *_HGVS_NAMES])
    if not position and not id_column:
        raise no_key_error(table)
    ids = _ids(table)
    sites = keys_from_columns(table, position) if position else keys_from_ids(ids)
    unnamed = sites["variant_id"].isna()
    sites["variant_id"] = sites["variant_id"].fillna(ids).fillna("row " + pd.Series(table.frame.index).astype("str"))

    counts = np.column_stack([table.numbers(column, whole=True) for column in columns])
    reason = pd.Series("", index=sites.index).mask(unnamed, "no position and alleles" if position else "no id")
    for column, values, total in zip(columns, counts.T, totals, strict=True):
        advice = f"That is more carriers than the {total:,} people in the group. Check --cases and --controls."
        table.refuse(column, (values > total) & ~unnamed, advice)
        reason = reason.mask(np.isnan(values) & (reason == ""), f"no count in {column}")
    unequal = _called_unequally(table, columns, totals)
    reason = reason.mask(unequal & (reason == ""), "allele numbers show unequal call rates in cases and controls")

    site = _merge_repeats(table, position or str(id_column), sites["variant_id"].where(reason == ""), counts)
    # Sorted by id, so that the order of the rows decides nothing, not even the places invented for bare ids.
    first_rows = sites["variant_id"].iloc[np.unique(site)].sort_values(kind="stable").index
    sites = sites.assign(file_id=ids, reason=reason).iloc[first_rows].reset_index(drop=True)
    sites["pos"] = sites["pos"].mask(sites["ref"] == "REF", sites.index + 1)
    own = standard_rows(table, first_rows.get_indexer(site), curated=True)
    listing = Listing(sites.assign(listed=sites.index), [own], curated=True)
    return CountSource(table.name, listing, np.nan_to_num(counts[first_rows]).astype(int), np.array(totals, dtype=int))


def _ids(table: Table) -> pd.Series:
    """Return each row's id. HGVS, after the gene, stands in where there is none or a gene has the same one twice.

    So a column HGVSc or cDNA_change gives ids such as PRNP:c.305C>T.
    """

    def cells(names: Sequence[str]) -> pd.Series:
        column = table.find(names)
        return (table.text(column) if column else pd.Series(np.nan, table.frame.index, "str")).reset_index(drop=True)

    ids, hgvs = cells(ID), cells(_HGVS_NAMES)
    if not hgvs.count():
        return ids
    genes = cells(GENE)
    hgvs = hgvs.where(hgvs.str.contains(":", regex=False) | genes.isna(), genes + ":" + hgvs)
    repeated = pd.DataFrame({"gene": genes, "id": ids}).duplicated(keep=False)
    return ids.mask((ids.isna() | repeated) & hgvs.notna(), hgvs)


def _called_unequally(table: Table, columns: Sequence[str], totals: Sequence[int]) -> Bools:
    """Mark the rows whose allele numbers contradict the groups' sizes, against which all counts are compared."""
    rates = []
    for column, words, total in zip(columns, _GROUPS, totals, strict=True):
        numbers = np.full(len(table.frame), np.nan)
        if found := _allele_number_column(table, column, words):
            numbers = table.numbers(found, whole=True)
            advice = f"That is more alleles than the group's {total:,} people have. Check --cases and --controls."
            table.refuse(found, numbers > 2 * total, advice)
        rates.append(np.nan_to_num(numbers / (2 * total), nan=1.0))
    return np.max(rates, axis=0) > CALL_RATE_RATIO * np.min(rates, axis=0)


def _allele_number_column(table: Table, counts: str, group: Sequence[str]) -> str | None:
    """Find the partner of a column of counts, such as AN_nfe for AC_nfe, or else the group's, such as case_an."""
    marks = ("an", "allele_number")
    partners = [_ALLELE_COUNT.sub(mark, counts) for mark in marks if _ALLELE_COUNT.search(counts)]
    others = [name for word in (counts, *group) for mark in marks for name in (mark + word, word + mark)]
    return table.find([*partners, *others])


def _merge_repeats(table: Table, column: str, variant_id: pd.Series, counts: np.ndarray) -> Ints:
    """Return the first row of each row's variant. A variant may recur only in another gene, with the same counts."""
    rows = pd.Series(variant_id.index)
    first = rows.groupby(variant_id).transform("min").fillna(rows).to_numpy(dtype=int)
    genes = {name: table.text(name).array for name in table.find_all(GENE)}
    same_gene = pd.DataFrame({"(first)": first, **genes}).duplicated()
    other_counts = (first != rows) & (counts != counts[first]).any(axis=1)
    table.refuse(column, same_gene, "This variant has an earlier row. Keep one, or add up their counts.")
    advice = "This variant has an earlier row, in another gene and with other counts. If they are different variants"
    table.refuse(column, other_counts, f"{advice}, give each an id of its own, such as BRCA1:c.1A>G.")
    return first
