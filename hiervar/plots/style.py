"""The look that all figures share."""

from matplotlib.axes import Axes

SIZE = (8.0, 3.2)  # inches
GREY = "#8a8a8a"
# Okabe and Ito's colours, each with a shape of its own so that no reader depends on colour.
CLASS_MARKS = {
    "truncating": ("#D55E00", "D"),
    "missense": ("#0072B2", "o"),
    "synonymous": ("#009E73", "s"),
    "other": (GREY, "^"),
}
PLAIN_MARK = CLASS_MARKS["missense"]


def prepared(ax: Axes | None) -> Axes:
    """Return these axes, or those of a new figure, in the common style."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and the report does without it

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax
