"""What a kind of trait knows, and the null model that it fits."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import qr
from scipy.sparse import csc_array

from hiervar.base.arrays import Bools, Floats
from hiervar.base.errors import InputError
from hiervar.null.newton import cross_products, is_well_conditioned, maximise, whitener
from hiervar.null.relatives import Relatives
from hiervar.null.risk_sets import PartialInformation
from hiervar.stats.tails import chi2_log_p

LOGISTIC, NORMAL, POISSON = 0, 1, 2  # the likelihoods that compiled code knows
DEPENDENCE_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class NullModel:
    """A trait regressed on its covariates. Arrays have one row per person.

    Attributes
    ----------
    eta, mu : the linear predictor, offset included, and the fitted mean
    weights : ``mu (1 - mu)`` for a binary trait, `mu` for a survival one, otherwise ``1 / dispersion``
    residual : ``(y - mu) / dispersion``
    dispersion : the residual variance of a quantitative trait, otherwise 1
    basis : people x k, spanning the intercept and the covariates, with ``basis.T @ diag(weights) @ basis = I``
    filter : with relatives, takes dosages to `doses`. Each person then counts as independent, given earlier relatives.
    genetic_variance : of the random effect; in a model that has a `mixed` one, as a share of the trait's or liability's
    mixed : with relatives, the mixed model of GMMAT and GENESIS, which gives the plain score test and BinomiRare
    partial : in a Cox model, what the scores' variance owes to the baseline hazard's being fitted too
    """

    family: Family
    y: Floats
    eta: Floats
    mu: Floats
    weights: Floats
    residual: Floats
    dispersion: float
    basis: Floats
    filter: csc_array | None = None
    genetic_variance: float = 0.0
    mixed: NullModel | None = None
    partial: PartialInformation | None = None

    def doses(self, dosage: csc_array) -> csc_array:
        """Return how far a unit effect of each variant moves each person's linear predictor."""
        return dosage if self.filter is None else csc_array(self.filter @ dosage)

    def with_covariates(self, doses: Floats) -> NullModel:
        """Refit with these further covariates, which have been through `doses`."""
        refit = self.family.fit(self.y, np.column_stack([self.basis, doses]), self.eta)
        return replace(refit, filter=self.filter, genetic_variance=self.genetic_variance)

    def refitted(self, eta: Floats) -> Floats:
        """Return this linear predictor once the intercept and covariates have been fitted again on top of it."""
        family, y, dispersion = self.family, self.y, self.dispersion

        def derivatives(eta: Floats) -> tuple[Floats, Floats]:
            mu = family.mean(eta)
            return (y - mu) / dispersion, cross_products(self.basis, family.weights(mu, dispersion))

        return maximise(self.basis, eta, derivatives, lambda eta: family.log_likelihood(y, eta, dispersion))

    @property
    def score_basis(self) -> Floats:
        """What a score is adjusted for, people x k."""
        return self.basis if self.partial is None else self.partial.basis

    @property
    def unit(self) -> float:
        """What a bias is measured in: the residual SD of a quantitative trait, and otherwise 1."""
        return float(np.sqrt(self.dispersion))

    @cached_property
    def groups(self) -> dict[str, Bools]:
        return self.family.groups(self.y)

    @cached_property
    def cases(self) -> int:
        return int(np.count_nonzero(self.y))

    @cached_property
    def mean_weight(self) -> float:
        return float(self.weights.mean())


class PerfectFitError(Exception):
    """The covariates leave nothing of the trait to explain. The message says what they do, after their names."""


class Family(ABC):
    """A kind of trait.

    Attributes
    ----------
    name : what users call it, and its key in the registries of tests and in `result_columns.DISPLAYS`
    kernel_code : its likelihood, for compiled code
    typical_effect : of a causal variant
    bayes_factor_sd : of the normal prior behind a variant's own Bayes factor
    plain_test, carrier_statistic : the names of what `log_p` and `among_carriers` give
    """

    name: ClassVar[str]
    kernel_code: ClassVar[int]
    typical_effect: ClassVar[float]
    bayes_factor_sd: ClassVar[float]
    plain_test: ClassVar[str] = "score"
    carrier_statistic: ClassVar[str] = "mean_residual"

    def fit(
        self, y: ArrayLike, covariates: ArrayLike | pd.DataFrame | None = None, offset: ArrayLike | None = None
    ) -> NullModel:
        """Regress the trait on an intercept and the covariates."""
        trait = np.array(y, dtype=float)
        known = np.zeros(len(trait)) if offset is None else np.asarray(offset, dtype=float)
        columns = np.empty((len(trait), 0)) if covariates is None else np.asarray(covariates, dtype=float)
        _check(trait, columns, known)
        self.check_varies(trait)
        design = _orthonormal_design(columns.reshape(len(trait), -1))
        if design.shape[1] + 2 > len(trait):
            raise InputError(
                f"A test needs two more people than covariates and intercept ({design.shape[1]}), "
                f"but there are {len(trait)}. Use fewer covariates."
            )
        try:
            return self.regress(trait, design, known)
        except PerfectFitError as error:
            if not (found := self._predicting(trait, columns.reshape(len(trait), -1), known)):
                raise InputError(f"The offset {error}. Leave it out.") from error
            names = covariates.columns if isinstance(covariates, pd.DataFrame) else range(1, max(found) + 2)
            shown = ", ".join(repr(names[k]) for k in found)
            if len(found) == 1:
                raise InputError(f"Covariate {shown} {error}. Remove it, since it repeats the trait.") from error
            raise InputError(f"A combination of the covariates {shown} {error}. Remove one of them.") from error

    def check_varies(self, y: Floats) -> None:
        if len(y) == 0 or y.min() == y.max():
            raise InputError("The trait is the same for everyone, so nothing can be associated with it.")

    def _predicting(self, y: Floats, covariates: Floats, offset: Floats) -> list[int]:
        """Return columns that predict the trait perfectly, and of which none can be spared."""

        def perfect(columns: list[int]) -> bool:
            try:
                self.regress(y, _orthonormal_design(covariates[:, columns]), offset)
            except PerfectFitError:
                return True
            return False

        everything = list(range(covariates.shape[1]))
        needed = next(([k] for k in everything if perfect([k])), everything)
        for column in reversed(needed):
            if perfect(others := [k for k in needed if k != column]):
                needed = others
        return needed

    @abstractmethod
    def regress(self, y: Floats, design: Floats, offset: Floats) -> NullModel:
        """Fit the trait to a design with orthonormal columns, or raise `PerfectFitError`."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Return the trait's mean at this linear predictor, as a new array."""

    @abstractmethod
    def weights(self, mu: Floats, dispersion: float) -> Floats:
        """Return each person's information about their linear predictor."""

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, dispersion: float) -> float:
        """Return the log likelihood, up to a constant."""

    @abstractmethod
    def draw(self, eta: Floats, dispersion: float, rng: np.random.Generator) -> Floats:
        """Simulate the trait."""

    @abstractmethod
    def scale(self, null: NullModel) -> dict[str, float]:
        """Return what turns a standardised effect into one on this trait, as arguments for GLOW's effect sizes."""

    @abstractmethod
    def given_relatives(self, unrelated: NullModel, relatives: Relatives) -> NullModel:
        """Return the model of each person given the relatives before them, in which people are independent."""

    def dispersion(self, residual: Floats, degrees: int) -> float:
        """Estimate the dispersion from residuals that are standardised but for it."""
        return 1.0

    def groups(self, y: Floats) -> dict[str, Bools]:
        """Mark the people of each group, such as "case", in which carriers are counted."""
        return {}

    def fit_with_prediction(
        self, y: Floats, covariates: pd.DataFrame, offset: Floats | None, score: Floats
    ) -> NullModel:
        """Fit the trait, given REGENIE's step 1 prediction of its linear predictor."""
        return self.fit(y, covariates, score if offset is None else score + offset)

    def for_model(self, null: NullModel) -> NullModel:
        """Return the null of the hierarchical model, given that of the tests."""
        return null

    def standard_error(self, score: Floats, variance: Floats, degrees: int) -> Floats:
        """Return the standard error of U / V. `degrees` is the number of people less that of the coefficients."""
        return np.sqrt(1 / variance)

    def log_p(self, score: Floats, variance: Floats, degrees: int) -> Floats:
        """Return the log p-values of the best test that needs only U and V."""
        return chi2_log_p(score**2 / variance)

    def among_carriers(self, y: Floats, mu: Floats, carriers: Floats) -> Floats:
        """Summarise rows of traits among the people marked in each column of `carriers`, for predictive checks."""
        return (y - mu) @ carriers / carriers.sum(axis=0)


def _check(y: Floats, covariates: Floats, offset: Floats) -> None:
    for name, values in {"trait": y, "covariates": covariates, "offset": offset}.items():
        if len(values) != len(y):
            raise InputError(f"The trait has {len(y)} rows, but the {name} {len(values)}. Give one row per person.")
        if not np.isfinite(values).all():
            raise InputError(f"There are missing or infinite values in the {name}. Remove those people first.")


def _orthonormal_design(covariates: Floats) -> Floats:
    """Return orthonormal columns that span the intercept and the covariates."""
    design = np.empty((len(covariates), covariates.shape[1] + 1), order="F")
    design[:, 0], design[:, 1:] = len(covariates) ** -0.5, covariates
    for column in design.T[1:]:  # one at a time, which stays in the processor's cache
        lowest, highest = column.min(), column.max()
        column -= column.mean()
        # A column that is constant but for rounding would be scaled up into an indicator of a few people.
        column *= 1 / np.linalg.norm(column) if highest - lowest > 1e-10 * max(highest, -lowest) else 0
    if is_well_conditioned(products := design.T @ design):  # as most are, and QR takes several times as long
        return (whitener(products).T @ design.T).T
    q, r, _ = qr(design, mode="economic", pivoting=True, overwrite_a=True, check_finite=False)
    return q[:, : np.count_nonzero(np.abs(np.diag(r)) > DEPENDENCE_TOLERANCE)]
