"""Join the listings of several inputs, so that each allele has one row however they write it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Ints
from hiervar.core.variant_keys import KEY_COLUMNS, NO_CHROMOSOME, other_placements, reversed_keys
from hiervar.io.annotations.rows import Annotations
from hiervar.io.genotypes.source import Listing

LACKING, UNCALLED = -1, -2  # in place of an input's number for a site: it has no such row, or only an unusable one


@dataclass
class Union:
    """The alleles of all inputs.

    Attributes
    ----------
    sites : the keys, `slide`, `file_id`, `reason`, and `reversible` where no input is sure of REF
    listed : for each input, its number for each site
    exchanged : for each input, true where its REF is the site's ALT
    """

    sites: pd.DataFrame
    listed: list[Ints]
    exchanged: list[Bools]
    annotations: list[Annotations]


class _Keys:
    """The union's row for each hashed key. Sorted arrays take a third of the memory of a hash table."""

    def __init__(self) -> None:
        self._sorted, self._rows = np.empty(0, np.int64), np.empty(0, np.int32)

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, hashes: Ints) -> Ints:
        """Return each one's row, or -1."""
        if not len(self):
            return np.full(len(hashes), -1)
        place = np.searchsorted(self._sorted, hashes).clip(max=len(self) - 1)
        return np.where(self._sorted[place] == hashes, self._rows[place], -1)

    def add(self, hashes: Ints) -> tuple[Ints, Bools]:
        """Return each one's row, and mark those that were given the next rows."""
        distinct, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        rows = self.find(distinct)
        unknown = rows < 0
        is_new = np.bincount(first[unknown], minlength=len(hashes)) > 0
        rows[unknown] = len(self) + np.cumsum(is_new)[first[unknown]] - 1
        before = np.searchsorted(self._sorted, distinct[unknown])
        self._sorted = np.insert(self._sorted, before, distinct[unknown])
        self._rows = np.insert(self._rows, before, rows[unknown])
        return rows[which].astype(np.int64), is_new


@dataclass
class _OwnAnnotations:
    """The inputs' tables in order of precedence. Ten cohorts mostly say the same, which is kept once."""

    _firsts: list[Annotations] = field(default_factory=list)  # rows of sites that no earlier table has
    _others: list[Annotations] = field(default_factory=list)
    _is_seen: Bools = field(default_factory=lambda: np.empty(0, bool))
    _is_filled: dict[str, Bools] = field(default_factory=dict)  # by column: all of a site's first rows have a value

    def add(self, rows: Annotations, sites: int, *, is_checked: bool) -> None:
        self._is_seen = np.pad(self._is_seen, (0, sites - len(self._is_seen)))
        is_first = ~self._is_seen[rows.site]
        self._is_seen[rows.site] = True
        if not is_checked:
            self._others.append(rows)
            return
        adds = np.zeros(len(rows.site), bool)
        for column, cells in rows.table.frame.items():
            has_value = cells.notna().to_numpy()
            filled = self._is_filled.get(column, np.empty(0, bool))
            filled = self._is_filled[column] = np.pad(filled, (0, sites - len(filled)))
            adds |= has_value & ~filled[rows.site] & ~is_first
            filled[rows.site[is_first]] = True
            filled[rows.site[is_first & ~has_value]] = False
        self._firsts.append(Annotations(rows.table.take(is_first), rows.site[is_first]))
        if adds.any():
            self._others.append(Annotations(rows.table.take(adds), rows.site[adds]))

    def tables(self) -> list[Annotations]:
        if len(self._firsts) < 2:
            return [*self._firsts, *self._others]
        frame = pd.concat([rows.table.frame for rows in self._firsts], ignore_index=True)
        table = replace(self._firsts[0].table, frame=frame, name="the cohorts' annotations")
        site = np.concatenate([rows.site for rows in self._firsts])
        self._firsts.clear()
        return [Annotations(table, site), *self._others]


@dataclass
class UnionBuilder:
    """Takes one listing at a time, and keeps only what is new in it."""

    _keys: _Keys = field(default_factory=_Keys)
    _slide: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    _is_sure: Bools = field(default_factory=lambda: np.empty(0, bool))
    _has_id: Bools = field(default_factory=lambda: np.empty(0, bool))
    _sites: list[pd.DataFrame] = field(default_factory=list)
    _ids: list[pd.Series] = field(default_factory=list)
    _reasons: list[pd.Series] = field(default_factory=list)
    _listed: list[Ints] = field(default_factory=list)
    _annotations: _OwnAnnotations = field(default_factory=_OwnAnnotations)

    def add(self, listing: Listing, *, is_checked: bool) -> None:
        """`is_checked` says that no message will have to name a row of the listing's annotations."""
        sites = listing.sites
        place = self._places(sites)
        usable = (sites["reason"] == "").to_numpy()
        listed = np.full(len(self._keys), LACKING, np.int32)
        listed[place[~usable]] = UNCALLED
        # Of an input's repeats, the first is assigned last and so stays.
        listed[place[usable][::-1]] = sites["listed"].to_numpy()[usable][::-1]
        self._listed.append(listed)
        self._reasons.append(sites["reason"][~usable].set_axis(place[~usable]))

        reversible = sites["reversible"].to_numpy(bool) if "reversible" in sites else np.zeros(len(sites), bool)
        self._is_sure[place[~reversible]] = True
        if "slide" in sites:
            np.maximum.at(self._slide, place, sites["slide"].fillna(0).to_numpy(np.int64))
        names = sites["file_id"].notna().to_numpy() & ~self._has_id[place]
        self._ids.append(sites["file_id"][names].astype("str").set_axis(place[names]))
        self._has_id[place[names]] = True
        for rows in listing.annotations:
            self._annotations.add(rows.renumber(place), len(self._keys), is_checked=is_checked)

    def _places(self, sites: pd.DataFrame) -> Ints:
        """Return each site's row in the union, to which the new ones are added."""
        place, is_new = self._keys.add(_hashes(sites))
        self._sites.append(sites.filter([*KEY_COLUMNS, "contig", "written"])[is_new])
        added = (0, int(is_new.sum()))
        self._slide = np.pad(self._slide, added)
        self._is_sure, self._has_id = np.pad(self._is_sure, added), np.pad(self._has_id, added)
        return place

    def finish(self) -> Union:
        sites = pd.concat(self._sites, ignore_index=True)
        self._sites.clear()
        sites = sites.assign(slide=self._slide, reversible=~self._is_sure, file_id=_first(self._ids, sites.index))
        listed = self._listed
        for k, own in enumerate(listed):
            listed[k] = np.pad(own, (0, len(sites) - len(own)), constant_values=LACKING)
        exchanged = [np.zeros(len(sites), bool) for _ in listed]
        sites["reason"] = _first(self._reasons, sites.index)
        union = Union(sites, listed, exchanged, self._annotations.tables())
        union = _folded(union, *_reversals(union, self._keys), exchange=True)
        union = _folded(union, *_shifts(union.sites), exchange=False)

        sites = union.sites
        is_usable = np.logical_or.reduce([own >= 0 for own in union.listed])
        sites["reason"] = sites["reason"].mask(is_usable, "")
        # The places invented for bare ids follow the ids, so that the order of the inputs decides nothing.
        bare = sites.loc[sites["ref"] == "REF", "variant_id"].sort_values().index
        sites.loc[bare, "pos"] = np.arange(1, len(bare) + 1)
        return union


def is_bare(sites: pd.DataFrame) -> Bools:
    """Mark the sites that are known only by an id."""
    return ((sites["chrom"] == NO_CHROMOSOME) | sites[["chrom", "ref", "alt"]].isna().any(axis=1)).to_numpy()


def _hashes(sites: pd.DataFrame) -> Ints:
    """Return a number for each key. Among ten million keys, two share one with a probability of 3 in a million."""
    parts = sites[["chrom", "pos", "ref", "alt"]].astype({"pos": "int64"})
    hashes = pd.util.hash_pandas_object(parts, index=False).to_numpy(copy=True)
    bare = is_bare(sites)
    hashes[bare] = pd.util.hash_pandas_object(sites["variant_id"][bare], index=False)
    return hashes.view(np.int64)


def _first(parts: Sequence[pd.Series], index: pd.Index) -> pd.Series:
    texts = pd.concat([part.astype("str") for part in parts])
    first = np.full(len(index), -1)
    first[texts.index.to_numpy(int)[::-1]] = np.arange(len(texts))[::-1]
    return pd.Series(texts.array.take(first, allow_fill=True), index)


def _reversals(union: Union, keys: _Keys) -> tuple[Ints, Ints]:
    """Return the rows that are other rows with REF and ALT exchanged, and those others."""
    sites = union.sites
    unsure = sites[sites["reversible"].to_numpy() & ~is_bare(sites)]
    if unsure.empty or len(union.listed) == 1:
        return np.empty(0, int), np.empty(0, int)
    reverse = reversed_keys(unsure)
    row, other = unsure.index.to_numpy(), keys.find(_hashes(reverse))
    # Where neither is sure, the alphabet chooses, and the annotations may yet exchange them.
    yields = ~sites["reversible"].to_numpy()[other] | (unsure["ref"] > unsure["alt"]).to_numpy()
    is_substitution = (unsure["ref"].str.len() == unsure["alt"].str.len()).to_numpy()
    meets = other >= 0
    # The reverse of an insertion is a real deletion, so only substitutions prove that an input has alleles reversed.
    proved = np.zeros(len(row), bool)
    for listed in union.listed:
        lists = listed[row] != LACKING
        meets &= ~(lists & (listed[other] != LACKING))
        proved |= lists & (lists & meets & is_substitution).any()
    chosen = meets & yields & (is_substitution | proved)
    return row[chosen], other[chosen]


def _shifts(sites: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the rows that are other rows' indels, further right in their repeat, and the leftmost of those others."""
    indels = sites[sites["ref"].str.len() != sites["alt"].str.len()]
    placed = other_placements(indels)["variant_id"].rename_axis("other").reset_index()
    pairs = placed.merge(indels["variant_id"].rename_axis("row").reset_index())
    pairs = pairs.assign(pos=sites["pos"].to_numpy()[pairs["other"]]).sort_values("pos").drop_duplicates("row")
    leftmost: dict[int, int] = {}
    for row, other in zip(pairs["row"], pairs["other"], strict=True):
        leftmost[row] = leftmost.get(other, other)
    return np.array(list(leftmost), int), np.array(list(leftmost.values()), int)


def _folded(union: Union, rows: Ints, others: Ints, *, exchange: bool) -> Union:
    """Remove these rows, and give what the inputs have there to the others."""
    if not len(rows):
        return union
    for listed, exchanged in zip(union.listed, union.exchanged, strict=True):
        moves = (listed[others] < 0) & (listed[rows] != LACKING)
        listed[others[moves]], exchanged[others[moves]] = listed[rows[moves]], exchanged[rows[moves]] ^ exchange
    kept = np.bincount(rows, minlength=len(union.sites)) == 0
    place = np.cumsum(kept) - 1
    place[rows] = place[others]
    sites = union.sites[kept].reset_index(drop=True)
    ids = union.sites["file_id"].iloc[rows].set_axis(place[rows]).dropna()
    sites["file_id"] = sites["file_id"].fillna(_first([ids], sites.index))
    # What an input says of the reverse allele, such as a stop lost for a stop gained, yields to any other word.
    tables = union.annotations
    annotations = [table.renumber(np.where(kept, place, -1)) for table in tables]
    annotations += [moved for table in tables if len((moved := table.renumber(np.where(kept, -1, place))).site)]
    return Union(sites, [own[kept] for own in union.listed], [own[kept] for own in union.exchanged], annotations)
