"""The full model of one gene, person by person: the reference for the fast path, and the model to extend."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.optimize import minimize
from scipy.sparse import csc_array

from hiervar.base.arrays import Floats
from hiervar.base.errors import InputError
from hiervar.core.bias import Bias
from hiervar.model.fitted import FittedModel
from hiervar.model.priors.contract import Effects, GeneCount, Scores, Tensor
from hiervar.null.family import LOGISTIC, NORMAL, POISSON, NullModel

COVARIATE_SD = 100.0  # standard errors, so flat in effect
OWN_NAMES = {
    "gene_regime",
    "gene_scale",
    "causal",
    "slab",
    "beta",
    "covariate_shift",
    "residual_sd",
    "trait",
    "artefact",
}


def full_model(fitted: FittedModel, gene: str | None = None) -> pm.Model:
    """Build the individual-level model of one gene, given that the gene matters. `Fit.full_model` describes it."""
    if fitted.read is None:
        raise InputError("The full model needs genotypes, and this fit is to counts. Its PyMC model is `fit.model`.")
    number = fitted.gene_number(gene)
    rows, prior = fitted.genes.rows(number), fitted.prior_function()
    calls = next(fitted.read(np.array([number])))
    null, dosage = calls.null, calls.null.doses(calls.dosage)
    coords = {
        "variant": fitted.variants["variant_id"].iloc[rows].tolist(),
        "person": range(len(null.y)),
        "covariate": range(null.basis.shape[1]),
    }
    with pm.Model(coords=coords) as model:
        scores = Scores(fitted.genes.design[rows], fitted.features, GeneCount(1, 1), null.family)
        effects = prior(scores)
        if taken := sorted(OWN_NAMES & set(model.named_vars)):
            raise InputError(f"The full model has a variable called {taken[0]!r}. Rename the one in the prior.")
        beta = _add_beta(effects, scores, fitted.hierarchy.states, null, dosage)
        _add_trait(null, dosage, beta + _add_bias(calls.bias, null, dosage))
    return model


def _add_beta(effects: Effects, scores: Scores, states: tuple[int, int], null: NullModel, dosage: csc_array) -> Tensor:
    chance, opposite, mean, sd, weights = effects.arrays(scores)
    # PyMC proposes categories blindly, so two short lists mix better than one list of all their pairs.
    regime = pm.Categorical("gene_regime", weights.sum(axis=1)) if states[0] > 1 else 0
    size = pm.Categorical("gene_scale", weights[regime] / weights[regime].sum()) if states[1] > 1 else 0
    scale = pt.as_tensor(effects.signed_scales)[size]
    if effects.causal is None:
        # Most variants say little, and centring those would make a funnel.
        return pm.Deterministic("beta", scale * (mean + sd * pm.Normal("slab", dims="variant")), dims="variant")

    causal = pm.Bernoulli("causal", chance[regime], dims="variant")
    # The slab of a variant that is off touches no data, so its prior is free (Carlin and Chib 1995). Left near where
    # the data would have it, it lets the indicator switch and does not pin the gene's state.
    idle_mean, idle_sd = _ridge_posterior(null, dosage, float(scores.typical_effect.get_value()))
    means = pt.stack([pt.switch(causal, sign * scale * mean, idle_mean) for sign in (1, -1)], axis=1)
    signs = pt.stack([1 - opposite[regime], opposite[regime]], axis=1)
    slab = pm.NormalMixture("slab", signs, means, pt.switch(causal, abs(scale) * sd, idle_sd)[:, None], dims="variant")
    return pm.Deterministic("beta", causal * slab, dims="variant")


def _add_bias(bias: Bias, null: NullModel, dosage: csc_array) -> Tensor:
    """Give each variant an artefact of its own, with the variance that inflates its score as the background does."""
    if (bias.inflation == 1).all():
        return bias.shift
    sd = np.sqrt((bias.inflation - 1) / (null.weights @ dosage.astype(float) ** 2))
    return bias.shift + sd * pm.Normal("artefact", dims="variant")


def _add_trait(null: NullModel, dosage: csc_array, beta: Tensor) -> None:
    shift, calls = pm.Normal("covariate_shift", 0, COVARIATE_SD, dims="covariate"), dosage.tocoo()
    baseline = null.eta + pt.dot(null.basis, shift)
    predictor = pt.inc_subtensor(baseline[calls.row], calls.data.astype(float) * beta[calls.col])
    _OBSERVED[null.family.kernel_code](null, predictor)


def _logistic(null: NullModel, predictor: Tensor) -> None:
    pm.Bernoulli("trait", logit_p=predictor, observed=null.y.astype(int), dims="person")


def _normal(null: NullModel, predictor: Tensor) -> None:
    residual_sd = pm.LogNormal("residual_sd", 0.5 * np.log(null.dispersion), 0.5)
    pm.Normal("trait", predictor, residual_sd, observed=null.y, dims="person")


def _poisson(null: NullModel, predictor: Tensor) -> None:
    pm.Poisson("trait", pt.exp(predictor), observed=null.y.astype(int), dims="person")


_OBSERVED = {LOGISTIC: _logistic, NORMAL: _normal, POISSON: _poisson}


def _ridge_posterior(null: NullModel, dosage: csc_array, prior_sd: float) -> tuple[Floats, Floats]:
    """Return the effects' joint mode under a normal prior, and their rough standard deviations."""
    dosage, family = dosage.astype(float), null.family

    def loss(beta: Floats) -> tuple[float, Floats]:
        eta = null.eta + dosage @ beta
        value = 0.5 * beta @ beta / prior_sd**2 - family.log_likelihood(null.y, eta, null.dispersion)
        return float(value), dosage.T @ (family.mean(eta) - null.y) / null.dispersion + beta / prior_sd**2

    mode = minimize(loss, np.zeros(dosage.shape[1]), jac=True, method="L-BFGS-B").x
    weights = family.weights(family.mean(null.eta + dosage @ mode), null.dispersion)
    precision = (dosage.T @ (dosage * weights[:, None])).toarray() + np.eye(len(mode)) / prior_sd**2
    return mode, np.sqrt(np.diag(np.linalg.inv(precision)))
