"""What a study holds before any statistics: who and what was matched, and what was left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Self

import pandas as pd

from hiervar.base.text import counted
from hiervar.study.catalogue import Catalogue
from hiervar.study.samples import Samples

_MOST_REASONS = 12
_COUNTED_ABOVE = re.compile(r"\w+ left out: |Known scores for ")  # notes that the rows already cover


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """The counts to check before trusting a result. It prints as text, and as a table in a notebook.

    Attributes
    ----------
    trait, source : the names of the trait and of the genotypes or counts
    people, cases, controls : those analysed; the last two are None for a quantitative trait
    covariates : the columns adjusted for, after text has become indicators
    variants, genes : how many there are, or None if the variants have not been listed yet
    scores : for each score, the number of variants that have it
    left_out : `kind`, `reason` and `count`
    notes : sentences on how the inputs were read
    survival : whether `cases` had an event and `controls` were censored
    """

    trait: str
    source: str
    people: int
    cases: int | None
    controls: int | None
    covariates: tuple[str, ...]
    variants: int | None
    genes: int | None
    scores: dict[str, int]
    left_out: pd.DataFrame
    notes: tuple[str, ...]
    survival: bool = False

    @classmethod
    def of(cls, samples: Samples, catalogue: Catalogue | None, source: str, notes: Sequence[str]) -> Self:
        """Count the people and, if there is a catalogue, its variants."""
        n_variants, n_genes, scores = None, None, {}
        if catalogue is not None:
            variants = catalogue.variants
            n_variants, n_genes = variants["site"].nunique(), variants["gene"].nunique()
            scores = {name: variants.loc[variants[name].notna(), "site"].nunique() for name in catalogue.scores}
        excluded = samples.excluded if catalogue is None else catalogue.excluded
        notes = list(dict.fromkeys([*notes, *(catalogue.notes if catalogue else ())]))
        return cls(
            trait=samples.trait,
            source=source,
            people=len(samples),
            cases=samples.size_of("case"),
            controls=samples.size_of("control"),
            covariates=tuple(samples.covariates.columns),
            variants=n_variants,
            genes=n_genes,
            scores=scores,
            left_out=excluded.groupby(["kind", "reason"], sort=False).size().reset_index(name="count"),
            notes=tuple(note for note in notes if not _COUNTED_ABOVE.match(note)),
            survival=samples.follow_up is not None,
        )

    def __repr__(self) -> str:
        lines = [self._title()]
        for heading, items in self._sections().items():
            lines += [f"  {'' if k else heading:<12}{item}" for k, item in enumerate(items)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left; vertical-align: top"'
        rows = "".join(
            f"<tr><th {cell}>{heading}</th><td {cell}>{'<br>'.join(map(escape, items))}</td></tr>"
            for heading, items in self._sections().items()
            if items
        )
        return f"<p><strong>{escape(self._title())}</strong></p><table>{rows}</table>"

    def _title(self) -> str:
        return f"Study of {self.trait!r} from {self.source}"

    def _sections(self) -> dict[str, Sequence[str]]:
        people = f"{self.people:,}"
        if self.survival:
            people += f": {counted(self.cases or 0, 'event')} and {self.controls:,} censored"
        elif self.cases is not None and self.controls is not None:
            people += f": {counted(self.cases, 'case')} and {counted(self.controls, 'control')}"
        variants, scores = "not listed yet; study.summary() lists them", []
        if self.variants is not None and self.genes is not None:
            variants = f"{self.variants:,} in {counted(self.genes, 'gene')}"
            scores = [f"{name}: {n:,} of {self.variants:,} variants" for name, n in self.scores.items()] or ["none"]
        largest = self.left_out.nlargest(_MOST_REASONS, "count").sort_index()
        left_out = [f"{counted(count, kind)}: {reason}" for kind, reason, count in largest.to_numpy()]
        if others := len(self.left_out) - len(largest):
            left_out.append(f"and others, for {counted(others, 'more reason')}")
        return {
            "People": [people],
            "Covariates": [", ".join(self.covariates) or "none"],
            "Variants": [variants],
            "Scores": scores,
            "Left out": left_out,
            "Notes": self.notes,
        }
