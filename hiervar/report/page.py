"""The HTML report: one file that needs no network."""

from base64 import b64encode
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hiervar.io.results import package_versions
from hiervar.plots.style import SIZE
from hiervar.report import sentences, tables
from hiervar.report.ranking import ranked_genes
from hiervar.results import Fit

GENES, VARIANTS, SETS, RISKS, FIGURES, REASONS = 20, 30, 20, 10, 3, 30  # the most that the page shows


def render(fit: Fit) -> str:
    """Return the report on a fit as HTML."""
    environment = Environment(
        loader=PackageLoader("hiervar.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(rounded=tables.rounded, score_label=tables.score_label)
    genes = ranked_genes(fit.genes)["gene"]
    modelled = genes[genes.isin(fit.variants.loc[fit.variants["z"].notna(), "gene"])]
    return environment.get_template("report.html").render(
        info=fit.info,
        size=sentences.study_size(fit),
        findings=sentences.findings(fit),
        genes=tables.top_genes(fit, GENES, detailed=True),
        adjustments=sentences.adjustments(fit),
        variants=tables.top_variants(fit, VARIANTS, detailed=True),
        sets=tables.credible_sets(fit, SETS),
        risks=tables.top_risks(fit, RISKS),
        figures={gene: _gene_image(fit, gene) for gene in modelled.head(FIGURES)},
        weights=fit.prior["score_weights"],
        exclusions=list(fit.excluded.value_counts(["kind", "reason"]).head(REASONS).items()),
        versions=package_versions(),
    )


def _gene_image(fit: Fit, gene: str) -> str:
    """A bitmap stays small however many variants the gene has."""
    figure, image = Figure(figsize=SIZE, layout="constrained"), BytesIO()
    fit.plot(gene, figure.subplots())
    figure.savefig(image, format="png", dpi=160)
    return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"
