"""GLOW: expected effect sizes, the importance of variants, and the tests that they weight."""

from importlib import import_module
from typing import Any

# Public names load on first use, so that a screen pays only for what it calls.
_HOMES = {
    "EffectSizeModel": "effect_sizes",
    "effect_sizes_for": "effect_sizes",
    "ImportanceModel": "importance",
    "prepare_training_table": "literature",
    "optimal_weights": "routines",
    "glow_test": "routines",
    "glow_summary_test": "routines",
    "GlowResult": "routines",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
