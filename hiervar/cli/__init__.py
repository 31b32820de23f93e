"""The `hiervar` command. Commands import what is heavy only when they run, so that `--help` answers at once."""

import gc
from typing import Annotated

import typer

from hiervar.base.memory import collect_seldom
from hiervar.base.version import __version__
from hiervar.cli.bf import bf
from hiervar.cli.compare import compare
from hiervar.cli.convert import convert
from hiervar.cli.demo import demo
from hiervar.cli.evidence import evidence
from hiervar.cli.glow import glow
from hiervar.cli.kinship import kinship
from hiervar.cli.options import as_command
from hiervar.cli.plot import plot
from hiervar.cli.power import power
from hiervar.cli.run import run, screen
from hiervar.cli.simulate import simulate

app = typer.Typer(
    name="hiervar",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _function in (demo, run, screen, evidence, plot, kinship, convert, simulate, compare, bf, power):
    app.command()(as_command(_function))
app.add_typer(glow, name="glow")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"hiervar {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find which rare variants in a gene are causal. To see it work, try: hiervar demo"""


def main() -> None:
    """Run the command line."""
    collect_seldom()
    try:
        app(prog_name="hiervar")
    finally:
        gc.freeze()  # or leaving would begin with several searches for cycles
