"""The HTML report: one file that needs no network."""

import json
from base64 import b64encode
from typing import Any

from zlib_ng import zlib_ng

from hiervar.core.compact import variants_file
from hiervar.core.result_columns import DISPLAYS
from hiervar.core.results import Results, ranked_variants
from hiervar.io.annotations.hgvs import AMINO_ACIDS
from hiervar.io.output.folder import package_versions
from hiervar.plots.style import CLASS_MARKS, Level, has_position
from hiervar.report import cohorts, findings, images, page_tables, scripts, top_rows
from hiervar.report.markup import fill
from hiervar.report.methods import methods
from hiervar.report.page_tables import PageTable
from hiervar.report.selection import select

GENES, MASKS, EXCLUSIONS, SETS, RISKS, REASONS = 30_000, 80_000, 20_000, 200, 100, 30  # the most rows in the page
DATA_BYTES = 6_500_000  # the libraries and the figures take up to 3.5 MB more
LEVELS: tuple[Level, ...] = ("genes", "variants")


def render(fit: Results) -> str:
    """Return the report on a fit as HTML."""
    fit, versions = page_tables.with_all_answers(fit), package_versions()
    tables = {
        "implicated": page_tables.written_table(top_rows.gene_table(fit)),
        "cohorts": page_tables.written_table(top_rows.cohort_table(fit)),
        "genes": page_tables.gene_table(fit, GENES),
        "masks": page_tables.mask_table(fit, MASKS),
        "sets": page_tables.written_table(top_rows.credible_sets(fit, SETS)),
        "risks": page_tables.risk_table(fit, ranked_variants(fit.variants, RISKS)),
        "weights": page_tables.weight_table(fit),
        "reasons": page_tables.reason_table(fit, REASONS),
        "excluded": page_tables.exclusion_list(fit, EXCLUSIONS),
    }
    data = {name: _compressed(table.packed()) for name, table in tables.items()}
    room = DATA_BYTES - sum(map(len, data.values()))
    tables["variants"], data["variants"], extent = _variants_that_fit(fit, room)
    # A single p-value makes neither a Manhattan nor a QQ plot.
    screened = [level for level in LEVELS if getattr(fit, level)["neg_log10_p"].count() > 1]
    return fill(
        "report.html",
        info=fit.info,
        size=findings.study_size(fit),
        findings=findings.findings(fit),
        adjustments=findings.adjustments(fit),
        limits=cohorts.limits(fit),
        forests=images.cohort_images(fit),
        tables=tables,
        data=data,
        extent=extent,
        variants_file=variants_file(fit.variants),
        study=_study(fit, tables, extent),
        is_ratio=DISPLAYS[fit.family].is_ratio,
        form=fit.prior.get("law"),
        contribution=findings.contribution(fit.prior["score_weights"]),
        weights_image=images.weights_image(fit) if tables["weights"].size else None,
        screens={level: images.screen_images(fit, level) for level in screened},
        methods=methods(fit, versions),
        versions=versions,
        chart_library=scripts.chart_library(),
        import_map=scripts.import_map(),
    )


def _variants_that_fit(fit: Results, room: int) -> tuple[PageTable, str, str]:
    """Return the variants' table, its data, and a sentence on which they are. A row's size depends on its columns."""
    selection = select(fit)
    count = selection.wanted
    while True:
        rows, extent = selection.variants(count)
        table = page_tables.variant_table(fit, rows)
        data = _compressed(table.packed())
        if len(data) <= room or count <= page_tables.FIRST_ROWS:
            return table, data, extent
        count = max(int(0.95 * count * room / len(data)), page_tables.FIRST_ROWS)


def _study(fit: Results, tables: dict[str, PageTable], extent: str) -> dict[str, Any]:
    """What the scripts need beside the tables."""
    display = DISPLAYS[fit.family]
    return {
        "extent": extent,
        "variantsFile": variants_file(fit.variants),
        "hasAllGenes": tables["genes"].size == len(fit.genes),
        "hasAllExclusions": tables["excluded"].size == int((fit.excluded["kind"] != "sample").sum()),
        "hasBeforeCarriers": "pip_before_carriers" in fit.variants,
        "hasPositions": bool(has_position(fit.variants).all()),
        "caseShare": fit.case_share,
        "maxMaf": fit.info["options"].get("max_maf"),
        "carriers": display.carriers,
        "effect": display.effect[0].lower() + display.effect[1:],
        "isRatio": display.is_ratio,
        "classes": {name: {"colour": colour, "marker": marker} for name, (colour, marker) in CLASS_MARKS.items()},
        "aminoAcids": AMINO_ACIDS,
    }


def _compressed(value: Any) -> str:
    """Return JSON, deflated and in base64, in which no text of a user's can end the element that holds it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return b64encode(zlib_ng.compress(text.encode())).decode()
