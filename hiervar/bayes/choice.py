"""Turn what the user passes as `prior` into a function."""

import json
import runpy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hiervar.bayes.effects import Prior
from hiervar.bayes.features import Feature, choose_features
from hiervar.bayes.prior_draws import blamed_on
from hiervar.bayes.priors import normal, spike_slab
from hiervar.bayes.saved_prior import FORMAT_VERSION, saved_features, saved_prior
from hiervar.errors import InputError, suggestion
from hiervar.scores import canonical_name

BUILT_IN: dict[str, Prior] = {"spike_slab": spike_slab, "normal": normal}

type PriorChoice = str | Path | Prior | dict[str, Any]


@dataclass(frozen=True)
class ChosenPrior:
    """A prior function. `law` names the built-in law that it follows, if any. A learned prior brings its features."""

    name: str
    function: Prior
    law: str | None = None
    learned_features: list[Feature] | None = None
    binary: bool | None = None

    def scores(self, asked: Sequence[str] | None, *, binary: bool) -> Sequence[str] | None:
        """Return the scores to load, after checking that a learned prior suits the study."""
        if self.learned_features is None:
            return asked
        if self.binary != binary:
            kinds = ("binary", "quantitative") if self.binary else ("quantitative", "binary")
            raise InputError(f"{self.name} was learned on a {kinds[0]} trait, and does not fit a {kinds[1]} one.")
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


def choose_prior(prior: PriorChoice) -> ChosenPrior:
    if isinstance(prior, dict):
        return _from_record(prior, "The learned prior")
    if callable(prior):
        law = next((name for name, function in BUILT_IN.items() if function is prior), None)
        return ChosenPrior(getattr(prior, "__name__", "custom"), prior, law)
    if (name := str(prior)) in BUILT_IN:
        return ChosenPrior(name, BUILT_IN[name], name)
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
        return ChosenPrior(name, saved_prior(record), record["law"], saved_features(record), record["binary"])
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a prior that hiervar saved, or is damaged ({error!r}).") from error
