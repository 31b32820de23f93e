"""Axes that bend, so that long introns and huge signals leave room for the rest."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hiervar.arrays import Floats

LONG_GAP, TYPICAL_GAPS = (60, 500), 20  # a gap is long beyond this many typical ones, within these limits in bases
GAPS_SHARE = 0.2  # the width of all long gaps, over that of the rest
LINEAR_UP_TO, BENT_FROM = 10, 30  # in -log10 p
NEG_LOG10_P = "\N{MINUS SIGN}log₁₀ p"  # mathtext would take longer to set up than a figure takes to draw


def shorten_gaps(ax: Axes, positions: Floats) -> Floats:
    """Make x an axis of positions on which long gaps are narrow, and return the gaps' starts and ends."""
    sites = np.unique(positions)
    steps = np.diff(sites)
    limit = np.clip(TYPICAL_GAPS * np.median(steps), *LONG_GAP) if len(steps) else 1
    long = steps > limit
    steps[long] = np.clip(GAPS_SHARE * steps[~long].sum() / max(int(long.sum()), 1), 1, limit)
    drawn = np.r_[0, steps.cumsum()]
    # Distant knots carry the scale on, unbent, beyond the gene.
    known, placed = (np.r_[ends[0] - 1e10, ends, ends[-1] + 1e10] for ends in (sites, drawn))
    ax.set_xscale("function", functions=(lambda x: np.interp(x, known, placed), lambda x: np.interp(x, placed, known)))
    margin = 0.02 * drawn[-1] or 1
    ax.set_xlim(sites[0] - margin, sites[-1] + margin)
    if long.any() or len(sites) == 1:  # round numbers would fall in the gaps, so ticks go on variants
        ticks = np.unique(sites[np.abs(drawn - np.linspace(0.06, 0.94, 5)[:, None] * drawn[-1]).argmin(axis=1)])
        ax.set_xticks(ticks[np.diff(np.interp(ticks, sites, drawn), prepend=-np.inf) > 0.14 * drawn[-1]])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return np.c_[sites[:-1][long], sites[1:][long]]


def evidence_axis(ax: Axes, highest: float) -> None:
    """Make y an axis of -log10 p, which turns logarithmic at the top if the signals are very strong."""
    if highest <= BENT_FROM:
        ax.set(ylabel=NEG_LOG10_P, ylim=(-0.02 * highest, 1.12 * highest))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return
    ax.set_yscale("symlog", linthresh=LINEAR_UP_TO)
    ticks = [tick for tick in (0, 5, 10, 30, 100, 300, 1000, 3000, 10_000) if tick < 1.6 * highest]
    ax.set_yticks(ticks, map(str, ticks))
    ax.set(ylabel=f"{NEG_LOG10_P} (log scale above {LINEAR_UP_TO})", ylim=(-0.4, 1.6 * highest))
