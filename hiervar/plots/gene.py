"""The gene view: where along a gene the causal variants are likely to be."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hiervar.errors import InputError, suggestion
from hiervar.plots.style import CLASS_MARKS, GREY, PLAIN_MARK, prepared
from hiervar.scores import CONSEQUENCE


def gene_view(variants: pd.DataFrame, gene: str, *, ax: Axes | None = None) -> Axes:
    """Draw each variant's probability of being causal along a gene, or its z if the prior gives no probabilities.

    Parameters
    ----------
    variants : the variants table of a `Fit`
    gene : the gene's name
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes.
    """
    modelled = variants[variants["z"].notna() | variants["pip"].notna()]
    rows = modelled[modelled["gene"] == gene]
    if rows.empty:
        raise InputError(f"The model has no variants in a gene {gene!r}. {suggestion(gene, modelled['gene'].unique())}")
    ax = prepared(ax)
    measure = "pip" if rows["pip"].notna().any() else "z"
    placed = "pos" in rows and rows["pos"].notna().all()
    x = rows["pos"].to_numpy(float) if placed else np.arange(1.0, len(rows) + 1)
    y = rows[measure].to_numpy(float)

    ax.vlines(x, 0, y, color=GREY, linewidth=0.6, alpha=0.5, zorder=1)
    _draw_marks(ax, x, y, rows[CONSEQUENCE] if CONSEQUENCE in rows else pd.Series(None, rows.index))
    ax.set_title(gene, loc="left", fontstyle="italic", parse_math=False)
    ax.set_xlabel("Position" if placed else "Variant, in input order")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if measure == "pip":
        ax.set(ylabel="Probability of being causal", ylim=(-0.03, 1.05))
    else:
        ax.set(ylabel="Effect: posterior mean / SD")
    return ax


def _draw_marks(ax: Axes, x: np.ndarray, y: np.ndarray, consequences: pd.Series) -> None:
    annotated = consequences.notna().any()
    classes = consequences.astype("str").fillna("other").to_numpy()
    for name, mark in CLASS_MARKS.items():
        if (chosen := classes == name).any():
            colour, marker = mark if annotated else PLAIN_MARK
            ax.scatter(x[chosen], y[chosen], 22, colour, marker=marker, label=name, linewidths=0)
    if annotated:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0, handletextpad=0)
