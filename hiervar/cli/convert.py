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
    min_gq: Annotated[float | None, typer.Option(metavar="N", help="A call with a lower GQ is missing.")] = None
    min_dp: Annotated[float | None, typer.Option(metavar="N", help="A call with a lower DP is missing.")] = None
    min_allele_balance: Annotated[
        float | None, typer.Option(metavar="SHARE", help="A heterozygous call with fewer ALT reads is missing.")
    ] = None
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those three files.")] = False


def convert(options: Conversion) -> None:
    """Write a VCF or BCF as PGEN, which is faster to read again and again."""
    from hiervar.io.genotypes.convert import convert_to_pgen
    from hiervar.io.genotypes.rules import CallRules

    if len(options.genotypes) > 1:
        raise InputError("--genotypes is given more than once. Convert each file to its own prefix.")
    rules = CallRules(options.min_gq, options.min_dp, options.min_allele_balance)
    done = convert_to_pgen(options.genotypes[0], options.out, overwrite=options.overwrite, rules=rules)
    for warning in done.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Wrote {counted(done.n_records, 'record')} of {counted(done.n_people, 'sample')}.")
    for note in done.notes:
        typer.echo(note)
    typer.echo(f"Use them with: --genotypes {done.pgen}")
