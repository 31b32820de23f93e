"""Names beside marks, which cover neither each other nor any mark, and stay within the axes."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection

from hiervar.base.arrays import Bools, Floats
from hiervar.plots.style import FINE

# Lengths are in points. A box is its centre and half its width and height.
MARK, PADDING = 3.5, np.array([2.5, 1.2])  # the room around a mark, and around a name
NEAREST, FARTHEST, STEP = 6.0, 60.0, 2.5  # where names are tried, from their marks
NOT_ABOVE, IN_THE_WAY = 30.0, 12.0  # each fault counts as a line longer by so much
TRIED = 400  # the nearest free places, among which the one with the clearest line is chosen


class Labels(LineCollection):
    """Names for `points`, each joined to its point by a line, that keep clear of all the `marks`.

    They are placed whenever the figure is drawn, as only then is the size of the axes known. The first names choose
    first, and one that finds no room is hidden. All lie between `floor` and `ceiling`, shares of the axes'
    height.
    """

    def __init__(
        self,
        ax: Axes,
        names: Iterable[str],
        points: Floats,
        marks: Floats,
        *,
        floor: float = 0,
        ceiling: float = 1,
        **font: Any,
    ) -> None:
        super().__init__([], color="#444444", linewidth=0.4, zorder=2.5, in_layout=False)  # drawn before any text
        self._ax, self._points, self._marks, self._frame = ax, points, marks, [(0, floor), (1, ceiling)]
        font |= {"ha": "center", "va": "center", "size": FINE, "parse_math": False, "in_layout": False, "zorder": 5}
        self.texts = [
            ax.annotate(name, tuple(point), (0, 0), textcoords="offset points", **font)
            for name, point in zip(names, points, strict=True)
        ]
        ax.add_collection(self, autolim=False)

    def draw(self, renderer: RendererBase) -> None:
        pixels, to_page = cast(float, renderer.points_to_pixels(1.0)), self._ax.transData
        frame = self._ax.transAxes.transform(self._frame) / pixels
        page = _Page(frame, to_page.transform(self._marks) / pixels)
        points, lines = to_page.transform(self._points) / pixels, []
        for number, (text, point) in enumerate(zip(self.texts, points, strict=True)):
            width = renderer.get_text_width_height_descent(text.get_text(), text.get_fontproperties(), False)[0]
            size = np.array([width / pixels, float(text.get_fontsize())])
            found = page.place(point, size / 2 + PADDING, waiting=points[number + 1 :])
            text.set_visible(found is not None)
            if found is not None:
                centre, end = found
                text.set_position(tuple(centre - point))
                lines.append(to_page.inverted().transform(np.array([point, end]) * pixels))
        self.set_segments(lines)
        super().draw(renderer)


class _Page:
    """What is taken so far: the marks, and the names with their lines."""

    def __init__(self, frame: Floats, marks: Floats) -> None:
        self.frame = frame
        self.marks = np.unique(marks[np.isfinite(marks).all(axis=1)].round(), axis=0)
        self.centres, self.halves, self.lines = np.empty((3, 0, 2))

    def place(self, point: Floats, half: Floats, waiting: Floats) -> tuple[Floats, Floats] | None:
        """Take the best free place for a box, and return its centre and the end of its line.

        The points `waiting` for their names will want the room above them.
        """
        centres, ends, costs = self._free_places(point, half)
        lines = point + np.linspace(0, 1, 24)[:, None, None] * (ends - point)
        blocked = _touching(lines, self.centres, self.halves).any(axis=(0, 2))
        if blocked.all():
            return None
        others = self.marks[np.hypot(*(self.marks - point).T) > MARK]
        crossed = _touching(lines[::2], _near(np.r_[others, self.lines], point, FARTHEST), 2.0).any(axis=2)
        roofed = (abs(centres[:, :1] - waiting[:, 0]) < half[0]) & (centres[:, 1:] > waiting[:, 1])
        costs += IN_THE_WAY * (crossed[2:].any(axis=0) + roofed.sum(axis=1))
        best = np.where(blocked, np.inf, costs).argmin()
        self.centres, self.halves = np.r_[self.centres, [centres[best]]], np.r_[self.halves, [half]]
        self.lines = np.r_[self.lines, lines[:, best]]
        return centres[best], ends[best]

    def _free_places(self, point: Floats, half: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the best places' centres, the ends of their lines, and their costs. Near and above is best."""
        across, up = (STEP * np.arange(-steps, steps + 1) for steps in (FARTHEST + half) // STEP)
        centres = point + np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
        inside = ((centres - half >= self.frame[0]) & (centres + half <= self.frame[1])).all(axis=1)
        centres = centres[inside & ~_touching(centres, self.centres, self.halves + half).any(axis=1)]
        for taken, room in ((self.lines, 0.5), (self.marks, MARK)):
            centres = centres[~_touching(centres, _near(taken, point, FARTHEST + 2 * half), half + room).any(axis=1)]
        offsets = centres - point
        # A line that ended at a corner could be taken for that of the next name.
        inner = half - np.outer(abs(offsets[:, 1]) > half[1], (half[1], 0))
        ends = np.clip(point, centres - inner, centres + inner)
        lengths = np.hypot(*(ends - point).T)
        costs = (
            lengths
            + 0.1 * abs(offsets[:, 0])
            + 0.3 * abs(ends[:, 0] - point[0])
            + NOT_ABOVE * (offsets[:, 1] < half[1])
        )
        apart = np.flatnonzero(lengths >= NEAREST)
        best = apart[costs[apart].argsort(kind="stable")[:TRIED]]
        return centres[best], ends[best], costs[best]


def _near(points: Floats, point: Floats, reach: Floats | float) -> Floats:
    return points[(abs(points - point) <= reach + MARK).all(axis=1)]


def _touching(points: Floats, centres: Floats, halves: Floats | float) -> Bools:
    """Tell for each point, and along a last axis for each box, whether the box holds the point."""
    wide, high = np.broadcast_to(halves, centres.shape).T
    return (abs(points[..., :1] - centres[:, 0]) < wide) & (abs(points[..., 1:] - centres[:, 1]) < high)
