"""Turn what the user passes as `prior` into a function: a name, a script, or the record of a learned prior."""

import json
import runpy
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from hiervar.base.errors import InputError, suggestion
from hiervar.core.known_scores import canonical_name
from hiervar.core.result_columns import BINARY, family_name
from hiervar.model.priors import format_1
from hiervar.model.priors.built_in import HYPERPARAMETERS, REGIMES, linear_normal, normal, spike_slab
from hiervar.model.priors.check import blamed_on
from hiervar.model.priors.contract import Effects, Prior, Scores, Tensor
from hiervar.model.priors.features import Feature, choose_features

BUILT_IN: dict[str, Prior] = {"spike_slab": spike_slab, "normal": normal}

FORMAT_VERSION = 2
PER_FEATURE = ("omega", "gamma", "departure")


class Form(NamedTuple):
    """A built-in prior at given hyperparameters, as a record names it: by `law` and by the format that brought it."""

    law: str
    version: int
    function: Callable[..., Effects]
    hyperparameters: Sequence[str]


def _spike_slab_at(scores: Scores, **values: Tensor) -> Effects:
    return spike_slab(scores, lambda name, *arguments, **keywords: values[name])


def _by_keywords(law: str, function: Callable[..., Effects]) -> Form:
    return Form(law, 1, function, list(signature(function).parameters)[1:])


_FIRST_FORMS = _by_keywords("spike_slab", format_1.spike_slab), _by_keywords("normal", linear_normal)
FORMS = (*_FIRST_FORMS, Form("spike_slab", 2, _spike_slab_at, HYPERPARAMETERS))


def form_of(law: str, version: int = FORMAT_VERSION) -> Form:
    return [form for form in FORMS if form.law == law and form.version <= version][-1]


@dataclass(frozen=True)
class ChosenPrior:
    """A prior function. `form` is the built-in form that it follows, if any. A learned prior brings its features."""

    name: str
    function: Prior
    form: Form | None = None
    learned_features: list[Feature] | None = None
    family: str | None = None

    def scores(self, asked: Sequence[str] | None, family: str) -> Sequence[str] | None:
        """Return the scores to load, after checking that a learned prior suits the study."""
        if self.learned_features is None:
            return asked
        if self.family != family:
            raise InputError(f"{self.name} was learned on a {self.family} trait, and does not fit a {family} one.")
        needed = list(dict.fromkeys(feature.score for feature in self.learned_features))
        if asked is not None and {(canonical_name(s) or s).casefold() for s in asked} != {s.casefold() for s in needed}:
            raise InputError(f"{self.name} has its own scores ({', '.join(needed) or 'none'}). Leave the scores out.")
        return needed

    def features(self, variants: pd.DataFrame, scores: Sequence[str]) -> list[Feature]:
        if self.learned_features is None:
            return choose_features(variants, scores)
        # A column of the user's own may be spelt in another case here than where the prior was learned.
        columns = {score.casefold(): score for score in scores}
        features = [replace(f, score=columns[f.score.casefold()]) for f in self.learned_features]
        for feature in features:
            column, text = variants[feature.score], feature.kind == "level"
            if feature.kind != "missing" and column.notna().any() and pd.api.types.is_numeric_dtype(column) == text:
                was, now = ("text", "numbers") if text else ("numbers", "text")
                raise InputError(f"{self.name} learned the score {feature.score!r} as {was}, but here it holds {now}.")
        return features


def choose_prior(prior: str | Path | Prior | dict[str, Any]) -> ChosenPrior:
    if isinstance(prior, dict):
        return _from_record(prior, "The learned prior")
    if callable(prior):
        form = next((form_of(name) for name, function in BUILT_IN.items() if function is prior), None)
        return ChosenPrior(getattr(prior, "__name__", "custom"), prior, form)
    if (name := str(prior)) in BUILT_IN:
        return ChosenPrior(name, BUILT_IN[name], form_of(name))
    path = Path(prior).expanduser()
    if path.suffix.lower() not in (".py", ".json"):
        raise InputError(f"The prior {name!r} is no built-in, .py file or .json file. {suggestion(name, BUILT_IN)}")
    if not path.is_file():
        raise InputError(f"The prior {name} does not exist.")
    return _from_script(path) if path.suffix.lower() == ".py" else _from_json(path)


def _from_script(path: Path) -> ChosenPrior:
    with blamed_on(path.name, str(path)):
        function = runpy.run_path(str(path)).get("prior")
    if not callable(function):
        raise InputError(f"{path} must define a function called `prior`, from Scores to Effects.")
    return ChosenPrior(path.name, function)


def _from_json(path: Path) -> ChosenPrior:
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not a prior.json: {error}") from error
    return _from_record(record, path.name)


def _from_record(record: Any, name: str) -> ChosenPrior:
    try:
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{name} has format {record['format_version']}, which needs a newer hiervar.")
        if record["law"] is None:
            raise InputError(f"{name} summarises a custom prior, {record['prior']}. Pass that function or file itself.")
        form = form_of(record["law"], record["format_version"])
        return ChosenPrior(name, saved_prior(record, form), form, saved_features(record), family_name(record))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a prior that hiervar saved, or is damaged ({error!r}).") from error


def prior_record(
    name: str, form: Form | None, features: list[Feature], posterior: xr.Dataset, family: str
) -> dict[str, Any]:
    """Summarise the posterior. For a built-in form, that includes a normal fit to all its hyperparameters."""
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
    record: dict[str, Any] = {"format_version": form.version if form else 1, "prior": name, "law": form and form.law}
    record |= {"binary": family == BINARY, "family": family, "score_weights": weights}
    record["features"] = [asdict(feature) for feature in features]
    if form is not None:
        names = [key for key in form.hyperparameters if key in draws]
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


def saved_prior(record: dict[str, Any], form: Form) -> Prior:
    """Return a prior that starts from what the record learned, and goes on learning from new data."""
    means, names = record["hyperparameters"]["mean"], form.hyperparameters
    parts = [np.array(means[key] if key not in PER_FEATURE or record["features"] else [], float) for key in names]
    mean, edges = np.concatenate(parts), np.cumsum([0, *map(len, parts)]).tolist()
    root = np.linalg.cholesky(np.reshape(record["hyperparameters"]["covariance"], (len(mean), len(mean))))
    lengths = dict.fromkeys(PER_FEATURE, len(record["features"])) | {"regime_log_odds": len(REGIMES)}
    sizes = [lengths.get(key, 1) for key in names]
    if np.diff(edges).tolist() != sizes or not np.isfinite(mean + root).all():
        raise ValueError("the hyperparameters are not finite, or do not match the features")

    def prior(scores: Scores) -> Effects:
        flat = pm.Data("learned_mean", mean) + pm.Data("learned_root", root) @ pm.Normal(
            "from_learned", shape=len(mean)
        )
        named = {}
        for key, start, stop in zip(names, edges, edges[1:], strict=False):
            value = flat[start:stop] if key in lengths else flat[start]
            named[key] = pm.Deterministic(key, value, dims="score" if key in PER_FEATURE else None)
        return form.function(scores, **named)

    return prior
