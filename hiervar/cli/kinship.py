"""`hiervar kinship`: write the relatives that a run would find, for inspection or for use again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from hiervar.cli.options import panel
from hiervar.cli.shared_options import shared

_option = panel("Options")


@dataclass(frozen=True, kw_only=True)
class Search:
    genotypes: Annotated[list[Path], shared("genotypes", _option)]
    out: Annotated[Path, _option("FILE", "File for the results: id1, id2 and kinship.")]
    jobs: Annotated[int | None, shared("jobs", _option)] = None
    overwrite: Annotated[bool, shared("overwrite", _option)] = False


def kinship(options: Search) -> None:
    """Find relatives by the rare alleles that they share, and from any pedigree."""
    from hiervar.base.errors import InputError
    from hiervar.base.staging import whole_file
    from hiervar.base.workers import Workers
    from hiervar.cli.terminal import Terminal
    from hiervar.io.table.write import write_table
    from hiervar.report.checks import relatives_found
    from hiervar.study.load import find_kinship

    terminal = Terminal(quiet=False)
    with whole_file(options.out, overwrite=options.overwrite) as scratch:
        with terminal.progress() as progress:
            found, ids = find_kinship(options.genotypes, Workers(options.jobs), progress)
        check = found.check()
        if not (check["pairs"] or check["enough_alleles"]):  # an empty file would pass for proof that there are none
            raise InputError(f"{relatives_found(check)} Give more of the genome.")
        write_table(found.pairs(ids), scratch)
    terminal.say(relatives_found(check), f"Use them with: --kinship {options.out}")
