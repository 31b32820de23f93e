"""Find which rare variants in a gene are causal."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public names load on first use, so that `hiervar --help` and a screen never pay for PyMC.
_HOMES = {
    "InputError": "errors",
    "Study": "study",
    "load": "io.load",
    "load_counts": "io.load",
    "screen": "pipeline",
    "finemap": "pipeline",
    "prioritize": "pipeline",
    "run": "pipeline",
    "lamp": "gene_combinations",
    "Scan": "results",
    "Fit": "results",
    "read_results": "results",
    "Effects": "bayes.effects",
    "Scores": "bayes.effects",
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
