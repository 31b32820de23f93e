"""The families by name, and the public way to fit a null model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.errors import InputError
from hiervar.core.kinship import kinship_matrix
from hiervar.core.result_columns import family_name
from hiervar.null.binomial import Binomial
from hiervar.null.family import Family, NullModel
from hiervar.null.gaussian import Gaussian
from hiervar.null.mixed import allow_for_relatives
from hiervar.null.relatives import Relatives
from hiervar.null.risk_sets import FollowUp
from hiervar.null.survival import Cox, Poisson

FAMILIES: dict[str, Family] = {family.name: family for family in (Binomial(), Gaussian(), Poisson())}


def fit_null(
    y: ArrayLike,
    covariates: ArrayLike | pd.DataFrame | None = None,
    *,
    binary: bool | None = None,
    time: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    kinship: Any = None,
) -> NullModel:
    """Fit a logistic or linear regression with an intercept, or with `time` Cox's regression.

    Covariates that depend linearly on others are dropped. People whom the covariates predict perfectly, such as a
    study without cases, get a weight near zero, and everyone else is fitted as if they were absent.

    Parameters
    ----------
    y : the trait; 0 or 1 if `binary`, and with `time` 1 for an event and 0 for censoring
    covariates : people x covariates, numeric and complete
    time, entry : when each person's follow-up ended, and when it began if not at the start
    offset : a known part of the linear predictor
    kinship : people x people, dense or sparse: 0.25 for siblings and 0 for the unrelated. It adds a random effect.
    """
    if (binary is None) == (time is None) or (time is None and entry is not None):
        raise InputError("Give either binary=True or binary=False, or for a survival trait time and perhaps entry.")
    family = FAMILIES[family_name({"binary": binary})] if time is None else Cox(_follow_up(time, entry, np.size(y)))
    unrelated = family.fit(y, covariates, offset)
    if kinship is None or not (pairs := kinship_matrix(kinship, len(unrelated.y))).nnz:
        return unrelated
    return allow_for_relatives(unrelated, Relatives.of(pairs))


def _follow_up(time: ArrayLike, entry: ArrayLike | None, people: int) -> FollowUp:
    follow_up = FollowUp(np.asarray(time, float), None if entry is None else np.asarray(entry, float))
    for name, values in follow_up._asdict().items():
        if values is not None and (values.shape != (people,) or not np.isfinite(values).all()):
            raise InputError(f"{name} needs a finite number for each of the {people:,} people.")
    if follow_up.entry is not None and (late := np.count_nonzero(follow_up.entry >= follow_up.time)):
        raise InputError(f"entry must be before time, and is not for {late:,} of the people. Remove them first.")
    return follow_up
