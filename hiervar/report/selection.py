"""Which variants the page holds, when a study has more than fit in it."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hiervar.base.arrays import Bools, Floats, Ints
from hiervar.base.text import counted
from hiervar.core.compact import variants_file
from hiervar.core.results import Results, implicated_genes, ranked_genes, ranked_variants

USUAL_VARIANTS, MOST_VARIANTS = 60_000, 150_000  # the page grows beyond the first only for signal
SMALL_P = 1e-3
SOME_PROBABILITY, SOME_LOG10_BF = 0.1, 1


@dataclass(frozen=True)
class Selection:
    """Small p-values come first, then whole genes with any signal, and then the other genes, strongest first.

    Attributes
    ----------
    places : for each variant, the place of its gene in that order
    signals : the number of genes with any signal
    neg_log10_p : for each variant; 0 if it was not tested
    """

    fit: Results
    places: Floats
    signals: int
    neg_log10_p: Floats

    @property
    def wanted(self) -> int:
        """The number of variants to hold, if there is room."""
        needed = int(((self.places < self.signals) | self._has_small_p).sum())
        return min(max(needed, USUAL_VARIANTS), MOST_VARIANTS, len(self.places))

    @property
    def _has_small_p(self) -> Bools:
        return self.neg_log10_p >= -math.log10(SMALL_P)

    def variants(self, count: int) -> tuple[pd.DataFrame, str]:
        """Return this many variants, strongest first, and a sentence on which they are; it is empty if they are all."""
        if count >= len(self.places):
            return ranked_variants(self.fit.variants), ""
        weakness = 0.25 / (1 + self.neg_log10_p)  # orders variants within a turn, so that the smallest p-values stay
        turn = self.places + weakness
        small = np.flatnonzero(self._has_small_p)
        small = small[np.argsort(-self.neg_log10_p[small], kind="stable")]
        # Where small p-values would take over half of the room, the rest of them wait for the genes with signal.
        turn[small] = np.minimum(turn[small], self.signals - 0.5 + weakness[small])
        turn[small[: count // 2]] = -1
        order = np.argpartition(turn, count)
        kept, omitted = np.sort(order[:count]), order[count:]
        return ranked_variants(self.fit.variants.iloc[kept]), self._extent(count, omitted)

    def _extent(self, count: int, omitted: Ints) -> str:
        whole = int(self.places[omitted].min())
        exponent = math.ceil(np.clip(self.neg_log10_p[omitted].max(), -math.log10(SMALL_P), 1e6))
        genes = f"every gene with any signal ({self.signals:,})"
        if whole < self.signals:
            genes = f"the strongest {whole:,} of {counted(self.signals, 'gene')} with any signal"
        threshold = f"{SMALL_P:g}" if 10**-exponent >= SMALL_P else f"1e-{exponent}"
        return (
            f"This page holds {count:,} of the {len(self.places):,} rows of {variants_file(self.fit.variants)}, "
            f"among them all with p < {threshold} and all in {genes}."
        )


def select(fit: Results) -> Selection:
    """Put a fit's variants in the order in which they enter the page."""
    genes = ranked_genes(fit.genes)
    has_signal = genes["gene"].isin(_genes_with_signal(fit))
    in_order = pd.Index(pd.concat([genes["gene"][has_signal], genes["gene"][~has_signal]]))
    codes, names = pd.factorize(fit.variants["gene"])
    places = pd.Series(np.arange(len(in_order)), in_order).reindex(names, fill_value=len(in_order)).to_numpy(float)
    neg_log10_p = fit.variants["neg_log10_p"].fillna(0).to_numpy(float)
    return Selection(fit, places[codes], int(has_signal.sum()), neg_log10_p)


def _genes_with_signal(fit: Results) -> pd.Series:
    """A variant is never more probable than its gene, so the genes' own columns tell."""
    genes = fit.genes.reindex(columns=["gene", "probability", "log10_bf", "p"])
    some = (genes["probability"] >= SOME_PROBABILITY) | (genes["log10_bf"] >= SOME_LOG10_BF) | (genes["p"] <= SMALL_P)
    return pd.concat([genes["gene"][some], implicated_genes(fit)["gene"]])
