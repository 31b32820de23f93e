"""What every reader of annotations offers, and the genes, consequences and scores in the rows that it matches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd

from hiervar.base.arrays import Ints
from hiervar.base.series import examples, per_distinct
from hiervar.base.text import plain_name
from hiervar.core.consequences import CLASSES, classify, classify_impact, is_outside_gene, is_recognised
from hiervar.core.known_scores import CONSEQUENCE, IMPACT, IMPACT_FLAGS, KNOWN_SCORES, names_for
from hiervar.io.annotations.transcripts import cannot_truncate
from hiervar.io.table.cells import MISSING, Table, measurements

# A symbol is preferred, and an id fills in where a row has none.
GENE = ("symbol", "gene_symbol", "hgnc_symbol", "hugo_symbol", "gene_name", "gene", "genes", "set_id", "set", "gene_id")
# The gene that a row speaks of without putting the variant in it, such as one that the variant is upstream of.
ABOUT_GENE = "(about gene)"

_YES, _NO = ("1", "true", "yes"), ("0", "false", "no")
# MARC1 and MARCH1 both become 1-Mar, which would merge two genes.
_DATE = r"\d\d?-(mar|sep|dec)|(mar|sep|dec)-\d\d|\d{4}-\d\d-\d\d([ t].*)?"
_ALLELE_TYPES = ("snv", "snp", "insertion", "deletion", "indel", "substitution", "sequence_alteration")
_NUMBER_LIST = r"(?:[-+0-9.eE]*[;&])+[-+0-9.eE]*"

# A category stands for a value inside its range.
_POLYPHEN = {"b": 0.1, "benign": 0.1, "p": 0.7, "possiblydamaging": 0.7, "d": 0.97, "probablydamaging": 0.97}
_CATEGORIES = {
    "polyphen": _POLYPHEN,
    "polyphen_hdiv": _POLYPHEN,
    "sift": {"t": 0.4, "tolerated": 0.4, "d": 0.01, "deleterious": 0.01, "damaging": 0.01},
}


class Annotator(Protocol):
    """Genes or scores from outside the genotypes. A reader overrides what its file can tell."""

    def variant_ids(self, sites: pd.DataFrame) -> pd.Series:
        """Return the keys of the variants it names at or near these sites, which show which allele is REF."""
        return pd.Series(dtype="str")

    def regions(self, genes: Sequence[str]) -> pd.DataFrame | None:
        """Return `chrom`, `start` and `end` (1-based, inclusive) of stretches that hold every variant of these genes.

        Chromosomes are written as in the key. A gene that it does not name adds no row. None means that it cannot
        tell without the sites, as when it names variants by the genotype file's own ids.
        """
        return None

    def gene_names(self) -> pd.Series:
        """Return the genes it names, whether or not the study has variants in them."""
        return pd.Series(dtype="str")

    def match(self, sites: pd.DataFrame, notes: list[str], partial: bool = False) -> "Annotations":
        """Find its rows for these sites. If they are only part of the study, it may match none of them."""


@dataclass(frozen=True)
class Annotations:
    """The rows of a table, and the site that each describes. A site may have several rows, or none.

    A row speaks of one allele, and of one gene and transcript as far as its file tells them apart.
    """

    table: Table
    site: Ints

    @classmethod
    def unmatched(cls, table: Table) -> Self:
        """Wrap a table whose genes or scores are wanted before there are sites."""
        return cls(table, np.arange(len(table.frame)))

    def renumber(self, new_site: Ints) -> "Annotations":
        """Follow a reordering of the sites, in which -1 marks those that were dropped."""
        site = new_site[self.site]
        return Annotations(self.table.take(site >= 0), site[site >= 0])

    def genes(self) -> pd.Series:
        """Return the genes named, indexed by row; a row that lists several repeats."""
        names = pd.Series(np.nan, index=range(len(self.site)), dtype="str")
        for column in self.table.find_all(GENE):
            names = names.fillna(self.table.text(column).reset_index(drop=True))
            advice = "A spreadsheet seems to have made a date of a gene such as MARCH1 or SEPT2. Restore its name."
            self.table.refuse(column, names.str.fullmatch(_DATE, case=False), advice)
        return _each_listed(names)

    def every_gene_name(self) -> pd.Series:
        """Return each name, be it a symbol or an id, of the gene that a row speaks of, indexed by row."""
        columns = self.table.find_all((*GENE, ABOUT_GENE))
        names = [_each_listed(self.table.text(column).reset_index(drop=True)) for column in columns]
        return pd.concat([pd.Series(dtype="str"), *names])

    def columns_for(self, score: str) -> list[str]:
        """Return the columns that hold a known score or the consequence, the preferred one first.

        `core/known_scores.py` has the aliases. Letter case and punctuation do not matter, nor do prefixes such as
        dbNSFP_, vep_ and max_, or suffixes such as _score and _max.
        """
        columns = names_for(score, self.table.columns)
        if score != CONSEQUENCE:
            return columns
        columns = [column for column in columns if not self._holds_allele_types(column)]
        # The most severe consequence is that of any gene and transcript, and so gives way to the row's own.
        return [column for column in columns if plain_name(column) != "mostsevereconsequence"] or columns

    def _holds_allele_types(self, column: str) -> bool:
        """Tell VEP's VARIANT_CLASS, which is SNV or deletion, from a consequence of that name."""
        if plain_name(column) != "variantclass":
            return False
        return bool(self.table.text(column).dropna().str.lower().isin(_ALLELE_TYPES).all())

    def severity(self, notes: list[str]) -> pd.Series:
        """Return each row's rank in `CLASSES`, the worst of all its consequence columns."""
        ranks = []
        for column in self.columns_for(CONSEQUENCE):
            terms = self.table.text(column).reset_index(drop=True)
            ranks.append(per_distinct(terms, lambda t: t.map(lambda term: CLASSES.index(classify(term)))).astype(float))
            other = terms[ranks[-1] == CLASSES.index("other")].value_counts().index
            if unknown := [cell for cell in other if not is_recognised(cell)]:
                where = f"{self.table.name}, column {column!r}"
                notes.append(f"{where}: not recognised, so classed as 'other': {examples(unknown)}.")
        return self._judged(pd.concat(ranks, axis=1).min(axis=1))

    def rough_severity(self) -> pd.Series | None:
        """Return each row's rank in `CLASSES` as a grade of impact or its flags suggest it, if the table has any.

        This stands in where no input gives a consequence. HIGH, MODERATE, LOW and MODIFIER are truncating, missense,
        synonymous and other. The flags HighImpact, ModerateImpact and Synonymous are the first three, and a row is
        other if those present are 0.
        """
        ranks = []
        rank = {name: float(k) for k, name in enumerate(CLASSES)}
        for column in self.table.find_all(IMPACT):
            ranks.append(per_distinct(self.table.text(column), lambda cells: cells.map(classify_impact).map(rank)))
        for flag, name in IMPACT_FLAGS.items():
            for column in self.table.find_all([flag]):
                answers = dict.fromkeys(_YES, rank[name]) | dict.fromkeys(_NO, rank["other"])
                ranks.append(self.table.text(column).str.lower().map(answers))
        if not ranks:
            return None
        return self._judged(pd.Series(np.fmin.reduce([column.to_numpy(dtype=float) for column in ranks])))

    def _judged(self, ranks: pd.Series) -> pd.Series:
        doubted = (ranks == CLASSES.index("truncating")) & cannot_truncate(self.table)
        return ranks.mask(doubted, CLASSES.index("other"))

    def sites_outside_genes(self) -> Ints:
        """Return the sites that some row calls upstream, downstream or intergenic."""
        columns = self.columns_for(CONSEQUENCE)
        return self.site[is_outside_gene(self.table.text(columns[0])).to_numpy()] if columns else self.site[:0]

    def holds_categories(self, score: str, column: str) -> bool:
        """Tell whether some cell gives a score only as a category, such as D, or as a list of them."""
        if score not in _CATEGORIES:
            return False
        cells = self.table.text(column).drop_duplicates().str.lower().str.replace("[_ ]|low.confidence", "", regex=True)
        return bool(cells.str.contains(f"(?:^|[;&|,])(?:{'|'.join(_CATEGORIES[score])})(?:$|[;&|,])").any())

    def known_score(self, score: str, column: str, notes: list[str]) -> pd.Series:
        """Return a known score from numbers, lists of them, categories, or cells such as ``deleterious(0.01)``."""
        table = self.table
        if not pd.api.types.is_numeric_dtype(table.cells(column)):
            cells = table.text(column)
            if self.holds_categories(score, column):
                notes.append(f"{table.name}, column {column!r} holds categories; each stands for a typical score.")

            def simplify(distinct: pd.Series) -> pd.Series:
                worded = distinct.str.contains("[A-Za-z;&|]|[.].*,.*[.]")
                return distinct.mask(worded, distinct[worded].map(lambda cell: _most_damaging(score, cell)))

            table = replace(table, frame=table.frame.assign(**{column: per_distinct(cells, simplify).array}))
        return pd.Series(measurements(table, column, notes))

    def other_score(self, column: str) -> pd.Series:
        """Return any other column, as floats or as text. A list of numbers, one per transcript, gives its largest."""
        cells = self.table.text(column).reset_index(drop=True)
        if (listed := cells.str.fullmatch(_NUMBER_LIST)).any():
            items = cells[listed].str.split("[;&]").explode()
            largest = pd.to_numeric(items, errors="coerce").groupby(level=0).max()
            cells = cells.mask(listed, largest.map("{:.15e}".format, na_action="ignore").astype("str"))
            frame = cells.set_axis(self.table.frame.index).to_frame(column)
            return Annotations(replace(self.table, frame=frame), self.site).other_score(column)
        if self.table.is_numeric(column):
            return pd.Series(self.table.numbers(column))
        return cells


def known_ids(annotators: Sequence[Annotator], sites: pd.DataFrame) -> pd.Series:
    return pd.concat([annotator.variant_ids(sites) for annotator in annotators]).dropna()


def only_genes(variants: pd.DataFrame) -> pd.Series:
    """Return, by site, the gene of each variant that has just one. A protein change that names no gene is its."""
    return variants.drop_duplicates("site", keep=False).set_index("site")["gene"]


def _each_listed(names: pd.Series) -> pd.Series:
    listed = names.str.contains("[,;|&]")
    split = names[listed].str.split("[,;|&]").explode().astype("str").str.strip()
    return pd.concat([names[~listed].dropna(), split[~split.str.lower().isin(MISSING)]])


def is_headerless(table: Table) -> bool:
    return table.columns == [str(k + 1) for k in range(len(table.columns))]


def _most_damaging(score: str, cell: str) -> str:
    """Reduce a cell to one number. One that makes no sense comes back as it is, for the table to refuse."""
    values = []
    for part in re.split("[;&|,]" if "." in cell else "[;&|]", cell):
        value = re.sub(r".*\((.*)\)", r"\1", part.strip())
        category = plain_name(value).removesuffix("lowconfidence")
        if category in _CATEGORIES.get(score, ()):
            values.append(_CATEGORIES[score][category])
        elif value.lower() not in (*MISSING, "unknown", "u") and not part.startswith("unknown("):
            try:
                values.append(float(value.replace(",", ".")))
            except ValueError:
                return cell
    worst = max(values, key=lambda value: KNOWN_SCORES[score].direction * value, default=None)
    return "" if worst is None else f"{worst:.15e}"
