"""Fill the HTML templates. Every value is escaped, so users' text stays text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hiervar.base.text import rounded, visible
from hiervar.core.known_scores import score_label
from hiervar.core.results import Results
from hiervar.report import findings, top_rows

GENES, VARIANTS = 5, 8  # the rows that a notebook shows


def fill(template: str, **values: Any) -> str:
    """Return one of the package's templates, filled with these values."""
    return _environment().get_template(template).render(**values)


def notebook_summary(result: Results) -> str:
    """Return the findings and the top rows as a fragment of HTML, which takes its look from the notebook."""
    return fill(
        "notebook.html",
        kind=type(result).__name__,
        info=result.info,
        size=findings.study_size(result),
        findings=findings.conclusions(result),
        tables={"genes": top_rows.top_genes(result, GENES), "variants": top_rows.top_variants(result, VARIANTS)},
    )


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value  # a subclass is markup, which is escaped already


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("hiervar.report"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(rounded=rounded, score_label=score_label)
    return environment
