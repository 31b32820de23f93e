"""The HTML report: one file that needs no network."""

from hiervar.io.results import package_versions
from hiervar.plots.data import Level
from hiervar.ranking import has_values, modelled_genes
from hiervar.report import images, sentences, tables
from hiervar.report.browsable import browsable
from hiervar.report.markup import fill
from hiervar.report.methods import methods
from hiervar.results import Fit

GENES, VARIANTS, SETS, RISKS, VIEWS, REASONS = 25_000, 5000, 20, 10, 6, 30  # the most that the page holds
LEVELS: tuple[Level, ...] = ("genes", "variants")


def render(fit: Fit) -> str:
    """Return the report on a fit as HTML."""
    weights, versions = fit.prior["score_weights"], package_versions()
    # A single p-value makes neither a Manhattan nor a QQ plot.
    screened = [level for level in LEVELS if getattr(fit, level)["neg_log10_p"].count() > 1]
    return fill(
        "report.html",
        info=fit.info,
        size=sentences.study_size(fit),
        findings=sentences.findings(fit),
        adjustments=sentences.adjustments(fit),
        genes=browsable(tables.top_genes(fit, GENES, detailed=True), len(fit.genes)),
        variants=browsable(tables.top_variants(fit, VARIANTS, detailed=True), len(fit.variants)),
        sets=tables.credible_sets(fit, SETS),
        risks=tables.top_risks(fit, RISKS),
        views={gene: images.gene_image(fit, gene) for gene in _genes_to_view(fit)},
        law=fit.prior.get("law"),
        weights=weights,
        contribution=sentences.contribution(weights),
        weights_image=images.weights_image(fit) if weights else None,
        screens={level: images.screen_image(fit, level) for level in screened},
        exclusions=list(fit.excluded.value_counts(["kind", "reason"]).head(REASONS).items()),
        methods=methods(fit, versions),
        versions=versions,
    )


def _genes_to_view(fit: Fit) -> list[str]:
    """The first gene, and those of the next that have evidence."""
    genes = modelled_genes(fit).head(VIEWS)
    evident = genes["probability"] >= 0.5 if has_values(genes, "probability") else genes["log10_bf"] >= 1
    return list(genes["gene"].head(max(evident.sum(), 1)))
