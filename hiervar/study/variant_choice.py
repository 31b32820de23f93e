"""Which of a source's variants the user wants, and the reference genome by which they are spelt."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools
from hiervar.base.errors import InputError
from hiervar.base.series import examples, is_among
from hiervar.base.text import counted, plain_name
from hiervar.core.variant_keys import all_placements, file_ids, is_placed, keys_from_ids
from hiervar.io.annotations.lists import split_alts
from hiervar.io.files import FilePath, decode_text, existing_file, open_bytes
from hiervar.io.reference import LONGEST_REPEAT, left_align, open_fasta
from hiervar.io.table.cells import Table, list_items
from hiervar.io.table.keys import ID, KEY_NAMES, keys_from_columns, no_key_error, position_columns
from hiervar.io.table.read import read_table

type VariantNames = FilePath | Iterable[str] | pd.DataFrame

_TITLE_LINES = 10  # among which a table's header is sought


@dataclass(frozen=True)
class VariantList:
    """Variants as the user named them, and the keys that those names spell out."""

    origin: str  # the path, or what was given in its place
    ids: pd.Series
    keys: pd.DataFrame

    @classmethod
    def read(cls, given: VariantNames, option: str) -> Self:
        if isinstance(given, str | PathLike):
            ids, origin = _ids_in_file(given, option), str(given)
        elif isinstance(given, pd.DataFrame):
            ids, origin = _ids_in_table(read_table(given, option, (), rows_optional=True)), "<DataFrame>"
        elif isinstance(given, Iterable):
            ids, origin = pd.Series([str(name).strip() for name in given], dtype="str"), "<list>"
        else:
            raise InputError(f"{option} must be a path or a list of ids, but is of type {type(given).__name__}.")
        ids = ids.dropna().drop_duplicates().reset_index(drop=True)
        return cls(origin, ids, keys_from_ids(ids))

    def find(self, sites: pd.DataFrame) -> tuple[Bools, Bools]:
        """Mark the sites that are named, and the ids that name some site."""
        by_id = _pairs(file_ids(sites), self.ids)
        # An id of the genotype file means its own record, whatever it seems to spell out.
        keys = self.keys.drop(index=by_id["name"])
        # The reverse of an indel is another variant, but that of a substitution can only be the same.
        same = keys[keys["ref"].str.len() == keys["alt"].str.len()]
        reverse = same["chrom"] + ":" + same["pos"].astype("str") + ":" + same["alt"] + ":" + same["ref"]
        spelt = pd.concat([all_placements(keys)["variant_id"], reverse[same["ref"] != "REF"]])
        pairs = pd.concat([by_id, _pairs(all_placements(sites)["variant_id"], spelt)])
        # Every record of a variant goes with the one that is named.
        placed = sites.loc[is_placed(sites) & sites.index.isin(pairs["site"]), "variant_id"]
        named = sites.index.isin(pairs["site"]) | is_among(sites["variant_id"], placed.dropna())
        return named, self.ids.index.isin(pairs["name"])


@dataclass(frozen=True)
class VariantChoice:
    """The options `extract`, `exclude` and `reference`.

    They apply to counts too. `exclude` acts after `extract`, a note counts the ids that match nothing, and what is left
    out plays no part in the search for relatives or the background.
    """

    extract: VariantList | None = None
    exclude: VariantList | None = None
    reference: Path | None = None

    @classmethod
    def read(cls, extract: VariantNames | None, exclude: VariantNames | None, reference: FilePath | None) -> Self:
        if not isinstance(reference, str | PathLike | None):
            raise InputError(f"reference must be the path of a FASTA file, but is of type {type(reference).__name__}.")
        fasta = None if reference is None else existing_file(reference)
        if fasta:
            open_fasta(fasta).close()
        return cls(
            None if extract is None else VariantList.read(extract, "extract"),
            None if exclude is None else VariantList.read(exclude, "exclude"),
            fasta,
        )

    @property
    def reach(self) -> int:
        """How far from its key a variant's record may lie."""
        return LONGEST_REPEAT if self.reference else 0

    def record(self) -> dict[str, str | None]:
        return {
            "extract": self.extract.origin if self.extract else None,
            "exclude": self.exclude.origin if self.exclude else None,
            "reference": str(self.reference) if self.reference else None,
        }

    def apply(self, sites: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
        """Return a listing's sites, left-aligned, and with a reason for each that is not wanted."""
        if self.reference:
            sites = left_align(sites, self.reference)
        reasons = sites["reason"]
        for option, listed in (("extract", self.extract), ("exclude", self.exclude)):
            if listed is None:
                continue
            named, known = listed.find(sites)
            if not known.all():
                unknown = f"{counted(int(np.sum(~known)), 'id')} that no variant has"
                notes.append(f"--{option} lists {unknown}: {examples(listed.ids[~known])}.")
            if option == "extract":
                reasons = reasons.mask((reasons == "") & ~named, "not listed in --extract")
            else:
                reasons = reasons.mask((reasons == "") & named, "listed in --exclude")
        if not (self.extract or self.exclude):
            return sites
        # An id that several alleles share must not come to stand for the one that is left.
        dropped = pd.Index(sites.loc[reasons != sites["reason"], "file_id"].dropna().unique())
        shared = (reasons == "") & (dropped.get_indexer(sites["file_id"]) >= 0)
        return sites.assign(reason=reasons, file_id=sites["file_id"].mask(shared))


def _pairs(of_sites: pd.Series, of_names: pd.Series) -> pd.DataFrame:
    """Return the index of every `site` and `name` that have the same text."""
    sites = pd.DataFrame({"text": of_sites.astype("str").array, "site": of_sites.index})
    return sites.merge(pd.DataFrame({"text": of_names.astype("str").array, "name": of_names.index}))


def _ids_in_file(source: FilePath, option: str) -> pd.Series:
    """Read every word as an id, as PLINK does, unless the file is a table with a header."""
    path = existing_file(source)
    with open_bytes(path) as file:
        lines = [] if path.suffix.lower() == ".xlsx" else decode_text(file.read(), path.name).splitlines()
    top = [line.replace(";", " ") for line in lines if not line.startswith("##")][:_TITLE_LINES]
    headers = set(map(plain_name, KEY_NAMES))
    is_table = any(
        plain_name(word) in headers for line in top if not line.startswith("# ") for word in list_items(line)
    )
    if is_table or path.suffix.lower() == ".xlsx":
        return _ids_in_table(read_table(path, option, KEY_NAMES, header_optional=True, rows_optional=True))
    return pd.Series(list_items(" ".join(line for line in lines if not line.startswith("#"))), dtype="str")


def _ids_in_table(table: Table) -> pd.Series:
    if positions := position_columns(table):
        is_key = table.frame.columns.isin([*table.find_all(KEY_NAMES), *positions])
        keys = replace(table, frame=table.frame.loc[:, is_key])
        return keys_from_columns(split_alts(keys), positions[0])["variant_id"]
    if column := table.find(ID) or (table.columns[0] if len(table.columns) == 1 else None):
        return table.text(column)
    raise no_key_error(table)
