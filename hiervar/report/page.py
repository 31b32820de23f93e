"""The HTML report: one file that needs no network."""

import warnings
from base64 import b64encode
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure

from hiervar import plots
from hiervar.base.series import has_values
from hiervar.core.results import Results, modelled_genes
from hiervar.io.output.folder import package_versions
from hiervar.plots.style import Level
from hiervar.report import findings, top_rows
from hiervar.report.markup import fill
from hiervar.report.methods import methods
from hiervar.report.top_rows import browsable

GENES, VARIANTS, SETS, RISKS, VIEWS, REASONS = 25_000, 5000, 20, 10, 6, 30  # the most that the page holds
LEVELS: tuple[Level, ...] = ("genes", "variants")


def render(fit: Results) -> str:
    """Return the report on a fit as HTML."""
    weights, versions = fit.prior["score_weights"], package_versions()
    # A single p-value makes neither a Manhattan nor a QQ plot.
    screened = [level for level in LEVELS if getattr(fit, level)["neg_log10_p"].count() > 1]
    return fill(
        "report.html",
        info=fit.info,
        size=findings.study_size(fit),
        findings=findings.findings(fit),
        adjustments=findings.adjustments(fit),
        genes=browsable(top_rows.top_genes(fit, GENES, detailed=True), len(fit.genes)),
        variants=browsable(top_rows.top_variants(fit, VARIANTS, detailed=True), len(fit.variants)),
        sets=top_rows.credible_sets(fit, SETS),
        risks=top_rows.top_risks(fit, RISKS),
        views={gene: gene_image(fit, gene) for gene in _genes_to_view(fit)},
        form=fit.prior.get("law"),
        weights=weights,
        contribution=findings.contribution(weights),
        weights_image=weights_image(fit) if weights else None,
        screens={level: screen_image(fit, level) for level in screened},
        exclusions=list(fit.excluded.value_counts(["kind", "reason"]).head(REASONS).items()),
        methods=methods(fit, versions),
        versions=versions,
    )


def _genes_to_view(fit: Results) -> list[str]:
    """The first gene, and those of the next that have evidence."""
    genes = modelled_genes(fit).head(VIEWS)
    evident = genes["probability"] >= 0.5 if has_values(genes, "probability") else genes["log10_bf"] >= 1
    return list(genes["gene"].head(max(evident.sum(), 1)))


def gene_image(fit: Results, gene: str) -> str:
    """Return a gene's view."""
    figure = Figure(figsize=(8.6, 4.4))
    plots.gene_view(fit, gene, ax=figure.add_axes((0.11, 0.11, 0.81, 0.81)))
    return _url(figure)


def weights_image(fit: Results) -> str:
    """Return the scores' weights."""
    rows = 0.26 * len(fit.prior["score_weights"])
    figure = Figure(figsize=(8.6, height := rows + 0.7))
    plots.score_weights_plot(fit, ax=figure.add_axes((0.28, 0.6 / height, 0.64, rows / height)))
    return _url(figure)


def screen_image(fit: Results, level: Level) -> str:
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
