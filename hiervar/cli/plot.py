"""`hiervar plot`: any figure from a folder of results."""

from dataclasses import asdict, dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Literal

import typer

from hiervar.base.errors import InputError
from hiervar.cli.options import flag, panel

Name = Literal["gene", "forest", "masks", "cohorts", "prior-posterior", "weights", "manhattan", "qq"]
_content = panel("What the figure shows")


@dataclass(frozen=True, kw_only=True)
class Request:
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="The folder of hiervar run or hiervar screen.")]
    out: Annotated[Path, typer.Option(metavar="FILE", help="The figure's file: .pdf, .svg or .png.")]
    figure: Annotated[Name, typer.Option(help="Which figure to draw.")] = "gene"
    width: Annotated[
        float | None, typer.Option(metavar="MM", min=80, max=500, help="By default 180, or 89 for a square figure.")
    ] = None
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False


@dataclass(frozen=True, kw_only=True)
class Content:
    """These have the names of the figures' own keywords."""

    gene: Annotated[str | None, _content("NAME", "By default the top gene, or all where several fit.")] = None
    axis: Annotated[Literal["protein", "genome"] | None, _content(None, "The gene view's horizontal axis.")] = None
    score: Annotated[str | None, _content("COLUMN", "The score in the gene view.")] = None
    labels: Annotated[int | None, _content("N", "How many variants the gene view names.")] = None
    top: Annotated[int | None, _content("N", "The rows of forest or masks; by default 20.")] = None
    mask: Annotated[str | None, _content("NAME", "The mask to draw by cohort; by default the gene's top one.")] = None
    variant: Annotated[str | None, _content("ID", "The variant to draw by cohort, in place of a mask.")] = None
    level: Annotated[Literal["genes", "variants"] | None, _content(None, "The tests in manhattan or qq.")] = None


def plot(request: Request, content: Content) -> None:
    """Draw a figure from saved results, ready for a paper."""
    from hiervar.base.staging import whole_file
    from hiervar.base.text import visible
    from hiervar.io.output.folder import read_record
    from hiervar.pipeline.fit import read_results
    from hiervar.plots.files import FIGURES, FORMATS, write_figure

    folder, out = request.results.expanduser(), request.out.expanduser()
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {out}. End its name in one of {', '.join(FORMATS)}.")
    options = {name: value for name, value in asdict(content).items() if value is not None}
    for option in options:
        takers = [name for name, kind in FIGURES.items() if option in signature(kind.draw).parameters]
        if request.figure not in takers:
            raise InputError(f"{flag(option)} is for --figure {' or '.join(takers)}, and not for {request.figure}.")
    if _identity(out) in [_identity(folder / name) for name in read_record(folder)["files"]]:
        raise InputError(f"{out} is one of the results, which only a new run replaces. Choose another name.")
    with whole_file(out, overwrite=request.overwrite) as scratch:
        result = read_results(folder, genes=options.get("gene") if request.figure == "gene" else None)
        write_figure(result, request.figure, scratch, width=request.width, **options)
    typer.echo(visible(f"Figure: {out}"))


def _identity(path: Path) -> str:
    """Some disks take names that differ only in case for the same."""
    return str(path.resolve()).casefold()
