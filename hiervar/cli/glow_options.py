"""The options of `hiervar glow`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from hiervar.cli.options import Names


def _option(metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


_Overwrite = Annotated[bool, _option(None, "Replace the file if it exists.", "--overwrite")]


@dataclass(frozen=True, kw_only=True)
class Destination:
    out: Annotated[Path, _option("FILE", "The file to write.")]
    overwrite: _Overwrite = False


@dataclass(frozen=True, kw_only=True)
class Literature:
    table: Annotated[Path, _option("FILE", "Associations: a GWAS Catalog export, GWAS-SSF or a similar table.")]
    trait_type: Annotated[str | None, _option("TYPE", "binary or continuous; by default guessed.")] = None
    column: Annotated[Names, _option("ROLE=NAME", "A column that is not recognised, as in maf=A1FREQ.")] = None
    n: Annotated[float | None, _option("N", "The sample size of rows that state none.")] = None
    include: Annotated[Names, _option("COLUMN=TEXT", "Keep only rows with this text; repeatable.")] = None
    exclude: Annotated[Names, _option("COLUMN=TEXT", "Drop rows with this text; repeatable.")] = None
    exact: Annotated[bool, _option(None, "Match whole cells in those filters.", "--exact")] = False
    min_n: Annotated[float, _option("N", "Drop smaller studies.")] = 500
    max_p: Annotated[float, _option("P", "Drop larger p-values.")] = 1.0
    min_maf: Annotated[float, _option("FREQUENCY", "Drop rarer variants.")] = 0.0


@dataclass(frozen=True, kw_only=True)
class Scale:
    case_share: Annotated[float | None, _option("SHARE", "For a binary trait, the sample's share of cases.")] = None
    sd: Annotated[float | None, _option("SD", "For a continuous trait, its residual standard deviation.")] = None


@dataclass(frozen=True, kw_only=True)
class EffectFit:
    method: Annotated[str, _option("NAME", "auto, beta, pvalue or both.")] = "auto"
    criterion: Annotated[str, _option("NAME", "likelihood, r2, adj_r2 or cv_r2.")] = "likelihood"
    threshold: Annotated[str, _option("P", "The p-value at which hits were selected, auto or none.")] = "auto"
    retransform: Annotated[bool, _option(None, "Predict the mean squared effect, not its geometric mean.")] = True
    extrapolate: Annotated[bool, _option(None, "Follow the curve beyond the training frequencies.")] = False
    formula: Annotated[Names, _option("TEXT", "Another candidate, as in 'log(Y) ~ f^-0.5'; repeatable.")] = None
    outliers: Annotated[str, _option("KIND", "Look for statistical, biological, both or none.")] = "both"
    remove_outliers: Annotated[bool, _option(None, "Drop outliers before fitting.", "--remove-outliers")] = False
    cook_formula: Annotated[str | None, _option("TEXT", "Screen this line, and not the chosen one.")] = None


@dataclass(frozen=True, kw_only=True)
class ImportanceFit:
    cases: Annotated[Path, _option("FILE", "Annotations of variants known to be associated.")]
    controls: Annotated[list[Path], _option("FILE", "Annotations of background variants; repeatable.")]
    features: Annotated[Names, _option("X,Y", "The columns to use; by default all shared numeric ones.")] = None
    method: Annotated[str, _option("NAME", "glm or lasso.")] = "glm"
    models: Annotated[int, _option("N", "The number of models to average.")] = 100
    control_ratio: Annotated[float, _option("X", "Controls drawn for each case.")] = 1.0
    causal_share: Annotated[float | None, _option("SHARE", "The share of variants thought causal.")] = None
    held_out: Annotated[float, _option("SHARE", "The share of variants on which AUC is measured.")] = 0.2
    seed: Annotated[int, _option("N", "The same seed gives the same model.")] = 1


@dataclass(frozen=True, kw_only=True)
class Models:
    effect_sizes: Annotated[Path | None, _option("FILE", "A model from train-b.")] = None
    importance: Annotated[Path | None, _option("FILE", "A model from train-pi.")] = None


@dataclass(frozen=True, kw_only=True)
class Targets:
    variants: Annotated[Path, _option("FILE", "A table with frequencies for B, and annotations for PI.")]
    maf_column: Annotated[str | None, _option("COLUMN", "The frequencies, if they are not recognised.")] = None
    trait_type: Annotated[str | None, _option("TYPE", "The target trait: binary or continuous.")] = None


@dataclass(frozen=True, kw_only=True)
class Picture:
    plot: Annotated[Path | None, _option("FILE", "Also draw a figure, as .png, .pdf or .svg.")] = None
    kind: Annotated[str, _option("KIND", "For effect sizes: fit, residuals, comparison, models or all.")] = "all"
    overwrite: _Overwrite = False
