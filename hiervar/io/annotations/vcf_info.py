"""Genes and scores in INFO, of the genotypes or of a VCF of their own: plain fields, VEP's CSQ and SnpEff's ANN."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.text import plain_name
from hiervar.core.known_scores import CANONICAL_NAMES
from hiervar.core.variant_keys import KEY_COLUMNS, list_alleles
from hiervar.io.annotations.large import SiteFilter, lines_near
from hiervar.io.annotations.matching import KeyedTable, RowKeys, as_in_vcf
from hiervar.io.annotations.proteins import CHANGE_FIELDS
from hiervar.io.annotations.rows import GENE, Annotations, Annotator
from hiervar.io.annotations.tools import is_tool_field, standardise
from hiervar.io.files import all_lines
from hiervar.io.table.cells import Table

# VEP's VARIANT_CLASS is SNV or deletion, not a consequence.
_ALWAYS_READ = {*map(plain_name, GENE), *CANONICAL_NAMES} - {"variantclass"}
_OF_CHANGE = set(map(plain_name, CHANGE_FIELDS))
_DECLARATION = re.compile(r"##INFO=<ID=([^,]+),\s*Number=([^,]+),(.*)")
_ENTRY_FORMAT = re.compile(r"""(?:Format:|annotations:)\s*'?\s*(Allele\s*\|[^"']*)""")
_FIXED = 8  # columns up to INFO


class InfoReader:
    """Collects the fields that matter as records go by, so that the rest of INFO is never held in memory.

    `fields` are read besides the genes, consequences and known scores. None means every field.
    """

    def __init__(self, name: str, header: Iterable[str], fields: Sequence[str] | None) -> None:
        self._name = name
        self._fields = None if fields is None else set(map(plain_name, fields))
        self._number: dict[str, str] = {}
        self._entry_columns: dict[str, dict[str, int]] = {}
        self._change_columns: dict[str, dict[str, int]] = {}
        self._entry_places: dict[str, dict[str, int]] = {}
        self._wanted: dict[str, bool] = {}
        self._plain: dict[str, dict[int, str]] = defaultdict(dict)
        self._entries: dict[str, list[tuple[int | str, ...]]] = defaultdict(list)
        self._first_site = 0
        for declaration in filter(None, map(_DECLARATION.match, header)):
            key, number, description = declaration.groups()
            self._number[key] = number
            if layout := _ENTRY_FORMAT.search(description):
                places = {column.strip(): k for k, column in enumerate(layout[1].split("|"))}
                self._entry_places[key] = places
                self._entry_columns[key] = {c: k for c, k in places.items() if self._is_wanted(c)}
                self._change_columns[key] = {
                    c: k for c, k in places.items() if plain_name(c) in _OF_CHANGE and not self._is_wanted(c)
                }

    def _is_wanted(self, field: str) -> bool:
        if field not in self._wanted:
            asked = self._fields is None or plain_name(field) in self._fields
            self._wanted[field] = asked or plain_name(field) in _ALWAYS_READ or is_tool_field(field)
        return self._wanted[field]

    def add(self, ref: str, alt: str, info: str) -> None:
        """Take the next record."""
        alts = alt.split(",")
        for item in info.split(";") if info != "." else ():
            key, has_value, value = item.partition("=")
            if key in self._entry_places:
                self._add_entries(key, value, ref, alts)
            elif self._is_wanted(key):
                self._add_plain(key, value if has_value else "1", alts)
        self._first_site += len(alts)

    def _add_plain(self, key: str, value: str, alts: list[str]) -> None:
        values, number = value.split(","), self._number.get(key, ".")
        if plain_name(key) == "spliceai" and "|" in value:  # allele|gene|four scores|four positions
            entries = [entry.split("|") for entry in values]
            values = ["&".join(score for e in entries if e[0] == alt for score in e[2:6]) for alt in alts]
        elif number == "R" and len(values) == len(alts) + 1:
            values = values[1:]
        elif len(values) != len(alts) or (number != "A" and plain_name(key) in map(plain_name, GENE)):
            # A list that should have one value per allele, and does not, cannot be shared out.
            values = [] if number in "AR" else ["&".join(values)] * len(alts)
        self._plain[key].update(enumerate(values, self._first_site))

    def _add_entries(self, key: str, value: str, ref: str, alts: list[str]) -> None:
        places, columns = self._entry_places[key], self._entry_columns[key].values()
        entries = [entry.split("|") for entry in value.split(",")]
        entries = [entry + [""] * (len(places) - len(entry)) for entry in entries]
        allele_of = _allele_spellings(ref, alts, {entry[0] for entry in entries})
        kept: dict[tuple[int | str, ...], None] = {}  # many transcripts say the same
        for entry in entries:
            number = entry[places["ALLELE_NUM"]] if "ALLELE_NUM" in places and len(alts) > 1 else ""
            allele = int(number) - 1 if number.isdecimal() else allele_of.get(entry[0], -1)
            if 0 <= allele < len(alts):
                # Only a missense entry needs its transcript, for scores that are keyed by amino-acid change.
                change = (entry[k] if "missense" in entry[1] else "" for k in self._change_columns[key].values())
                kept[(self._first_site + allele, *(entry[k] for k in columns), *change)] = None
        self._entries[key] += kept

    @property
    def unread(self) -> list[str]:
        """The fields that were passed over."""
        return [field for field, wanted in self._wanted.items() if not wanted]

    def annotations(self, row_of_site: np.ndarray) -> list[Annotations]:
        """Return what was collected, with a site for each ALT allele; `row_of_site` is what messages quote."""
        frames = {}
        for key, rows in self._entries.items():
            names = ["(site)", *self._entry_columns[key], *self._change_columns[key]]
            frames[key] = pd.DataFrame(rows, columns=names).set_index("(site)")
        frames["INFO"] = pd.DataFrame({key: pd.Series(values, dtype="str") for key, values in self._plain.items()})
        annotations = []
        for key, frame in frames.items():
            if not frame.empty:
                site = frame.index.to_numpy(dtype=int)
                table = Table(frame.assign(**{"(site)": site}).set_axis(row_of_site[site]), f"{self._name} ({key})")
                table = standardise(table)  # which may repeat a row
                site = table.frame.pop("(site)").to_numpy()
                annotations.append(Annotations(table, site))
        return annotations


def _allele_spellings(ref: str, alts: list[str], used: set[str]) -> dict[str, int]:
    """Number the alleles as the entries spell them: whole, without the first base as in VEP's indels, or minimal."""
    whole = {alt: k for k, alt in enumerate(alts)}
    if len(alts) == 1 and len(ref) == len(alts[0]) == 1:
        return whole
    minimal = [_minimal(ref, alt) for alt in alts]
    # Two deletions are both "-", which only ALLELE_NUM can tell apart.
    spellings = [whole, {allele: k for k, allele in enumerate(minimal) if minimal.count(allele) == 1}]
    real = [alt for alt in alts if alt != "*"]
    if any(len(alt) != len(ref) for alt in real) and all(alt[:1] == ref[:1] for alt in real):
        trimmed = {alt[1:] or "-": k for alt, k in whole.items() if alt != "*"}
        spellings.insert(0, trimmed)
    return max(spellings, key=lambda spelling: len(used & spelling.keys()))


def _minimal(ref: str, alt: str) -> str:
    """Return what is left of ALT without all that it shares with REF, from the start and then from the end."""
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return alt or "-"


@dataclass(frozen=True)
class AnnotationVcf(Annotator):
    """A VCF of which only the records at the study's sites are read. Its FILTER and genotypes are ignored."""

    path: Path
    index: Path | None

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return self._at(sites).variant_ids(sites)

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        return self._at(sites).match(sites, notes, partial)

    def _at(self, sites: pd.DataFrame) -> KeyedTable:
        wanted = SiteFilter(sites)
        lines = lines_near(self.path, self.index, sites) if self.index else all_lines(self.path)
        records = [cells for cells in self._records(lines) if wanted(cells[0], cells[1], cells[3], cells[4])]
        # With nothing at the sites, the first records serve as the message's examples.
        records = records or list(islice(self._records(all_lines(self.path)), 3))
        if not records:
            raise InputError(f"{self.path.name} has a header but no variants.")
        header = takewhile(lambda line: line.startswith("#"), all_lines(self.path))
        info = InfoReader(self.path.name, header, None)
        for cells in records:
            info.add(cells[3], cells[4], cells[7])
        frame = pd.DataFrame(records, columns=["contig", "start", "id", "ref", "alt", "qual", "filter", "info"])
        alleles = list_alleles(frame.astype({"start": int}))[KEY_COLUMNS]
        found = info.annotations(alleles["variant_id"].to_numpy())
        # An allele without annotations still counts as a match.
        site = np.concatenate([*(rows.site for rows in found), alleles.index])
        cells_of_site = pd.concat([*(rows.table.frame for rows in found), alleles.set_index("variant_id")[[]]])
        keys = RowKeys(alleles.iloc[site].reset_index(drop=True), as_in_vcf)
        return KeyedTable(Table(cells_of_site, self.path.name), {"POS": keys})

    def _records(self, lines: Iterable[str]) -> Iterable[list[str]]:
        for line in lines:
            if line.strip() and not line.startswith("#"):
                cells = line.split("\t", _FIXED)[:_FIXED]
                if len(cells) < _FIXED or not cells[1].isdecimal():
                    raise InputError(
                        f"{self.path.name}: the line that starts {line[:40]!r} is not a VCF record of {_FIXED} "
                        "tab-separated columns. The file is cut short or damaged; copy or make it again."
                    )
                yield cells
