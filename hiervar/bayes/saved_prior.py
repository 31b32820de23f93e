"""The learned prior as a JSON record, and such a record as the prior of another fit."""

from collections.abc import Callable
from dataclasses import asdict
from inspect import signature
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from hiervar.bayes.effects import Effects, Prior, Scores
from hiervar.bayes.features import Feature
from hiervar.bayes.priors import linear_normal, linear_spike_slab

FORMAT_VERSION = 1
# The laws that a record can name. Each keyword argument is a hyperparameter.
LAWS: dict[str, Callable[..., Effects]] = {"spike_slab": linear_spike_slab, "normal": linear_normal}
PER_FEATURE = ("omega", "gamma")


def _hyperparameters(law: str) -> list[str]:
    return list(signature(LAWS[law]).parameters)[1:]


def prior_record(
    name: str, law: str | None, features: list[Feature], posterior: xr.Dataset, *, binary: bool
) -> dict[str, Any]:
    """Summarise the posterior. For a built-in law, that includes a normal fit to all its hyperparameters."""
    draws = {
        key: array.to_numpy().reshape(array.shape[0] * array.shape[1], -1)
        for key, array in posterior.items()
        if array.size
    }
    # The weights are those of the first variable with one value per score; for spike_slab, on the odds of being causal.
    by_score = [key for key in (*PER_FEATURE, *draws) if key in draws and posterior[key].dims[2:] == ("score",)]
    weights = []
    for feature, values in zip(features, draws[by_score[0]].T if by_score else (), strict=False):
        lower, upper = np.quantile(values, [0.025, 0.975]).tolist()
        weights.append({"score": feature.name, "mean": float(values.mean()), "lower": lower, "upper": upper})
    record = {"format_version": FORMAT_VERSION, "prior": name, "law": law, "binary": binary, "score_weights": weights}
    record["features"] = [asdict(feature) for feature in features]
    if law is not None:
        names = [key for key in _hyperparameters(law) if key in draws]
        values = np.hstack([draws[key] for key in names])
        record["hyperparameters"] = {
            "mean": {key: draws[key].mean(axis=0).tolist() for key in names},
            "covariance": np.cov(values.T).tolist(),
        }
    return record


def saved_features(record: dict[str, Any]) -> list[Feature]:
    """Return the record's features, with the centres and scales of the cohort that it was learned on."""
    features = [Feature(**feature) for feature in record["features"]]
    for f in features:
        numbers = np.array([f.centre, f.scale, f.expected, f.trusted, f.spread])
        named = (
            isinstance(f.name, str) and isinstance(f.score, str) and f.kind in ("value", "log_odds", "missing", "level")
        )
        if not (named and np.isfinite(numbers).all() and f.scale):
            raise ValueError(f"the feature {f.name!r} has an impossible field")
    return features


def saved_prior(record: dict[str, Any]) -> Prior:
    """Return a prior that starts from what the record learned, and goes on learning from new data."""
    law, means = record["law"], record["hyperparameters"]["mean"]
    names = _hyperparameters(law)
    parts = [np.array(means[key] if key not in PER_FEATURE or record["features"] else [], float) for key in names]
    mean, edges = np.concatenate(parts), np.cumsum([0, *map(len, parts)]).tolist()
    root = np.linalg.cholesky(np.reshape(record["hyperparameters"]["covariance"], (len(mean), len(mean))))
    sizes = [len(record["features"]) if key in PER_FEATURE else 1 for key in names]
    if np.diff(edges).tolist() != sizes or not np.isfinite(mean + root).all():
        raise ValueError("the hyperparameters are not finite, or do not match the features")

    def prior(scores: Scores) -> Effects:
        flat = pm.Data("learned_mean", mean) + pm.Data("learned_root", root) @ pm.Normal("departure", shape=len(mean))
        named = {}
        for key, start, stop in zip(names, edges, edges[1:], strict=False):
            value, dims = (flat[start:stop], "score") if key in PER_FEATURE else (flat[start], None)
            named[key] = pm.Deterministic(key, value, dims=dims)
        return LAWS[law](scores, **named)

    return prior
