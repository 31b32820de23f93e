"""Where a gene's variants and domains lie in its view: along the protein, or along the genome."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.base.series import has_values
from hiervar.core.known_scores import DOMAIN, DOMAIN_SPAN, PROTEIN_POSITION
from hiervar.plots.style import CROWD, FINE, has_position, short, width_of

LONG_GAP, TYPICAL_GAPS = (60, 500), 20  # a gap is long beyond this many typical ones, within these limits in bases
GAPS_SHARE = 0.2  # the width of all long gaps, over that of the rest
STRIP_WIDTH, STRIP_SHARE = 34, 0.3  # the strip without residues: at least in points, at most over the protein's width
TICK_WIDTH = 75  # points for a position in the genome, and half as many for a residue

type Axis = Literal["protein", "genome"]


def lay_out(ax: Axes, rows: pd.DataFrame, axis: Axis | None) -> tuple[Floats, pd.DataFrame]:
    """Set up the horizontal axis. Return each variant's place on it, and each `domain` with its `start` and `end`."""
    if axis not in (None, "protein", "genome"):
        raise InputError(f"axis is 'protein' or 'genome', not {axis!r}.")
    residues = rows.reindex(columns=[PROTEIN_POSITION])[PROTEIN_POSITION].astype(float)
    placed = has_position(rows).all() and rows["chrom"].nunique() == 1
    if axis == "protein" and not residues.count():
        raise InputError(
            f"No variant of {rows['gene'].iloc[0]} has a residue. Draw it along the genome, or run again with "
            "annotations that have a column protein_change or protein_position."
        )
    if axis == "protein" or (axis is None and residues.notna().mean() >= 0.5):
        domains = _domains(rows, residues)
        return _along_protein(ax, residues.to_numpy(), rows["pos"] if placed else None, domains), domains
    if placed:
        return _along_genome(ax, rows), _domains(rows, rows["pos"].astype(float))
    ax.set(xlabel="Variant, in the table's order", xlim=(0, len(rows) + 1))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return np.arange(1.0, len(rows) + 1), pd.DataFrame()


def _domains(rows: pd.DataFrame, places: pd.Series) -> pd.DataFrame:
    """A span in the other axis's units, bases for residues or the reverse, gives way to the reach of its variants."""
    if not has_values(rows, DOMAIN_SPAN):
        return pd.DataFrame(columns=[DOMAIN, "start", "end"])
    reach = rows.assign(place=places).groupby([DOMAIN, DOMAIN_SPAN])["place"].agg(["min", "max"]).reset_index()
    given = reach[DOMAIN_SPAN].str.split("..", regex=False, expand=True).astype(float)
    same_units = (given[0] <= reach["min"]) & (reach["max"] <= given[1])
    start, end = given[0].where(same_units, reach["min"]), given[1].where(same_units, reach["max"])
    return pd.DataFrame({DOMAIN: reach[DOMAIN], "start": start, "end": end}).dropna()


def _along_protein(ax: Axes, residues: Floats, positions: pd.Series | None, domains: pd.DataFrame) -> Floats:
    """Variants without a residue go in a strip of their own, so that none is given a place that it may not have."""
    last = right = float(max([np.nanmax(residues), *domains["end"]]))
    x, margin, outside = residues.copy(), 0.02 * last, np.flatnonzero(np.isnan(residues))
    if len(outside):
        order = np.arange(len(outside)) if positions is None else positions.to_numpy()[outside].argsort(kind="stable")
        share = max(min(len(outside) / len(x), STRIP_SHARE), STRIP_WIDTH / max(width_of(ax) - STRIP_WIDTH, 1))
        left, right = last + 1.5 * margin, last + 1.5 * margin + share * last
        x[outside[order]] = np.linspace(left, right, len(outside) + 2)[1:-1]
        _shade(ax, np.array([[left - margin / 2, right + margin]]))
        foot, along = ((left + right) / 2, 0), ax.get_xaxis_transform()
        ax.annotate("no\nresidue", foot, (0, -7), along, "offset points", ha="center", va="top", size=FINE)
    round_numbers = MaxNLocator(max(int(2 * width_of(ax) / TICK_WIDTH) - 1, 2), steps=[1, 2, 5, 10], integer=True)
    ax.set_xticks([1, *(tick for tick in round_numbers.tick_values(0, last) if 1 < tick <= last)])
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="Residue", xlim=(1 - margin, right + margin))
    ax.spines["bottom"].set_bounds(1, last)
    return x


def _along_genome(ax: Axes, rows: pd.DataFrame) -> Floats:
    x, label = rows["pos"].to_numpy(float), f"Position on chromosome {short(rows['chrom'].iloc[0])}"
    if len(gaps := _shorten_gaps(ax, x)):
        _shade(ax, gaps)
        label += " (shaded gaps shortened)"
    ax.set_xlabel(label, parse_math=False)
    return x


def _shade(ax: Axes, spans: Floats) -> None:
    bands = [[(start, 0), (end, 0), (end, 1), (start, 1)] for start, end in spans]
    shading = PolyCollection(bands, transform=ax.get_xaxis_transform(), color="#f1f1f1", linewidth=0, zorder=0)
    shading.set_rasterized(len(spans) > CROWD)
    ax.add_collection(shading, autolim=False)


def _shorten_gaps(ax: Axes, positions: Floats) -> Floats:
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
    count = int(np.clip(width_of(ax) // TICK_WIDTH + 1, 2, 5))
    if long.any() or len(sites) == 1:  # round numbers would fall in the gaps, so ticks go on variants
        ticks = np.unique(sites[np.abs(drawn - np.linspace(0.06, 0.94, count)[:, None] * drawn[-1]).argmin(axis=1)])
        ax.set_xticks(ticks[np.diff(np.interp(ticks, sites, drawn), prepend=-np.inf) > 0.7 / count * drawn[-1]])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(count, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return np.c_[sites[:-1][long], sites[1:][long]]
