"""Turn what the user passes as `prior` into a function."""

from dataclasses import dataclass
from pathlib import Path

from hiervar.bayes.effects import Prior
from hiervar.bayes.priors import normal, spike_slab
from hiervar.errors import InputError, suggestion

BUILT_IN: dict[str, Prior] = {"spike_slab": spike_slab, "normal": normal}


@dataclass(frozen=True)
class ChosenPrior:
    name: str
    function: Prior


def choose_prior(prior: str | Path | Prior) -> ChosenPrior:
    if callable(prior):
        return ChosenPrior(prior.__name__, prior)
    if str(prior) not in BUILT_IN:
        raise InputError(f"There is no prior called {str(prior)!r}. {suggestion(str(prior), BUILT_IN)}")
    return ChosenPrior(str(prior), BUILT_IN[str(prior)])
