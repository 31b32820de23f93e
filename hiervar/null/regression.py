"""The families by name, and the public way to fit a null model."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from hiervar.core.kinship import kinship_matrix
from hiervar.core.result_columns import family_name
from hiervar.null.binomial import Binomial
from hiervar.null.family import Family, NullModel
from hiervar.null.gaussian import Gaussian
from hiervar.null.mixed import allow_for_relatives
from hiervar.null.relatives import Relatives

FAMILIES: dict[str, Family] = {family.name: family for family in (Binomial(), Gaussian())}


def fit_null(
    y: ArrayLike,
    covariates: ArrayLike | pd.DataFrame | None = None,
    *,
    binary: bool,
    offset: ArrayLike | None = None,
    kinship: Any = None,
) -> NullModel:
    """Fit a logistic or linear regression with an intercept.

    Covariates that depend linearly on others are dropped. People whom the covariates predict perfectly, such as a
    study without cases, get a weight near zero, and everyone else is fitted as if they were absent.

    Parameters
    ----------
    y : the trait; 0 or 1 if `binary`
    covariates : people x covariates, numeric and complete
    offset : a known part of the linear predictor
    kinship : people x people, dense or sparse: 0.25 for siblings and 0 for the unrelated. It adds a random effect.
    """
    unrelated = FAMILIES[family_name({"binary": binary})].fit(y, covariates, offset)
    if kinship is None or not (pairs := kinship_matrix(kinship, len(unrelated.y))).nnz:
        return unrelated
    return allow_for_relatives(unrelated, Relatives.of(pairs))
