"""Single-variant and set tests of association, for use on plain arrays.

Fit the null model once with `fit_null`, and give it to any test with a people x variants matrix of 0, 1, 2 and NaN.
"""

from hiervar.association.routines import (
    acat,
    acato_test,
    acatv_test,
    adaptive_burden_test,
    binomirare_envelope,
    binomirare_test,
    burden_test,
    chi2_mixture_tail,
    firth_test,
    hc_test,
    kernel_test,
    minimum_p,
    resampling_test,
    score_test,
    skat_test,
    skato_test,
    spa_test,
    staar_test,
    study_carriers,
    t_test,
)
from hiervar.association.sets.criticism import (
    generalized_higher_criticism,
    higher_criticism,
    higher_criticism_threshold,
)
from hiervar.association.sets.lamp import lamp
from hiervar.association.variant.binomirare import binomirare_power
from hiervar.association.variant.qq_envelope import qq_envelope
from hiervar.null.family import NullModel
from hiervar.null.regression import fit_null
from hiervar.stats.corrections import adjust_p, false_discovery_q, tarone
from hiervar.stats.power import detectable_odds_ratio, sample_size, study_power

__all__ = [
    "NullModel",
    "acat",
    "acato_test",
    "acatv_test",
    "adaptive_burden_test",
    "adjust_p",
    "binomirare_envelope",
    "binomirare_power",
    "binomirare_test",
    "burden_test",
    "chi2_mixture_tail",
    "detectable_odds_ratio",
    "false_discovery_q",
    "firth_test",
    "fit_null",
    "generalized_higher_criticism",
    "hc_test",
    "higher_criticism",
    "higher_criticism_threshold",
    "kernel_test",
    "lamp",
    "minimum_p",
    "qq_envelope",
    "resampling_test",
    "sample_size",
    "score_test",
    "skat_test",
    "skato_test",
    "spa_test",
    "staar_test",
    "study_carriers",
    "study_power",
    "t_test",
    "tarone",
]
