"""A quantitative trait, by least squares."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, diags_array
from scipy.special import ndtri

from hiervar.base.arrays import Floats
from hiervar.core.result_columns import QUANTITATIVE
from hiervar.null.family import NORMAL, Family, NullModel, PerfectFitError
from hiervar.null.mixed import fit_mixed
from hiervar.null.relatives import Relatives
from hiervar.stats.tails import t_log_p

LARGEST_TIE = 0.05  # the share of people with one value, beyond which the trait is ranked and not its residuals


class Gaussian(Family):
    name, kernel_code, plain_test = QUANTITATIVE, NORMAL, "t-test"
    typical_effect, bayes_factor_sd = 0.6, 0.5

    def regress(self, y: Floats, design: Floats, offset: Floats) -> NullModel:
        mu = offset + design @ (design.T @ (y - offset))
        dispersion = self.dispersion(y - mu, len(y) - design.shape[1])
        if dispersion <= 1e-20 * y.var():
            raise PerfectFitError("predicts the trait exactly")
        basis = np.ascontiguousarray(design * np.sqrt(dispersion))
        return NullModel(self, y, mu, mu, self.weights(mu, dispersion), (y - mu) / dispersion, dispersion, basis)

    def mean(self, eta: Floats) -> Floats:
        return eta.copy()

    def weights(self, mu: Floats, dispersion: float) -> Floats:
        return np.full(len(mu), 1 / dispersion)

    def log_likelihood(self, y: Floats, eta: Floats, dispersion: float) -> float:
        return -0.5 * float(((y - eta) ** 2).sum()) / dispersion

    def draw(self, eta: Floats, dispersion: float, rng: np.random.Generator) -> Floats:
        return rng.normal(eta, np.sqrt(dispersion))

    def scale(self, null: NullModel) -> dict[str, float]:
        return {"sd": np.sqrt(null.dispersion)}

    def given_relatives(self, unrelated: NullModel, relatives: Relatives) -> NullModel:
        mixed = fit_mixed(unrelated, relatives)
        # Rescaling the trait and the doses gives everyone one variance, and leaves the likelihood as it is.
        total, mu = mixed.dispersion + mixed.genetic_variance, unrelated.mu
        scale = np.sqrt(total * mixed.weights)
        residual = mixed.residual / scale
        fitted = mu + total * residual, mu, mu, self.weights(mu, total), residual, total, mixed.basis * scale[:, None]
        doses = csc_array(diags_array(scale) @ mixed.filter)
        return NullModel(self, *fitted, doses, mixed.genetic_variance / total, mixed)

    def dispersion(self, residual: Floats, degrees: int) -> float:
        return float(residual @ residual) / degrees

    def fit_with_prediction(
        self, y: Floats, covariates: pd.DataFrame, offset: Floats | None, score: Floats
    ) -> NullModel:
        # REGENIE predicts a rescaled trait, so the coefficient must be fitted.
        return self.fit(y, covariates.assign(**{"the step 1 prediction": score}), offset)

    def for_model(self, null: NullModel) -> NullModel:
        """Replace the trait by the normal scores of its residuals, so that no outlier decides."""
        # Residuals would order people with one value by their covariates, and ranks would blow that up into a signal.
        tied = np.unique(null.y, return_counts=True)[1].max() > LARGEST_TIE * len(null.y)
        # Rounding keeps equal values tied whatever the order of the sums that gave them.
        values = pd.Series(null.y if tied else np.round((null.y - null.mu) / np.sqrt(null.dispersion), 10))
        scores = ndtri((values.rank().to_numpy() - 0.5) / len(values))
        # The fitted mean carries any offset, which the trait's own ranks still hold.
        return self.fit(scores, np.column_stack([null.basis, null.mu]) if tied else null.basis)

    def standard_error(self, score: Floats, variance: Floats, degrees: int) -> Floats:
        # With the variant in the model, less of the trait's variance is left.
        left = np.maximum(degrees + 1 - (score / np.sqrt(variance)) ** 2, 1e-12) / degrees
        return np.sqrt(left / variance)

    def log_p(self, score: Floats, variance: Floats, degrees: int) -> Floats:
        return t_log_p(score / variance / self.standard_error(score, variance, degrees), degrees)
