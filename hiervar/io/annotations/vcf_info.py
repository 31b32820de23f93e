"""Genes and scores in INFO, of the genotypes or of a VCF of their own: plain fields, and entries such as VEP's CSQ.

The header gives the order of the parts of VEP's CSQ, SnpEff's ANN and bcftools' BCSQ. A plain field's list of values
for one allele is joined by semicolons.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.text import counted, plain_name
from hiervar.core.known_scores import CONSEQUENCE, canonical_name
from hiervar.core.variant_keys import KEY_COLUMNS, list_alleles
from hiervar.io.annotations.alleles import Alleles, own_labels, say_the_same
from hiervar.io.annotations.large import SiteFilter, indexed_chromosomes, lines_near
from hiervar.io.annotations.matching import KeyedTable, RowKeys, as_in_vcf
from hiervar.io.annotations.residues import ALLELE_FIELDS, CHANGE_FIELDS, PROTEIN_FIELDS
from hiervar.io.annotations.rows import GENE, Annotations, Annotator
from hiervar.io.annotations.rsids import holds_rsids
from hiervar.io.annotations.split_records import Label, Terms, former_record
from hiervar.io.annotations.tools import CALL_SET, SPLICEAI_GENE, is_tool_field, standard_rows
from hiervar.io.files import all_lines
from hiervar.io.table.cells import Table

_OF_GENE, _OF_ALLELE = set(map(plain_name, GENE)), set(map(plain_name, ALLELE_FIELDS))
_OF_CHANGE, _OF_PROTEIN = set(map(plain_name, CHANGE_FIELDS)), set(map(plain_name, PROTEIN_FIELDS))
_DECLARATION = re.compile(r"##INFO=<ID=([^,]+),\s*Number=([^,]+),(.*)")
_ENTRY_FORMAT = re.compile(r"""(?:Format:|annotations:)\s*'?\s*([^"'|]+\|[^"']*)""")
_SPLICEAI_FORMAT = ["Allele", SPLICEAI_GENE, "DS_AG", "DS_AL", "DS_DG", "DS_DL"]
_ANNOVAR_BLOCK = re.compile(r"ANNOVAR_DATE=(.*?);ALLELE_END")
_ANNOVAR_PLACE = ("Func.", "Gene.")
_FIXED = 8  # columns up to INFO


class _Entries:
    """A field with one entry for each allele, gene and transcript, whose parts are `names`, in any order."""

    def __init__(self, names: Sequence[str], is_wanted: Callable[[str], bool]) -> None:
        places = {name: k for k, name in enumerate(names)}
        plain = {plain_name(name): k for name, k in places.items()}
        self.rows: list[tuple[int | str, ...]] = []
        wanted = {name: k for name, k in places.items() if is_wanted(name)}
        of_protein = {name: k for name, k in places.items() if plain_name(name) in _OF_PROTEIN and name not in wanted}
        self.columns = [*wanted, *of_protein]
        self._wanted, self._of_protein = list(wanted.values()), list(of_protein.values())
        self._of_change = [k for name, k in plain.items() if name in _OF_CHANGE]
        self._of_gene = {k for name, k in plain.items() if name in _OF_GENE}
        # A part that the field lacks is read from an empty one, added at the end.
        self._width = absent = len(names)
        self._allele, self._number = plain.get("allele", absent), plain.get("allelenum", absent)
        self._terms = plain.get(CONSEQUENCE, plain.get("annotation", absent))
        self._dna_change = plain.get("dnachange")
        by_vep = CONSEQUENCE in plain and self._dna_change is None
        self._own_labels = partial(own_labels, by_vep=by_vep, minimised="minimised" in plain)
        self.n_unclear = 0  # alleles that are left with their gene alone
        self._value = ""
        self._waiting: list[tuple[int, Alleles]] = []  # adjacent records with that value, after their first site

    def add(self, value: str, ref: str, alts: list[str], first_site: int, info: str) -> None:
        """Take a record. Those that were split from one have the same value, and are best read together."""
        if value != self._value or self._dna_change is not None:
            self.finish()
        self._value = value
        if "," in value and len(alts) == 1 and (former := former_record(ref, alts[0], info)):
            by_label, unlabelled, terms = self._parsed(former.ref)
            if len(terms) > 1:  # otherwise it was annotated after it was split
                labels = self._own_labels([(former.ref, former.alts)], terms)[former.own]
                self._keep(first_site, self._of_allele(alts[0], labels, by_label, terms) + unlabelled)
                return
        self._waiting.append((first_site, (ref, alts)))

    def finish(self) -> None:
        """Make the rows of the records that wait."""
        if not self._waiting:
            return
        records = [record for _, record in self._waiting]
        by_label, unlabelled, terms = self._parsed(records[0][0])
        found = iter(self._own_labels(records, terms))
        for first_site, (_, alts) in self._waiting:
            shared = unlabelled
            if len(alts) > 1 and self._dna_change is None:  # bcftools leaves out an allele only if it does not matter
                shared = [self._gene_alone(entry) for entry in unlabelled]
            for site, alt in enumerate(alts, first_site):
                labels = next(found)
                own = self._of_allele(alt, labels, by_label, terms) if labels or not shared else []
                self._keep(site, own + shared)
        self._waiting = []

    def _parsed(self, ref: str) -> tuple[dict[Label, list[list[str]]], list[list[str]], Terms]:
        """Return the entries of each label, those without one, and each label's consequences."""
        by_label: dict[Label, list[list[str]]] = defaultdict(list)
        for text in self._value.split(","):
            if not text.startswith("@"):  # with which bcftools csq points to another record
                entry = text.split("|", self._width)[: self._width]
                entry += [""] * (self._width + 1 - len(entry))
                allele = entry[self._allele] if self._dna_change is None else _changed_to(entry[self._dna_change], ref)
                by_label[allele, entry[self._number]].append(entry)
        unlabelled = by_label.pop(("", ""), [])
        terms = {label: [entry[self._terms] for entry in entries] for label, entries in by_label.items()}
        return by_label, unlabelled, terms

    def _of_allele(
        self, alt: str, labels: list[Label], by_label: dict[Label, list[list[str]]], terms: Terms
    ) -> list[list[str]]:
        """Return an allele's own entries, or else what holds for it whichever they are."""
        if len(labels) == 1:
            return by_label[labels[0]]
        if say_the_same(labels, terms):
            alike = zip(*(by_label[label] for label in labels), strict=True)
            return [[p[0] if len(set(p)) == 1 else "" for p in zip(*entries, strict=True)] for entries in alike]
        if not (alt.isalpha() and terms and self._terms < self._width):
            return []
        self.n_unclear += 1
        return [self._gene_alone(entry) for label in labels or by_label for entry in by_label[label]]

    def _keep(self, site: int, entries: list[list[str]]) -> None:
        kept: dict[tuple[int | str, ...], None] = {}  # many transcripts say the same
        for entry in entries:
            # Only an entry with a protein change needs its transcript.
            is_coding = any([entry[k] for k in self._of_change])
            protein = [entry[k] if is_coding else "" for k in self._of_protein]
            kept[(site, *[entry[k] for k in self._wanted], *protein)] = None
        self.rows += kept

    def _gene_alone(self, entry: list[str]) -> list[str]:
        """Keep what holds for any allele of a record: its gene, or that it lies outside."""
        kept = {*self._of_gene, self._terms} if "stream_gene" in entry[self._terms] else self._of_gene
        return [part if k in kept else "" for k, part in enumerate(entry)]


def _changed_to(dna_change: str, ref: str) -> str:
    """Return the ALT in 100A>G, or in 98C>T+100A>G that of the change with this REF."""
    changes = re.findall(r"([A-Za-z]+)>([^+]+)", dna_change)
    return min(changes, key=lambda change: change[0] != ref, default=("", ""))[1]


class InfoReader:
    """Collects the fields that matter as records go by, so that the rest of INFO is never held in memory.

    `fields` are read besides the genes, consequences, known scores, protein changes and rsIDs. None means all.
    """

    def __init__(self, name: str, header: Iterable[str], fields: Sequence[str] | None) -> None:
        self._name = name
        self._fields = None if fields is None else set(map(plain_name, fields))
        self._number: dict[str, str] = {}
        self._wanted: dict[str, bool] = {}
        self._plain: dict[str, dict[int, str]] = defaultdict(dict)
        self._entries: dict[str, _Entries] = {}
        self._first_site = 0
        for declaration in filter(None, map(_DECLARATION.match, header)):
            key, number, description = declaration.groups()
            self._number[key] = number
            layout = _ENTRY_FORMAT.search(description)
            names = [part.strip() for part in layout[1].split("|")] if layout else []
            if "DS_AG" not in names and any(part == "Allele" or canonical_name(part) for part in names):
                self._entries[key] = _Entries(names, self._is_wanted_part)

    def _is_wanted(self, field: str) -> bool:
        if field not in self._wanted:
            plain = plain_name(field)
            asked = self._fields is None or plain in self._fields
            is_score = canonical_name(field) is not None and plain != "variantclass"  # VEP's is SNV or deletion
            is_label = plain in _OF_PROTEIN or holds_rsids(field)
            self._wanted[field] = asked or is_score or is_label or plain in _OF_GENE or is_tool_field(field)
        return self._wanted[field]

    def _is_wanted_part(self, part: str) -> bool:
        """Tell whether a part is wanted of every entry, and not just of those that change a protein."""
        plain = plain_name(part)
        if plain in _OF_PROTEIN and self._fields is not None and plain not in self._fields:
            return False
        return self._is_wanted(part)

    def add(self, ref: str, alt: str, info: str) -> None:
        """Take the next record."""
        alts = alt.split(",")
        if "ALLELE_END" in info:
            self._add_annovar(_ANNOVAR_BLOCK.findall(info), alts)
            info = _ANNOVAR_BLOCK.sub("", info)
        for item in info.split(";") if info != "." else ():
            key, has_value, value = item.partition("=")
            if key in self._entries:
                self._entries[key].add(value, ref, alts, self._first_site, info)
            elif key and self._is_wanted(key):
                if "|" in value and canonical_name(key) == "spliceai":
                    self._entries[key] = _Entries(_SPLICEAI_FORMAT, lambda part: part != "Allele")
                    self._entries[key].add(value, ref, alts, self._first_site, info)
                else:
                    self._add_plain(key, value if has_value else "1", alts)
        self._first_site += len(alts)

    def _add_annovar(self, blocks: list[str], alts: list[str]) -> None:
        """ANNOVAR repeats its fields for each ALT. In a record split afterwards, only their place holds for all."""
        one_each = len(blocks) == len(alts)
        for site, block in enumerate(blocks if one_each else blocks[:1] * len(alts), self._first_site):
            for item in block.split(";")[1:]:
                key, _, value = item.partition("=")
                if self._is_wanted(key) and (one_each or key.startswith(_ANNOVAR_PLACE)):
                    self._plain[key][site] = value.replace(r"\x3b", ";").replace(",", ";")

    def _add_plain(self, key: str, value: str, alts: list[str]) -> None:
        values = [value] if ",_" in value else value.split(",")  # ClinVar's "_" is the space after a comma in a phrase
        number = self._number.get(key, ".")
        if len(alts) == 1 and key.startswith("dbNSFP_"):  # SnpSift declares one value an allele, and lists transcripts
            number = "."
        if number == "R" and len(values) == len(alts) + 1:
            values = values[1:]
        elif len(values) != len(alts) or (number != "A" and len(alts) > 1 and plain_name(key) in _OF_GENE):
            # A list that should have one value per allele, and does not, cannot be shared out.
            is_by_allele = number in "AR" or (len(alts) > 1 and plain_name(key) in _OF_ALLELE)
            values = [] if is_by_allele else [";".join(values)] * len(alts)
        self._plain[key].update(enumerate(values, self._first_site))

    @property
    def unread(self) -> list[str]:
        """The fields that were passed over."""
        return [field for field, wanted in self._wanted.items() if not wanted]

    def notes(self) -> list[str]:
        """Say which fields left some alleles without a consequence, and why."""
        for entries in self._entries.values():
            entries.finish()
        return [
            f"{self._name}: {key} gives a gene but no consequence for {counted(entries.n_unclear, 'allele')}, whose "
            "own entries are absent or cannot be told from another allele's. Annotate after `bcftools norm -m-`."
            for key, entries in self._entries.items()
            if entries.n_unclear
        ]

    def annotations(self, row_of_site: np.ndarray) -> list[Annotations]:
        """Return what was collected, with a site for each ALT allele; `row_of_site` is what messages quote."""
        frames = {}
        for key, entries in self._entries.items():
            entries.finish()
            frames[key] = pd.DataFrame(entries.rows, columns=["(site)", *entries.columns]).set_index("(site)")
        plain = pd.DataFrame({key: pd.Series(values, dtype="str") for key, values in self._plain.items()})
        frames["INFO"] = plain.rename(columns=lambda key: CALL_SET if key.lower() == "set" else key)
        annotations = []
        for key, frame in frames.items():
            if not frame.empty:
                site = frame.index.to_numpy(dtype=int)
                annotations.append(
                    standard_rows(Table(frame.set_axis(row_of_site[site]), f"{self._name} ({key})"), site)
                )
        return annotations


@dataclass(frozen=True)
class AnnotationVcf(Annotator):
    """A VCF of which only the records at the study's sites are read. Its FILTER and genotypes are ignored."""

    path: Path
    index: Path | None

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return self._at(sites, []).variant_ids(sites)

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        return self._at(sites, notes).match(sites, notes, partial)

    def _at(self, sites: pd.DataFrame, notes: list[str]) -> KeyedTable:
        wanted = SiteFilter(sites)
        lines = lines_near(self.path, self.index, sites) if self.index else all_lines(self.path)
        records = [cells for cells in self._records(lines) if wanted(cells[0], cells[1], cells[3], cells[4])]
        # With nothing at the sites, the first records serve as the message's examples.
        at_sites, records = bool(records), records or list(islice(self._records(all_lines(self.path)), 3))
        if not records:
            raise InputError(f"{self.path.name} has a header but no variants.")
        header = takewhile(lambda line: line.startswith("#"), all_lines(self.path))
        info = InfoReader(self.path.name, header, None)
        for cells in records:
            info.add(cells[3], cells[4], cells[7])
        frame = pd.DataFrame(records, columns=["contig", "start", "id", "ref", "alt", "qual", "filter", "info"])
        listed = list_alleles(frame.astype({"start": int}))
        alleles, ids = listed[KEY_COLUMNS], listed.set_index("variant_id")["file_id"].to_frame("(dbSNP)")
        found = info.annotations(alleles["variant_id"].to_numpy())
        notes += info.notes() if at_sites else []
        # An allele without annotations still counts as a match.
        site = np.concatenate([*(rows.site for rows in found), alleles.index])
        cells_of_site = pd.concat([*(rows.table.frame for rows in found), ids])
        keys = RowKeys(alleles.iloc[site].reset_index(drop=True), as_in_vcf)
        chromosomes = indexed_chromosomes(self.path, self.index) if self.index else wanted.chromosomes_met()
        return KeyedTable(Table(cells_of_site, self.path.name), {"POS": keys}, chromosomes)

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
