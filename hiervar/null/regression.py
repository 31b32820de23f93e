"""The families by name, and the public way to fit a null model."""

import pandas as pd
from numpy.typing import ArrayLike

from hiervar.core.result_columns import family_name
from hiervar.null.binomial import Binomial
from hiervar.null.family import Family, NullModel
from hiervar.null.gaussian import Gaussian

FAMILIES: dict[str, Family] = {family.name: family for family in (Binomial(), Gaussian())}


def fit_null(
    y: ArrayLike, covariates: ArrayLike | pd.DataFrame | None = None, *, binary: bool, offset: ArrayLike | None = None
) -> NullModel:
    """Fit a logistic or linear regression with an intercept.

    Covariates that depend linearly on others are dropped. People whom the covariates predict perfectly, such as a
    study without cases, get a weight near zero, and everyone else is fitted as if they were absent.

    Parameters
    ----------
    y : the trait; 0 or 1 if `binary`
    covariates : people x covariates, numeric and complete
    offset : a known part of the linear predictor
    """
    return FAMILIES[family_name({"binary": binary})].fit(y, covariates, offset)
