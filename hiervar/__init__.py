"""Find which rare variants in a gene are causal."""

from importlib import import_module
from typing import Any

from hiervar.base.version import __version__ as __version__

# Public names load on first use, so that `hiervar --help` and a screen never pay for PyMC.
_HOMES = {
    "InputError": "base.errors",
    "Study": "study.study",
    "load": "study.load",
    "load_counts": "study.load",
    "screen": "pipeline.api",
    "finemap": "pipeline.api",
    "prioritize": "pipeline.api",
    "run": "pipeline.api",
    "lamp": "pipeline.api",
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
