"""`hiervar convert`: a VCF or BCF as PGEN, for repeated use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hiervar.base.errors import InputError
from hiervar.base.text import counted


@dataclass(frozen=True, kw_only=True)
class Conversion:
    # A list, because of a repeated option Typer silently keeps the last.
    genotypes: Annotated[list[Path], typer.Option(metavar="FILE", help="One VCF or BCF.")]
    out: Annotated[Path, typer.Option(metavar="PREFIX", help="Write PREFIX.pgen, PREFIX.pvar and PREFIX.psam.")]
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those three files.")] = False


def convert(options: Conversion) -> None:
    """Write a VCF or BCF as PGEN, which is faster to read again and again."""
    from hiervar.io.genotypes.convert import convert_to_pgen

    if len(options.genotypes) > 1:
        raise InputError("--genotypes is given more than once. Convert each file to its own prefix.")
    done = convert_to_pgen(options.genotypes[0], options.out, overwrite=options.overwrite)
    for warning in done.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Wrote {counted(done.n_records, 'record')} of {counted(done.n_people, 'sample')}.")
    typer.echo(f"Use them with: --genotypes {done.pgen}")
