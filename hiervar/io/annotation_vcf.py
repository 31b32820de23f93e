"""Scores and genes from the INFO column of a VCF other than the genotypes'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from hiervar.errors import InputError
from hiervar.inputs.annotations import Annotations
from hiervar.inputs.keys import KEY_COLUMNS
from hiervar.inputs.spellings import RowKeys, as_in_vcf
from hiervar.inputs.table import Table
from hiervar.io.info import InfoReader
from hiervar.io.keyed import KeyedTable
from hiervar.io.lines import Wanted, all_lines, lines_near
from hiervar.io.records import list_alleles

_FIXED = 8  # columns up to INFO


@dataclass(frozen=True)
class AnnotationVcf:
    """A VCF of which only the records at the study's sites are read. Its FILTER and genotypes are ignored."""

    path: Path
    index: Path | None

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        return self._at(sites).variant_ids(sites)

    def gene_names(self) -> pd.Series:
        return pd.Series(dtype="str")

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        return None

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> Annotations:
        return self._at(sites).match(sites, notes, partial)

    def _at(self, sites: pd.DataFrame) -> KeyedTable:
        wanted = Wanted(sites)
        lines = lines_near(self.path, self.index, sites) if self.index else all_lines(self.path)
        records = [cells for cells in self._records(lines) if wanted(cells[0], cells[1], cells[3], cells[4])]
        # With nothing at the sites, the first records serve as the message's examples.
        records = records or list(islice(self._records(all_lines(self.path)), 3))
        if not records:
            raise InputError(f"{self.path.name} has a header but no variants.")
        info = InfoReader(self.path.name, takewhile(lambda line: line.startswith("#"), all_lines(self.path)), None)
        for cells in records:
            info.add(cells[3], cells[4], cells[7])
        frame = pd.DataFrame(records, columns=["contig", "start", "id", "ref", "alt", "qual", "filter", "info"])
        alleles = list_alleles(frame.astype({"start": int}))[KEY_COLUMNS]
        found = info.listing(alleles, alleles["variant_id"].to_numpy()).annotations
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
