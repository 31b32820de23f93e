"""Reduce rows of annotations, each of one allele, gene and transcript, to one value for each variant and gene.

In each gene a variant takes the worst consequence, and the most damaging value of each known score, among its foremost
transcripts. A score that those lack comes from a transcript with the same class of consequence. If a table never names
a gene, as when it uses former symbols, the gene takes the rows that name none of the variant's genes.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from hiervar.base.arrays import Floats, Ints
from hiervar.base.errors import InputError
from hiervar.base.series import examples
from hiervar.base.text import plain_name
from hiervar.core.consequences import CLASSES
from hiervar.core.known_scores import (
    CONSEQUENCE,
    KNOWN_SCORES,
    SET_LABEL,
    canonical_name,
    may_be_raw_cadd,
    resembles_known_score,
)
from hiervar.io.annotations.rows import Annotations, only_genes
from hiervar.io.annotations.tools import is_tool_field
from hiervar.io.annotations.transcripts import LOFTEE, MAIN_MARKS, MANE_PLUS_CLINICAL, standing_of_rows

# Whose a value is: one protein's, a gene's under any name, the allele's in every gene, or unknown.
type Scope = Literal["protein", "gene", "allele", "unknown"]

_STANDING = "(standing)"
_MOST_NAMED = 12
_ENOUGH_TO_JUDGE = 20  # values


def check_transcripts(transcripts: str) -> None:
    if transcripts not in ("canonical", "all"):
        raise InputError(f"transcripts must be 'canonical' or 'all', but is {transcripts!r}.")


def rank_transcripts(annotations: Sequence[Annotations], transcripts: str) -> list[Annotations]:
    """Add the standing by which `Lookup` prefers MANE and canonical transcripts, unless all are to count alike."""
    ranked = []
    for rows in annotations:
        table = rows.table
        if transcripts != "all" and table.find(MAIN_MARKS):
            # MANE Plus Clinical holds the known pathogenic variants that MANE Select misses, so the two rank alike.
            standing = standing_of_rows(table).clip(upper=MANE_PLUS_CLINICAL)
            table = replace(table, frame=table.frame.assign(**{_STANDING: standing.to_numpy()}))
        ranked.append(replace(rows, table=table))
    return ranked


class Lookup:
    """Finds the rows of a table that speak of each variant and gene, and reduces them to one value."""

    def __init__(self, variants: pd.DataFrame, rows: Annotations) -> None:
        genes = rows.every_gene_name()
        gene_of_variant, names = pd.factorize(variants["gene"])
        codes, distinct = pd.factorize(genes)
        gene_of_row = names.get_indexer(distinct)[codes]
        shared = gene_of_row >= 0
        self._site_of_row, self._site = rows.site, variants["site"].to_numpy()
        self._rows_with_gene = genes.index[shared].to_numpy(dtype=int)
        self._pair_of_row = rows.site[self._rows_with_gene] * len(names) + gene_of_row[shared]
        self._pair = self._site * len(names) + gene_of_variant
        self._knows_gene = np.isin(gene_of_variant, gene_of_row)
        claimed = self._rows_with_gene[pd.Index(self._pair_of_row).isin(self._pair)]
        self._unclaimed_rows = np.flatnonzero(np.bincount(claimed, minlength=len(rows.site)) == 0)
        self._rows_without_gene = np.flatnonzero(np.bincount(genes.index, minlength=len(rows.site)) == 0)
        self._standing = rows.table.frame.get(_STANDING)
        self._rows, self._variants = rows, variants

    @cached_property
    def severity(self) -> pd.Series:
        """Each row's rank in `CLASSES`, if it has a consequence."""
        if self._rows.columns_for(CONSEQUENCE):
            return self._rows.severity([])
        return pd.Series(np.nan, range(len(self._site_of_row)))

    def pick(self, values: pd.Series, how: str, *, scope: Scope) -> pd.Series:
        """Aggregate the gene's own rows. The `scope` says which others may stand in where those have no value."""
        own = self._reduce(values, how, self._rows_with_gene, self._pair_of_row, self._pair)
        if scope == "allele":
            return own.fillna(_aggregate(values, how, self._site_of_row, self._site))

        def of_site(rows: Ints) -> pd.Series:
            return self._reduce(values, how, rows, self._site_of_row[rows], self._site)

        if scope == "protein":
            others = of_site(self._rows_without_gene).where(np.isin(self._site, only_genes(self._variants).index))
        elif scope == "unknown":
            has_rows = np.isin(self._pair, self._pair_of_row)
            others = of_site(np.arange(len(values))).mask(has_rows, of_site(self._rows_without_gene))
        else:
            # A table that never names a gene may know it by another name, but not by that of the variant's others.
            others = of_site(self._unclaimed_rows).mask(self._knows_gene, of_site(self._rows_without_gene))
        return own.fillna(others)

    def beside_consequence(self, values: pd.Series, preference: Floats, *, scope: Scope) -> pd.Series:
        """Take the value in the row that gives the consequence, or else in one that has no consequence.

        Of rows that tie, that with the highest `preference` is taken, and then one with a value.
        """
        values, severity = values.reset_index(drop=True), self.severity.to_numpy()
        order = np.lexsort((values.isna().to_numpy(), -preference, severity))
        rank = pd.Series(np.argsort(order), dtype=float)
        found = pd.Series(index=range(len(self._site)), dtype=values.dtype)
        for candidates in (self.severity.notna(), self.severity.isna() & values.notna()):
            if candidates.any():
                best = self.pick(rank.where(candidates), "min", scope=scope).dropna()
                found = found.fillna(values.iloc[order[best.to_numpy(int)]].set_axis(best.index))
        return found

    def _reduce(self, values: pd.Series, how: str, rows: Ints, keys: Ints, wanted: Ints) -> pd.Series:
        """Take the value of the foremost transcripts, or else that of others in which the consequence is the same."""
        values = values.iloc[rows]
        if self._standing is None:
            return _aggregate(values, how, keys, wanted)
        standing, severity = pd.Series(self._standing.to_numpy()[rows]), pd.Series(self.severity.to_numpy()[rows])
        foremost = (standing == standing.groupby(keys).transform("max")).to_numpy()
        worst = severity.where(foremost).groupby(keys).transform("min")
        alike = ((severity == worst) | severity.isna() | worst.isna()).to_numpy()
        first, second = (_aggregate(values[kept], how, keys[kept], wanted) for kept in (foremost, alike))
        return first.fillna(second)


def _aggregate(values: pd.Series, how: str, keys: Ints, wanted: Ints) -> pd.Series:
    return values.groupby(keys).agg(how).reindex(wanted).reset_index(drop=True)


def known_scores(
    variants: pd.DataFrame, annotations: Sequence[Annotations], notes: list[str]
) -> tuple[dict[str, pd.Series], list[str]]:
    """Return the consequence and known scores that are present, and the scores for which categories stand in.

    The first input with a value wins.
    """
    graded = set[str]()
    found: dict[str, pd.Series] = {}
    rough: list[pd.Series] = []
    for rows in annotations:
        names = [name for name in (CONSEQUENCE, *KNOWN_SCORES) if rows.columns_for(name)]
        grades = rows.rough_severity()
        if not names and grades is None:
            continue
        lookup = Lookup(variants, rows)
        if grades is not None and grades.count():
            rough.append(lookup.pick(grades, "min", scope="gene"))
        if _STANDING in rows.table.columns:
            notes.append(
                f"In {rows.table.name}, MANE and canonical transcripts come first. For the worst of any transcript, "
                "give --transcripts all."
            )
        for name in names:
            if name == CONSEQUENCE:
                values = lookup.pick(rows.severity(notes), "min", scope="gene")
            else:
                score = KNOWN_SCORES[name]
                how = "max" if score.direction > 0 else "min"
                values = lookup.pick(_checked(rows, name, notes), how, scope="allele" if score.of_allele else "gene")
                taken = values[found[name].isna()] if name in found else values
                if taken.count() and rows.holds_categories(name, rows.columns_for(name)[0]):
                    graded.add(name)
            found[name] = found.get(name, values).fillna(values)
    for values in rough:
        found[CONSEQUENCE] = found.get(CONSEQUENCE, values).fillna(values)
    if CONSEQUENCE in found:
        found[CONSEQUENCE] = found[CONSEQUENCE].map(dict(enumerate(CLASSES))).astype("str")
    present = {name: found[name] for name in (CONSEQUENCE, *KNOWN_SCORES) if name in found}
    counts = ", ".join(f"{name} ({values.count():,})" for name, values in present.items() if values.count())
    notes.append(f"Known scores for the {len(variants):,} variants in genes: {counts or 'none'}.")
    return present, sorted(graded)


def set_labels(variants: pd.DataFrame, annotations: Sequence[Annotations]) -> dict[str, pd.Series]:
    found: dict[str, pd.Series] = {}
    for rows in annotations:
        if SET_LABEL in rows.table.columns:
            labels = Lookup(variants, rows).pick(rows.table.labels(SET_LABEL), "min", scope="gene")
            found[SET_LABEL] = found.get(SET_LABEL, labels).fillna(labels)
    return found


def other_score(variants: pd.DataFrame, rows: Annotations, column: str) -> pd.Series:
    """Return the largest value of any other column. Of LOFTEE's verdicts, HC comes before LC."""
    values = rows.other_score(column)
    is_verdict = column in rows.table.find_all(LOFTEE) and values.isin(["HC", "LC"]).any()
    of_loftee = plain_name(column).startswith("lof")  # with its filters and flags
    return Lookup(variants, rows).pick(values, "min" if is_verdict else "max", scope="gene" if of_loftee else "unknown")


def passed_over(annotations: Sequence[Annotations], unread: Sequence[str], scores: Sequence[str]) -> list[str]:
    """Return a note on the columns that look like known scores and are not used, if there are any."""
    unused = list(unread)
    for rows in annotations:
        used = [column for score in KNOWN_SCORES for column in rows.columns_for(score)[:1]]
        unused += [column for column in rows.table.columns if column not in used]
    names = [name for name in unused if resembles_known_score(name) and name not in scores and not is_tool_field(name)]
    # A second column of a known score says least, and a long list is cut short.
    names.sort(key=lambda name: canonical_name(name) is not None)
    if not names:
        return []
    return [f"Not used, though named like a known score: {examples(names, _MOST_NAMED)}."]


def _checked(rows: Annotations, name: str, notes: list[str]) -> pd.Series:
    """Return each row's known score, if the values bear out the column's name."""
    column, score = rows.columns_for(name)[0], KNOWN_SCORES[name]
    values = rows.known_score(name, column, notes)
    if may_be_raw_cadd(column) and _is_raw_cadd(values.dropna()):
        notes.append(
            f"{rows.table.name}, column {column!r} is not used: its values, from {values.min():g} to {values.max():g}, "
            "are CADD's raw scores. Give the PHRED scores, as CADD_PHRED."
        )
        return values * np.nan
    low, high = score.limits
    advice = f"{score.label} runs from {low:g} to {high:g}. Correct the values, or rename a column of something else."
    too_low = values < low
    if name == "cadd" and not _is_raw_cadd(values.dropna()):
        # Simulated and imputed PHRED scores dip below 0 and mean the same there. A whole number is a code for missing.
        too_low &= values == values.round()
    rows.table.refuse(column, too_low | (values > high), advice)
    return values


def _is_raw_cadd(values: pd.Series) -> bool:
    """PHRED scores are never negative, and CADD gives them three decimals at most. Raw ones are small, with six."""
    has_more_decimals = (values - values.round(3)).abs() > 1e-5
    if len(values) >= _ENOUGH_TO_JUDGE and values.quantile(0.9) < 10 and has_more_decimals.any():
        return True
    return bool((values < 0).any() and values.median() < 10)
