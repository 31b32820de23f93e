"""The options with which `bf` and `power` work through a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from hiervar.cli.options import _panel

_output = _panel("Many cases")


@dataclass(frozen=True, kw_only=True)
class Batch:
    table: Annotated[Path | None, _output("FILE", "Do every row of a table whose columns are named as options.")] = None
    out: Annotated[Path | None, _output("FILE", "Write the table's results here, and not to stdout.")] = None
    overwrite: Annotated[bool, _output("", "Replace that file.", "--overwrite")] = False
