"""The effect size B that a causal variant is expected to have, given its frequency."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hiervar.base.arrays import Floats
from hiervar.base.checks import FRACTION, POSITIVE, PROBABILITY, one_of
from hiervar.base.errors import InputError
from hiervar.glow.arguments import per_variant, trait_spread, trait_type
from hiervar.glow.diagnostics import Comparison, Diagnostics
from hiervar.glow.effect_lines import COOK_LIMIT, CRITERIA, FORMULAS, Curve, Regression, candidate_table, effects
from hiervar.glow.saved import SavedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HIT_COLUMNS = ("maf", "beta", "se", "z", "n")
_COMPARED_FREQUENCIES = 50
_SPREAD = {"binary": "case_share", "continuous": "sd"}


@dataclass(frozen=True, eq=False, repr=False)
class EffectSizeModel(SavedModel):
    """B as a function of minor allele frequency. Make one with `fit` or `load`.

    Attributes
    ----------
    curves : the curve of each method fitted: "beta" in the trait's units, "pvalue" in standard deviations
    method : the primary one
    trait, spread : the training trait's type, and its units per standard deviation if they were given
    criterion, formulas : how the candidates were compared, and what they were
    maf_range : the training frequencies, outside which B is held constant unless `extrapolate` is set
    hits : the rows that were fitted, indexed by their position in the input
    outliers : `row`, `reason` and `removed` for each finding
    notes : what the user should know about the fit
    """

    KIND = "effect-sizes"

    curves: dict[str, Curve]
    method: str
    trait: str | None
    spread: float | None
    criterion: str
    formulas: tuple[str, ...]
    maf_range: tuple[float, float]
    extrapolate: bool
    hits: pd.DataFrame
    outliers: pd.DataFrame
    notes: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        maf: ArrayLike,
        beta: ArrayLike | None = None,
        *,
        p: ArrayLike | None = None,
        neg_log10_p: ArrayLike | None = None,
        se: ArrayLike | None = None,
        n: ArrayLike | None = None,
        trait: str | None = None,
        case_share: float | None = None,
        sd: float | None = None,
        method: str = "auto",
        criterion: str = "likelihood",
        threshold: float | str | None = "auto",
        retransform: bool = True,
        extrapolate: bool = False,
        formulas: Sequence[str] = (),
        outliers: str = "both",
        remove_outliers: bool = False,
        cook_formula: str | None = None,
        cook_limit: float = COOK_LIMIT,
        implausible: Sequence[tuple[float, float]] = ((0.05, 10.0),),
    ) -> Self:
        """Learn B from published associations, which must not come from the sample to be tested.

        Lines 1 to 4 fit Y, and lines 5 to 8 log Y, against q, f, log q and log f. The likelihood of Y picks one,
        because R^2 on Y and on log Y are not comparable; any other criterion also picks the primary method. A line
        in log Y is scaled by Duan's smearing factor. A line in Y can go negative, so B is floored at a tenth of the
        smallest training effect, where GLOWr reflects it. Outliers are sought in the chosen line, because a line in q
        flags the rare variants; they have a Cook's distance above 4 / n, or Y above 10 at a frequency above 0.05.

        With a threshold, the curve is that of `winners_curse`, and rows that miss it are left out. The candidates,
        residuals and flags still describe the least-squares lines. "auto" takes the strictest usual threshold, from
        1e-12 to 1e-4, that 98% of at least 10 rows pass.

        Parameters
        ----------
        maf, beta, p, neg_log10_p, se, n : one value a variant; beta is a log odds ratio for a binary trait
        trait : "binary", "quantitative" (or "continuous") or "mixed"
        case_share, sd : those of the training study, which let betas carry over to another type of trait
        method : "beta", "pvalue", "both", or "auto" for all that the data allow
        criterion : "likelihood", "r2", "adj_r2" or "cv_r2"
        threshold : the p-value at which hits were selected, or None. "auto" looks for one under the default criterion.
        retransform : predict the mean of Y from a line in log Y, and not its geometric mean
        extrapolate : follow the curve beyond the training frequencies
        formulas : more candidates, such as "log(Y) ~ f^-0.5", with ids from 9
        outliers, remove_outliers : look for "statistical", "biological", "both" or "none", and whether to drop them
        cook_formula, cook_limit : flag a Cook's distance above cook_limit / n in this line, by default the chosen one
        implausible : pairs of a frequency and a squared effect that no variant should both exceed
        """
        from hiervar.glow import effect_training as training

        method = one_of(method, ("auto", "beta", "pvalue", "both"), "method")
        criterion = one_of(criterion, CRITERIA, "criterion")
        outliers = one_of(outliers, ("none", "statistical", "biological", "both"), "outliers")
        trait = trait_type(trait)
        spread = trait_spread(trait, case_share, sd, 1)
        if spread is None and (case_share is not None or sd is not None):
            raise InputError("case_share goes with a binary trait, and sd with a quantitative one. Check the trait.")
        formulas = (*FORMULAS, *([formulas] if isinstance(formulas, str) else formulas))
        notes: list[str] = []
        hits = training.checked_hits(maf, beta, se, p, neg_log10_p, n, notes)
        found = []
        for name in training.methods_to_fit(hits, method, trait):
            best, _ = training.best_candidate(effects(hits, name), formulas, criterion)
            screened = cook_formula or formulas[best - 1]
            found += training.find_outliers(hits, name, screened, outliers, cook_limit, implausible)
        flagged = pd.DataFrame(sorted(found), columns=["row", "reason"]).assign(removed=remove_outliers)
        if remove_outliers:
            hits = hits.drop(index=flagged["row"])

        methods = training.methods_to_fit(hits, method, trait)
        level = training.threshold_to_use(hits, threshold, criterion, notes)
        curves, used, merit = {}, {}, {}
        for name in methods:
            rows = effects(hits, name)
            best, merit[name] = training.best_candidate(rows, formulas, criterion)
            curves[name], used[name] = training.fit_curve(rows, formulas[best - 1], best, level, retransform)
        # Likelihoods of different responses cannot be compared, and betas need the fewer assumptions.
        primary = methods[0] if criterion == "likelihood" else max(reversed(methods), key=merit.__getitem__)
        q = used[primary]["maf"]
        return cls(
            curves=curves,
            method=primary,
            trait=trait,
            spread=None if spread is None else float(spread[0]),
            criterion=criterion,
            formulas=formulas,
            maf_range=(float(q.min()), float(q.max())),
            extrapolate=extrapolate,
            hits=hits,
            outliers=flagged,
            notes=(*notes, *training.advice(hits, len(q))),
        )

    def __repr__(self) -> str:
        return f"<EffectSizeModel by {self.method} from {len(self.hits):,} variants: {self.curves[self.method]}>"

    @property
    def candidates(self) -> pd.DataFrame:
        """The primary method's least-squares lines, in model order."""
        return self.candidates_of(self.method)

    def candidates_of(self, method: str) -> pd.DataFrame:
        """Return one method's least-squares lines, with `intercept`, `slope` and every criterion."""
        return candidate_table(effects(self.hits, one_of(method, self.curves, "method")), self.formulas)

    def predict(
        self,
        maf: ArrayLike,
        *,
        trait: str | None = None,
        case_share: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        method: str | None = None,
        extrapolate: bool | None = None,
        warn: bool = True,
    ) -> Floats:
        """Return B for each variant: a log odds ratio, or an effect in the trait's units. It is 0 at frequency 0.

        An effect in standard deviations is multiplied by `sd`, or divided by sqrt(case_share (1 - case_share)). Betas
        serve their own type of trait as they are, and other types or units if `fit` had the training study's
        `case_share` or `sd`. Failing that, another type uses the p-value curve, and without one it is an error.

        Parameters
        ----------
        maf : allele frequencies
        trait : the target, "binary" or "quantitative"; by default whichever `case_share` or `sd` implies
        case_share, sd : the target sample's share of cases, or its trait's residual standard deviation
        method : the curve to use; by default the primary one, or the p-values' if betas cannot be carried over
        extrapolate : overrides the choice made in `fit`
        warn : say how many variants were folded, floored or outside the training range
        """
        q = per_variant("maf", maf, PROBABILITY)
        if trait is None and (case_share is None) != (sd is None):
            trait = "binary" if sd is None else "continuous"
        trait = trait_type(trait)
        if trait == "mixed" or (trait is None and sd is not None):
            raise InputError("Say whether the target trait is binary or quantitative.")
        method, factor = self._conversion(method, trait, trait_spread(trait, case_share, sd, len(q)))
        free = self.extrapolate if extrapolate is None else extrapolate
        minor = np.minimum(q, 1 - q)
        curve, seen = self.curves[method], minor > 0
        held = np.clip(minor, *self.maf_range)
        at = np.where(seen & free, minor, held)
        span = f"outside the training range, {self.maf_range[0]:.3g} to {self.maf_range[1]:.3g}"
        cautions = {
            "Frequencies above 0.5 were folded to 1 - q": q > 0.5,
            f"B is {'extrapolated' if free else 'held constant'} {span}": seen & (held != minor),
            "The fitted line is near or below zero, so B was floored": seen & (curve.squared(at) < curve.floor),
            "No target trait was given, so B is in standard deviations": seen & (method == "pvalue" and not trait),
        }
        for caution, affected in cautions.items():
            if warn and affected.any():
                warnings.warn(f"{caution}: {affected.sum():,} of {len(q):,} variants.", stacklevel=2)
        return np.where(seen, curve(at) * factor, 0.0)

    def _conversion(self, method: str | None, trait: str | None, spread: Floats | None) -> tuple[str, Floats | float]:
        """Return the curve that serves this target, and the factor that puts it in the target's units."""
        chosen = one_of(method or self.method, self.curves, "method")
        if trait is None:
            return chosen, 1.0
        if chosen == "beta" and trait == self.trait:
            # A log odds ratio does not depend on the share of cases, but a beta does on the trait's units.
            return chosen, spread / self.spread if trait == "continuous" and spread is not None and self.spread else 1.0
        if chosen == "beta" and self.spread is None:
            if method is not None or "pvalue" not in self.curves:
                raise InputError(
                    f"These effect sizes are betas for a trait of {self.trait or 'undeclared'} type, and cannot be "
                    f"carried over to a {trait} one. Train again with p-values and sample sizes, or with the "
                    f"training study's {_SPREAD.get(self.trait or '', 'trait type')}."
                )
            chosen = "pvalue"
        if spread is None:
            raise InputError(f"Give the target's {_SPREAD[trait]}, to put these effect sizes on its scale.")
        return chosen, spread / self.spread if chosen == "beta" and self.spread else spread

    def diagnostics(self, maf: ArrayLike | None = None, *, method: str | None = None, **target: Any) -> Diagnostics:
        """Return the fit, residuals and flags of `method`, by default the primary one. Print it for a report.

        Two methods are compared at `maf`, by default across the training range, for a `target` as in `predict`.
        """
        method = one_of(method or self.method, self.curves, "method")
        return Diagnostics(
            method=method,
            line=Regression(self.formulas[self.curves[method].model - 1], effects(self.hits, method)),
            curves=self.curves,
            candidates={name: self.candidates_of(name) for name in self.curves},
            criterion=self.criterion,
            outliers=self.outliers,
            comparison=self._comparison(maf, target),
            description=self.describe(),
            notes=self.notes,
        )

    def _comparison(self, maf: ArrayLike | None, target: dict[str, Any]) -> Comparison | None:
        if len(self.curves) < 2:
            return None
        q = np.geomspace(*self.maf_range, _COMPARED_FREQUENCIES) if maf is None else per_variant("maf", maf, FRACTION)
        if target.get("case_share") is not None or target.get("sd") is not None:
            return Comparison(q, *(self.predict(q, method=name, warn=False, **target) for name in ("beta", "pvalue")))
        if self.spread is None:
            return None
        beta, standardised = (self.predict(q, method=name, warn=False) for name in ("beta", "pvalue"))
        return Comparison(q, beta, standardised * self.spread)

    def describe(self) -> str:
        """Return a line of text for each curve, and one for the training frequencies."""
        lines = []
        for method, curve in self.curves.items():
            role = "Primary" if method == self.method else "Check"
            origin = f"model {curve.model}" if curve.threshold is None else f"corrected for p < {curve.threshold:g}"
            numbers = f"intercept {curve.intercept:.3g}, slope {curve.slope:.3g}, smearing {curve.smearing:.3g}"
            lines.append(f"{role} ({method}, {origin}): {curve.formula}; {numbers}")
        return "\n".join([*lines, "Training frequencies: {:.3g} to {:.3g}".format(*self.maf_range)])

    def plot(self, kind: str = "all", maf: ArrayLike | None = None, **options: Any) -> "Figure":
        """Draw "fit", "residuals", "comparison", "models" or "all". The other arguments are those of `diagnostics`."""
        from hiervar.glow.figures import effect_size_figure

        return effect_size_figure(self.diagnostics(maf, **options), kind)

    def to_dict(self) -> dict[str, Any]:
        """Return the model and its training data as plain values."""
        hits = self.hits.reset_index(names="row")
        r2 = float(self.candidates.loc[self.curves[self.method].model, "r2"])
        return self._header() | {
            "n": len(hits),
            "r2": r2 if np.isfinite(r2) else None,
            **{name: getattr(self, name) for name in ("method", "trait", "spread", "criterion", "extrapolate")},
            **{name: list(getattr(self, name)) for name in ("maf_range", "formulas", "notes")},
            "curves": {name: asdict(curve) for name, curve in self.curves.items()},
            "outliers": self.outliers.to_dict("list"),
            "hits": hits.dropna(axis=1, how="all").astype(object).where(hits.notna(), None).to_dict("list"),
        }

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        """Rebuild a model from `to_dict`, and try a prediction."""
        low, high = map(float, record["maf_range"])
        model = cls(
            curves={name: Curve(**curve) for name, curve in record["curves"].items()},
            method=one_of(record["method"], ("beta", "pvalue"), "method"),
            trait=trait_type(record["trait"]),
            spread=None if record["spread"] is None else float(record["spread"]),
            criterion=one_of(record["criterion"], CRITERIA, "criterion"),
            formulas=tuple(record["formulas"]),
            maf_range=(low, high),
            extrapolate=bool(record["extrapolate"]),
            hits=pd.DataFrame(record["hits"]).set_index("row").reindex(columns=_HIT_COLUMNS).astype(float),
            outliers=pd.DataFrame(record["outliers"]),
            notes=tuple(record["notes"]),
        )
        if not 0 < low <= high <= 0.5 or not (model.spread is None or 0 < model.spread < np.inf):
            raise ValueError("the training range or the trait's spread is impossible")
        for name in (model.method, *model.curves):
            POSITIVE.check("B", model.predict([low, high], method=name, warn=False), missing=False)
        return model


def effect_sizes_for(
    target_maf: ArrayLike,
    *,
    target_trait: str | None = None,
    target_case_share: ArrayLike | None = None,
    target_sd: ArrayLike | None = None,
    **training: Any,
) -> Floats:
    """Train and predict in one call. `training` takes the arguments of `EffectSizeModel.fit`."""
    model = EffectSizeModel.fit(**training)
    for note in model.notes:
        warnings.warn(note, stacklevel=2)
    return model.predict(target_maf, trait=target_trait, case_share=target_case_share, sd=target_sd)
