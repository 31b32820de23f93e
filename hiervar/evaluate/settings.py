"""The values that each setting of a simulation may take."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hiervar.base.checks import RANGES, Range
from hiervar.base.errors import InputError

_SHARE, _COUNT, _SIZE = RANGES["power"], RANGES["case_carriers"], RANGES["people"]
_ALLOWED = {
    **dict.fromkeys(("genes", "variants", "variants_per_gene"), _SIZE),
    **dict.fromkeys(("causal_genes", "carriers", "seed"), _COUNT),
    **dict.fromkeys(("causal_share", "protective_share"), _SHARE),
    **dict.fromkeys(("odds_ratio", "beta", "score_risk", "controls_per_case"), RANGES["odds_ratio"]),
    **dict.fromkeys(("effect_spread", "spectrum"), RANGES["prior_sd"]),
    "baseline_risk": RANGES["frequency"],
    "people": Range("a whole number, 2 or more", lambda x: x >= 2, whole=True),
    "max_maf": Range("above 0 and at most 0.5", lambda x: (x > 0) & (x <= 0.5)),
}


def check_settings(**settings: Any) -> None:
    """Name the first setting that is out of range. None means that it is not used."""
    for name, value in settings.items():
        if value is not None and np.isnan(_ALLOWED[name].check(name, value)).any():
            raise InputError(f"{name} must be {_ALLOWED[name].words}, but found nan.")


def random_stream(seed: int, purpose: str) -> Generator:
    """Return random numbers of their own for each purpose, so that one seed can serve genotypes and trait alike."""
    check_settings(seed=seed)
    return np.random.default_rng([seed, *purpose.encode()])
