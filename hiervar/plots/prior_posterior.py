"""How far the data moved each variant from its prior."""

from matplotlib.axes import Axes

from hiervar.base.series import has_values
from hiervar.core.results import Results
from hiervar.plots.style import GUIDE, SQUARE, UNIT, add_heading, draw_variants, modelled, prepared, thinned


def prior_posterior_plot(fit: Results, gene: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each variant's probability from its scores and frequency against its probability given the data.

    The data lifted the variants above the diagonal. A prior that gives no probabilities shows the z of the variant's
    own score test against the model's z instead.

    Parameters
    ----------
    fit : the result of the model
    gene : by default, all genes
    ax : the axes to draw on; by default those of a new figure
    """
    rows = modelled(fit, gene, ["prior", "pip", "score_z", "z", "consequence"])
    ax = prepared(ax, SQUARE)
    if has_values(rows, "pip"):
        pair, cell = ["prior", "pip"], 0.005
        ax.set(xlabel="Prior from the scores, if the gene matters", ylabel="Posterior probability of being causal")
        ax.set(xlim=UNIT, ylim=UNIT)
    else:
        pair, cell = ["score_z", "z"], 0.05
        ax.set(xlabel="z from the variant's own data", ylabel="z from the model: posterior mean / SD")
    rows = rows.dropna(subset=pair)
    x, y = rows[pair].to_numpy(float).T
    kept = thinned(x, y, (cell, cell))
    ax.axline((0, 0), slope=1, **GUIDE)
    add_heading(ax, draw_variants(ax, x[kept], y[kept], rows.iloc[kept], area=12), gene)
    return ax
