"""The report's figures, as data URLs. Their margins are fixed, because automatic layout draws everything twice."""

import warnings
from base64 import b64encode
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure

from hiervar import plots
from hiervar.plots.data import Level
from hiervar.results import Fit


def gene_image(fit: Fit, gene: str) -> str:
    """Return a gene's view."""
    figure = Figure(figsize=(8.6, 4.4))
    plots.gene_view(fit, gene, ax=figure.add_axes((0.11, 0.11, 0.81, 0.81)))
    return _url(figure)


def weights_image(fit: Fit) -> str:
    """Return the scores' weights."""
    rows = 0.26 * len(fit.prior["score_weights"])
    figure = Figure(figsize=(8.6, height := rows + 0.7))
    plots.score_weights_plot(fit, ax=figure.add_axes((0.28, 0.6 / height, 0.64, rows / height)))
    return _url(figure)


def screen_image(fit: Fit, level: Level) -> str:
    """Return the Manhattan and QQ plots side by side."""
    figure = Figure(figsize=(11.4, 3.4))
    plots.manhattan_plot(fit, level, ax=figure.add_axes((0.06, 0.15, 0.61, 0.76)))
    plots.qq_plot(fit, level, ax=figure.add_axes((0.75, 0.15, 0.24, 0.76)))
    return _url(figure)


def _url(figure: Figure) -> str:
    """SVG is quick to write and stays sharp, and the plots turn crowds of marks into bitmaps within it."""
    image = BytesIO()
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "hiervar", "savefig.bbox": None})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
