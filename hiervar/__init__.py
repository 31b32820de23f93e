"""Find which rare variants in a gene are causal."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hiervar.base.version import __version__ as __version__

if TYPE_CHECKING:  # what editors and type checkers see
    from hiervar import association, bayes, evaluate, glow, plots
    from hiervar.base.errors import InputError
    from hiervar.evaluate import compare
    from hiervar.model.priors.contract import Effects, Scores
    from hiervar.pipeline.api import finemap, prioritize, run, screen
    from hiervar.pipeline.fit import Fit, Scan, read_results
    from hiervar.pipeline.lamp import lamp
    from hiervar.pipeline.write_evidence import write_evidence
    from hiervar.study.load import load
    from hiervar.study.load_counts import load_counts
    from hiervar.study.load_evidence import load_evidence
    from hiervar.study.load_public_controls import load_public_controls
    from hiervar.study.load_statistics import load_statistics
    from hiervar.study.study import Study

# Public names load on first use, so that `hiervar --help` and a screen never pay for PyMC.
_HOMES = {
    "InputError": "base.errors",
    "Study": "study.study",
    "load": "study.load",
    "load_counts": "study.load_counts",
    "load_public_controls": "study.load_public_controls",
    "load_statistics": "study.load_statistics",
    "load_evidence": "study.load_evidence",
    "write_evidence": "pipeline.write_evidence",
    "screen": "pipeline.api",
    "finemap": "pipeline.api",
    "prioritize": "pipeline.api",
    "run": "pipeline.api",
    "lamp": "pipeline.lamp",
    "Scan": "pipeline.fit",
    "Fit": "pipeline.fit",
    "read_results": "pipeline.fit",
    "Effects": "model.priors.contract",
    "Scores": "model.priors.contract",
    "compare": "evaluate",
}
_PACKAGES = ("association", "bayes", "evaluate", "glow", "plots")
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"hiervar.{name}")
    if name in _HOMES:
        return getattr(import_module(f"hiervar.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'hiervar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES]
