"""`hiervar convert`: a VCF or BCF as PGEN, for repeated use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.cli.options import panel
from hiervar.cli.shared_options import shared

_option = panel("Options")


@dataclass(frozen=True, kw_only=True)
class Conversion:
    # A list, because of a repeated option Typer silently keeps the last.
    genotypes: Annotated[list[Path], _option("FILE", "One VCF or BCF.")]
    out: Annotated[Path, _option("PREFIX", "Prefix for the results: PREFIX.pgen, PREFIX.pvar and PREFIX.psam.")]
    min_gq: Annotated[float | None, shared("min_gq", _option)] = None
    min_dp: Annotated[float | None, shared("min_dp", _option)] = None
    min_allele_balance: Annotated[float | None, shared("min_allele_balance", _option)] = None
    hard_calls: Annotated[bool, shared("hard_calls", _option)] = False
    overwrite: Annotated[bool, shared("overwrite", _option)] = False


def convert(options: Conversion) -> None:
    """Write a VCF or BCF as PGEN, which is faster to read again and again."""
    from hiervar.io.genotypes.convert import convert_to_pgen
    from hiervar.io.genotypes.rules import CallRules

    if len(options.genotypes) > 1:
        raise InputError("--genotypes is given more than once. Convert each file to its own prefix.")
    rules = CallRules(options.min_gq, options.min_dp, options.min_allele_balance, options.hard_calls)
    done = convert_to_pgen(options.genotypes[0], options.out, overwrite=options.overwrite, rules=rules)
    for warning in done.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Wrote {counted(done.n_records, 'record')} of {counted(done.n_people, 'sample')}.")
    for note in done.notes:
        typer.echo(note)
    typer.echo(f"Use them with: --genotypes {done.pgen}")
