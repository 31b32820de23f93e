"""The QQ plot: the screen's p-values against those that chance would give."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hiervar.arrays import Floats
from hiervar.association.envelope import qq_envelope
from hiervar.plots.data import Level, tested
from hiervar.plots.scales import NEG_LOG10_P, evidence_axis
from hiervar.plots.style import BLUE, GUIDE, MANY, PALE, SQUARE, add_legend, prepared, thinned
from hiervar.results import Scan

BAND_POINTS = 200


def qq_plot(result: Scan, level: Level = "genes", *, ax: Axes | None = None) -> Axes:
    """Draw sorted p-values against uniform ones, with a band that holds 95% of each rank under the null.

    For a binary trait's variants the band allows for the smallest p-value that each one's carriers could give, so it
    bends below the diagonal. Exact tests are conservative, and may fall below even that.

    Parameters
    ----------
    result : a screen or a fit
    level : "genes" or "variants"
    ax : the axes to draw on; by default those of a new figure

    Returns
    -------
    The axes.
    """
    rows = tested(result, level, ["test", "carriers", "p_minimum"])
    discrete = level == "variants" and result.info["binary"] and "test" in rows
    floors = _smallest_p(rows, result.info["cases"] / result.info["people"]) if discrete else np.zeros(len(rows))
    observed = np.sort(rows["neg_log10_p"].to_numpy(float))[::-1]
    expected = -np.log10((np.arange(len(rows)) + 0.5) / len(rows))
    ranks = np.unique(np.geomspace(1, len(rows), BAND_POINTS).round().astype(np.int64))
    band = qq_envelope(floors, ranks=ranks)
    low, high = -np.log10(band.upper), -np.log10(band.lower)

    ax, kept = prepared(ax, SQUARE), thinned(expected, observed, (0.01, 0.01))
    shade = ax.fill_between(expected[ranks - 1], low, high, color=PALE, linewidth=0)
    (diagonal,) = ax.plot([0, expected[0]], [0, expected[0]], **GUIDE)
    ax.plot(expected[kept], observed[kept], "o", color=BLUE, markersize=4, mew=0, rasterized=len(rows) > MANY)
    add_legend(ax, {"Uniform": diagonal, f"95% band{', discrete' if discrete else ''}": shade}, loc="upper left")
    ax.set_xlabel(f"Expected {NEG_LOG10_P}")
    evidence_axis(ax, max(observed[0], high[0], expected[0]))
    return ax


def _smallest_p(rows: pd.DataFrame, case_share: float) -> Floats:
    """Without `p_minimum`, every carrier is given the same risk, which is exact when there are no covariates."""
    if "p_minimum" in rows:
        floors = rows["p_minimum"].fillna(0).to_numpy(float)
    else:
        floors = min(case_share, 1 - case_share) ** rows["carriers"].to_numpy(float) * (2 if case_share == 0.5 else 1)
    shares = rows["test"].map({"binomirare": 1.0, "binomirare_mid": 0.5}).astype(float).fillna(0).to_numpy()
    return np.minimum(floors * shares, 1)
