"""What the additive, dominant and recessive models count, in Hardy-Weinberg equilibrium."""

from hiervar.arrays import Floats
from hiervar.errors import InputError, suggestion

MODELS = ("additive", "dominant", "recessive")


def check_model(model: str) -> None:
    """Refuse a name that is no genetic model."""
    if model not in MODELS:
        raise InputError(f"{model!r} is not a genetic model that can be used here. {suggestion(str(model), MODELS)}")


def exposure(frequency: Floats, model: str) -> tuple[int, Floats]:
    """Return n and u such that a person's coded genotype is Binomial(n, u)."""
    check_model(model)
    if model == "additive":
        return 2, frequency
    return 1, frequency * (2 - frequency) if model == "dominant" else frequency**2


def genotype_variance(frequency: Floats, model: str) -> Floats:
    """Return the variance of the coded genotype."""
    draws, share = exposure(frequency, model)
    return draws * share * (1 - share)
