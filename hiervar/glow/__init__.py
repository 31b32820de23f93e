"""GLOW: expected effect sizes, the importance of variants, and the tests that they weight."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hiervar.glow.effect_sizes import EffectSizeModel as EffectSizeModel
    from hiervar.glow.effect_sizes import effect_sizes_for as effect_sizes_for
    from hiervar.glow.importance import ImportanceModel as ImportanceModel
    from hiervar.glow.literature import prepare_training_table as prepare_training_table
    from hiervar.glow.routines import GlowResult as GlowResult
    from hiervar.glow.routines import glow_summary_test as glow_summary_test
    from hiervar.glow.routines import glow_test as glow_test
    from hiervar.glow.routines import optimal_weights as optimal_weights

# Public names load on first use, so that a screen pays only for what it calls.
_HOMES = {
    **dict.fromkeys(("EffectSizeModel", "effect_sizes_for"), "effect_sizes"),
    "ImportanceModel": "importance",
    "prepare_training_table": "literature",
    **dict.fromkeys(("GlowResult", "glow_summary_test", "glow_test", "optimal_weights"), "routines"),
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
