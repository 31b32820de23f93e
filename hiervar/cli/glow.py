"""`hiervar glow`: prepare training tables, and train, check and apply models of effect size and importance."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from warnings import catch_warnings, simplefilter

import typer

import hiervar.glow  # its names load on first use
from hiervar.base.errors import InputError
from hiervar.base.staging import whole_file
from hiervar.base.text import counted
from hiervar.cli.options import Names, as_command, panel, split
from hiervar.cli.shared_options import shared

if TYPE_CHECKING:
    from hiervar.glow.literature import TrainingTable

_option = panel("Options")
_Overwrite = Annotated[bool, shared("overwrite", _option)]


@dataclass(frozen=True, kw_only=True)
class Destination:
    out: Annotated[Path, _option("FILE", "File for the results.")]
    overwrite: _Overwrite = False


@dataclass(frozen=True, kw_only=True)
class Literature:
    table: Annotated[Path, _option("FILE", "Associations: a GWAS Catalog export, GWAS-SSF or a similar table.")]
    trait_type: Annotated[str | None, shared("trait_type", _option)] = None
    column: Annotated[Names, _option("ROLE=NAME", "A column that is not recognised, as in maf=FRQ.")] = None
    n: Annotated[float | None, shared("people", _option, "For rows that state none.", also="--n")] = None
    include: Annotated[
        Names, _option("COLUMN=TEXT", "Keep only such rows; repeatable.", "--include-rows", "--include")
    ] = None
    exclude: Annotated[
        Names, _option("COLUMN=TEXT", "Leave out such rows; repeatable.", "--exclude-rows", "--exclude")
    ] = None
    exact: Annotated[bool, _option(None, "Match whole cells in those filters.", "--exact")] = False
    min_n: Annotated[float, _option("N", "Leave out smaller studies.", "--min-people", "--min-n")] = 500
    max_p: Annotated[float, _option("P", "Leave out larger p-values.")] = 1.0
    min_maf: Annotated[float, _option("FREQUENCY", "Leave out rarer variants.")] = 0.0


@dataclass(frozen=True, kw_only=True)
class Scale:
    case_share: Annotated[float | None, _option("SHARE", "For a binary trait, the sample's share of cases.")] = None
    sd: Annotated[float | None, shared("trait_sd", _option, also="--sd")] = None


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
    cases: Annotated[Path, _option("FILE", "Annotations of known associations.", "--known-variants", "--cases")]
    controls: Annotated[
        list[Path], _option("FILE", "Annotations of the background; repeatable.", "--background-variants", "--controls")
    ]
    features: Annotated[
        Names, _option("X,Y", "Scores to use; by default all that the tables share.", "--scores", "--features")
    ] = None
    method: Annotated[str, _option("NAME", "glm or lasso.")] = "glm"
    models: Annotated[int, _option("N", "The number of models to average.")] = 100
    control_ratio: Annotated[float, _option("X", "Background variants drawn for each known one.")] = 1.0
    causal_share: Annotated[float | None, shared("causal_share", _option)] = None
    held_out: Annotated[float, _option("SHARE", "The share of variants on which AUC is measured.")] = 0.2
    seed: Annotated[int, shared("seed", _option)] = 1


@dataclass(frozen=True, kw_only=True)
class Models:
    effect_sizes: Annotated[Path | None, shared("effect_sizes", _option)] = None
    importance: Annotated[Path | None, shared("importance", _option)] = None


@dataclass(frozen=True, kw_only=True)
class Targets:
    variants: Annotated[
        Path, _option("FILE", "Variants, with frequencies for B and scores for PI.", "--table", "--variants")
    ]
    maf_column: Annotated[str | None, _option("COLUMN", "The frequencies, if they are not recognised.")] = None
    trait_type: Annotated[str | None, shared("trait_type", _option)] = None


@dataclass(frozen=True, kw_only=True)
class Picture:
    plot: Annotated[Path | None, _option("FILE", "Also draw a figure, as .png, .pdf or .svg.")] = None
    kind: Annotated[str, _option("KIND", "For effect sizes: fit, residuals, comparison, models or all.")] = "all"
    overwrite: _Overwrite = False


def prepare(literature: Literature, to: Destination) -> None:
    """Clean published associations into a training table, and say which rows were lost."""
    from hiervar.io.table.write import write_table

    with _writing(to.out, to.overwrite) as scratch:
        write_table(_prepared(literature).table, scratch)


def train_b(literature: Literature, scale: Scale, fit: EffectFit, to: Destination) -> None:
    """Learn effect size B against frequency. --case-share and --trait-sd describe the training study."""
    options = asdict(fit) | {"threshold": _threshold(fit.threshold)}
    options["formulas"] = options.pop("formula") or ()
    with _writing(to.out, to.overwrite) as scratch:
        model = _prepared(literature).fit(**options, **asdict(scale))
        model.save(scratch)
        typer.echo(model.describe())
        _warn(model.notes)


def train_pi(fit: ImportanceFit, to: Destination) -> None:
    """Learn importance PI from the annotations of known associations and of a background."""
    options: dict[str, Any] = asdict(fit) | {"features": split(fit.features)}
    with _writing(to.out, to.overwrite) as scratch:
        model = hiervar.glow.ImportanceModel.fit(**options)
        model.save(scratch)
        typer.echo(model.report())
        _warn(model.notes)


def predict(targets: Targets, models: Models, scale: Scale, to: Destination) -> None:
    """Add the columns B and PI to a table of variants. The trait is that of the target study."""
    from hiervar.cli.sheet import with_results
    from hiervar.glow.literature import ALIASES
    from hiervar.io.table.read import read_table
    from hiervar.io.table.write import write_table

    if not (models.effect_sizes or models.importance):
        raise InputError("Give --effect-sizes, --importance or both.")
    with _writing(to.out, to.overwrite) as scratch, _showing_warnings():
        importance = hiervar.glow.ImportanceModel.load(models.importance) if models.importance else None
        frequencies = [targets.maf_column] if targets.maf_column else ALIASES["maf"]
        table = read_table(targets.variants, "variants", [*frequencies, *(importance.features if importance else ())])
        added = {}
        if models.effect_sizes:
            column = table.require(table.find(frequencies) or frequencies[0], "the frequencies (--maf-column)")
            maf = table.numbers(column)
            table.refuse(column, ~((maf >= 0) & (maf <= 1)), "Give a frequency from 0 to 1.")
            sizes = hiervar.glow.EffectSizeModel.load(models.effect_sizes)
            added["B"] = sizes.predict(maf, trait=targets.trait_type, **asdict(scale))
        if importance:
            added["PI"] = importance.predict(table)
        write_table(with_results(table, added), scratch)


def diagnose(models: Models, scale: Scale, picture: Picture) -> None:
    """Report how well a trained model fits. --case-share and --trait-sd describe the target study."""
    if picture.plot and picture.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"Cannot draw {picture.plot}. End its name in .png, .pdf or .svg.")
    with _showing_warnings():
        if models.effect_sizes and not models.importance:
            sizes = hiervar.glow.EffectSizeModel.load(models.effect_sizes)
            typer.echo(sizes.diagnostics(**asdict(scale)))
            figure = sizes.plot(picture.kind, **asdict(scale)) if picture.plot else None
        elif models.importance and not models.effect_sizes:
            importance = hiervar.glow.ImportanceModel.load(models.importance)
            typer.echo(importance.report())
            _warn(importance.notes)
            figure = importance.plot() if picture.plot else None
        else:
            raise InputError("Give one of --effect-sizes and --importance.")
    if picture.plot and figure:
        with _writing(picture.plot, picture.overwrite) as scratch:
            figure.savefig(scratch, dpi=150)


def _prepared(options: Literature) -> "TrainingTable":
    prepared = hiervar.glow.prepare_training_table(
        options.table,
        trait=options.trait_type,
        columns={role: names[-1] for role, names in _pairs(options.column, "--column").items()},
        include=_pairs(options.include, "--include-rows"),
        exclude=_pairs(options.exclude, "--exclude-rows"),
        **{name: getattr(options, name) for name in ("n", "exact", "min_n", "max_p", "min_maf")},
    )
    trait = "quantitative" if prepared.trait == "continuous" else prepared.trait
    typer.echo(f"Kept {counted(len(prepared.table), 'row')}. Trait type: {trait or 'unknown'}.")
    for reason, count in prepared.losses.items():
        typer.echo(f"Left out {counted(count, 'row')}: {reason}.")
    _warn(prepared.notes)
    return prepared


def _pairs(items: Names, flag: str) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for item in items or ():
        name, _, value = item.partition("=")
        if not (name and value):
            raise InputError(f"{flag} takes NAME=VALUE, but was given {item!r}.")
        pairs.setdefault(name, []).append(value)
    return pairs


def _threshold(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return None if text.lower() == "none" else text.lower()


def _warn(messages: Iterable[object]) -> None:
    for message in messages:
        typer.echo(f"Warning: {message}", err=True)


@contextmanager
def _showing_warnings() -> Iterator[None]:
    with catch_warnings(record=True) as caught:
        simplefilter("always", UserWarning)
        yield
    _warn(warning.message for warning in caught)


@contextmanager
def _writing(path: Path, overwrite: bool) -> Iterator[Path]:
    with whole_file(path, overwrite=overwrite) as scratch:
        yield scratch
    typer.echo(f"Wrote {path}")


glow = typer.Typer(no_args_is_help=True, help="Train, check and apply models of effect size and importance.")
for _function in (prepare, train_b, train_pi, predict, diagnose):
    glow.command()(as_command(_function))
