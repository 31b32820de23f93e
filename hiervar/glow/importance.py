"""The importance PI of a variant: how much its annotations look like those of known associations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from hiervar.base.arrays import Floats
from hiervar.base.checks import COUNT, FRACTION, POSITIVE, SIZE, Range, one_of
from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import plain_name
from hiervar.core.known_scores import KNOWN_SCORES, canonical_name
from hiervar.glow.importance_training import FEWEST_ROWS, Trainer, ensemble_mean, performance
from hiervar.glow.saved import SavedModel
from hiervar.io.table.cells import Table
from hiervar.io.table.read import TableSource, read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("glm", "lasso")
MOST_CONTROLS = 50_000
_NOT_ANNOTATIONS = {"chr", "chrom", "chromosome", "pos", "position", "bp", "start", "end", "id", "n", "p", "beta", "se"}
_HELD_OUT = Range("a share from 0 to 0.5", lambda x: (x >= 0) & (x <= 0.5))


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceModel(SavedModel):
    """An ensemble of logistic regressions on annotations. Make one with `fit` or `load`.

    Attributes
    ----------
    features : the column names, with known scores under their canonical names
    medians : the background's median of each, which stands in for a missing value
    coefficients : a row for each model, intercept first
    method : "glm" or "lasso"
    training_share : the share of known associations in each model's sample
    causal_share : the prior share of causal variants to which PI is shifted, if any
    selected : for each feature, the share of models that keep it (lasso) or give it a Wald p below 0.05 (glm)
    performance : `training` and `held_out`, each with the ensemble's `auc` and `roc` and those of its models
    notes : what the user should know about the fit
    """

    KIND = "importance"

    features: list[str]
    medians: Floats
    coefficients: Floats
    method: str
    training_share: float
    causal_share: float | None
    selected: Floats
    performance: dict[str, Any]
    notes: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        cases: TableSource,
        controls: TableSource | Sequence[TableSource],
        *,
        features: Sequence[str] | None = None,
        method: str = "glm",
        models: int = 100,
        control_ratio: float = 1.0,
        causal_share: float | None = None,
        held_out: float = 0.2,
        seed: int = 1,
        control_rows: Sequence[Sequence[int]] | None = None,
        penalties: Sequence[float] | None = None,
    ) -> Self:
        """Learn PI from variants that were not found in the sample to be tested.

        At most 50,000 background variants are used. Known scores match under any of their names. A missing value takes
        the background's median, here and in `predict`. The trial ensemble behind `auc` has up to 10 models.

        Parameters
        ----------
        cases, controls : annotations of known associations, and of a background in one table or several
        features : the columns to use; by default all the numeric annotations that the tables share
        method : "glm", or "lasso" with its penalty chosen by 10-fold cross-validation
        models, control_ratio : each model takes all cases and a fresh draw of this many controls a case
        causal_share : the share of variants thought causal. Without it PI centres on the training share.
        held_out : the share of variants on which a trial ensemble's AUC is measured. The final one uses all.
        seed : the same seed gives the same model
        control_rows, penalties : each model's controls and lasso penalty, to repeat a fit made elsewhere
        """
        method = one_of(method, METHODS, "method")
        SIZE.check_one("models", models)
        POSITIVE.check_one("control_ratio", control_ratio)
        _HELD_OUT.check_one("held_out", held_out)
        COUNT.check_one("seed", seed)
        if causal_share is not None:
            FRACTION.check_one("causal_share", causal_share)
        rng = np.random.default_rng(seed)
        notes: list[str] = []
        names, medians, known, background = _training_values(cases, controls, features, rng, notes)
        trainer = Trainer(method, control_ratio, rng)
        draws = trainer.draws(len(known), len(background), models) if control_rows is None else control_rows
        coefficients, selected = trainer.ensemble(known, background, draws, penalties, notes)
        measured: dict[str, Any] = {"training": performance(coefficients, known, background)}
        measured["held_out"] = trainer.held_out(known, background, held_out, len(draws), notes)
        share = len(known) / (len(known) + len(draws[0]))
        if causal_share is None:
            notes.append(f"No causal share was given, so PI centres on {share:.2g} and is only a ranking.")
        return cls(names, medians, coefficients, method, share, causal_share, selected, measured, tuple(notes))

    def __repr__(self) -> str:
        return f"<ImportanceModel of {len(self.coefficients)} {self.method} fits on {', '.join(self.features)}>"

    def predict(self, table: pd.DataFrame | Table) -> Floats:
        """Return PI for each row of a table that has the model's `features`."""
        if isinstance(table, pd.DataFrame):
            table = Table.from_frame(table, "The table of annotations")
        elif not isinstance(table, Table):
            raise InputError(f"Give a DataFrame with the columns {', '.join(self.features)}.")
        values = _feature_values(table, self.features)
        shift = 0.0 if self.causal_share is None else logit(self.causal_share) - logit(self.training_share)
        return ensemble_mean(self.coefficients, np.where(np.isnan(values), self.medians, values), shift)

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve on held-out variants, if any were held out."""
        return self.performance["held_out"]["auc"] if self.performance["held_out"] else None

    def summary(self) -> pd.DataFrame:
        """Return each feature's `mean`, `sd` and `median` coefficient, and the share of models that `selected` it."""
        slopes = pd.DataFrame(self.coefficients[:, 1:], columns=self.features)
        return slopes.agg(["mean", "std", "median"]).T.rename(columns={"std": "sd"}).assign(selected=self.selected)

    def report(self) -> str:
        """Return the summary and the areas under the ROC curves as text."""
        lines = [self.summary().to_string(float_format="{:.3g}".format)]
        for name, measured in self.performance.items():
            if measured:
                spread = f"{min(measured['model_aucs']):.3f} to {max(measured['model_aucs']):.3f}"
                lines.append(f"AUC, {name.replace('_', ' ')}: {measured['auc']:.3f} (single models: {spread})")
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Draw the coefficients, how often each feature is selected, and the ROC curves."""
        from hiervar.glow.figures import importance_figure

        return importance_figure(self.summary(), self.method, self.performance)

    def to_dict(self) -> dict[str, Any]:
        """Return the model as plain values."""
        plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in vars(self).items()}
        return self._header() | plain | {"notes": list(self.notes)}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        """Rebuild a model from `to_dict`, and try a prediction."""
        arrays: dict[str, Any] = {key: np.array(record[key], float) for key in ("medians", "coefficients", "selected")}
        model = cls(
            features=[str(name) for name in record["features"]],
            method=one_of(record["method"], METHODS, "method"),
            training_share=float(record["training_share"]),
            causal_share=record["causal_share"],
            performance={name: record["performance"][name] for name in ("training", "held_out")},
            notes=tuple(record["notes"]),
            **arrays,
        )
        if not model.medians.shape == model.selected.shape == (len(model.features),) or not len(model.coefficients):
            raise ValueError("the numbers do not match the features")
        if not 0 < model.predict(pd.DataFrame([model.medians], columns=model.features))[0] < 1:
            raise ValueError("it does not predict a probability")
        return model


def _feature_values(table: Table, features: Sequence[str]) -> Floats:
    """Return these columns as numbers. A known score is found under any of its names."""
    values = []
    for feature in features:
        column = _feature_column(table, feature)
        if column is None:
            advice = suggestion(feature, table.columns)
            raise InputError(f"{table.name} has no column {feature!r}, which the importance model needs. {advice}")
        values.append(table.numbers(column))
    return np.column_stack(values)


def _feature_column(table: Table, feature: str) -> str | None:
    """Return the table's name for a feature, if it has it."""
    wanted = canonical_name(feature) or plain_name(feature)
    synonyms = (column for column in table.columns if (canonical_name(column) or plain_name(column)) == wanted)
    return table.named(feature) or next(synonyms, None)


def _training_values(
    cases: TableSource,
    controls: TableSource | Sequence[TableSource],
    features: Sequence[str] | None,
    rng: np.random.Generator,
    notes: list[str],
) -> tuple[list[str], Floats, Floats, Floats]:
    """Return the features, their medians, and the values of cases and of controls with the gaps filled."""
    features = [features] if isinstance(features, str) else features
    expect = [*(features or KNOWN_SCORES), "chrom", "pos"]
    sources: Any = controls if isinstance(controls, list | tuple) else [controls]
    tables = [read_table(cases, "cases", expect), *(read_table(source, "controls", expect) for source in sources)]
    chosen = _shared_annotations(tables) if features is None else features
    names = list(dict.fromkeys(canonical_name(name) or name for name in chosen))
    if not names or len(tables) < 2:
        raise InputError("The cases and controls share no numeric annotation. Give both the same score columns.")
    known = _feature_values(tables[0], names)
    background = np.vstack([_feature_values(table, names) for table in tables[1:]])
    if min(len(known), len(background)) < FEWEST_ROWS:
        raise InputError(f"Training needs {FEWEST_ROWS} cases and controls, not {len(known)} and {len(background)}.")
    if len(background) > MOST_CONTROLS:
        notes.append(f"{MOST_CONTROLS:,} of the {len(background):,} controls were drawn at random.")
        background = rng.choice(background, MOST_CONTROLS, replace=False)
    for name, ours, theirs in zip(names, known.T, background.T, strict=True):
        if np.isnan(ours).all() or np.isnan(theirs).all() or np.nanstd(np.r_[ours, theirs]) == 0:
            raise InputError(f"Leave out {name!r}: that feature is constant, or missing in all cases or all controls.")
    # One set of medians for both: filling each group with its own would write the label into the gaps.
    medians = np.nanmedian(background, axis=0)
    known, background = (np.where(np.isnan(values), medians, values) for values in (known, background))
    return names, medians, known, background


def _shared_annotations(tables: list[Table]) -> list[str]:
    def usable(table: Table, name: str) -> bool:
        column = _feature_column(table, name)
        return column is not None and table.is_numeric(column) and bool(table.text(column).notna().any())

    names = [name for name in tables[0].columns if plain_name(name) not in _NOT_ANNOTATIONS]
    return [name for name in names if all(usable(table, name) for table in tables)]
