"""Single-variant and set tests of association, for use on plain arrays.

Fit the null model once with `fit_null`, and give it to any test with a people x variants matrix of 0, 1, 2 and NaN.
"""

from hiervar.association.multiple import false_discovery_q
from hiervar.association.null import NullModel, fit_null
from hiervar.association.routines import (
    acat,
    acatv_test,
    binomirare_test,
    burden_test,
    chi2_mixture_tail,
    resampling_test,
    score_test,
    skat_test,
    skato_test,
    spa_test,
    t_test,
)

__all__ = [
    "NullModel",
    "acat",
    "acatv_test",
    "binomirare_test",
    "burden_test",
    "chi2_mixture_tail",
    "false_discovery_q",
    "fit_null",
    "resampling_test",
    "score_test",
    "skat_test",
    "skato_test",
    "spa_test",
    "t_test",
]
