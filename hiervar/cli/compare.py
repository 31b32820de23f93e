"""`hiervar compare`: set any methods' scores against the truth."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hiervar.base.errors import InputError, suggestion
from hiervar.base.staging import check_new_files, staged
from hiervar.base.text import Kind, counted, rounded
from hiervar.cli.options import Names, panel, split
from hiervar.cli.shared_options import shared
from hiervar.core.result_columns import DEFAULT_FDR, Column

if TYPE_CHECKING:
    import pandas as pd

    from hiervar.report.top_rows import ShownTable

_input, _output = panel("Input"), panel("Output")
_KINDS: dict[str, Kind] = {"method": "text", "other": "text", "p": "p-value"}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    truth: Annotated[Path, _input("FILE", "Table that says which variants are causal.")]
    method: Annotated[list[str], _input("NAME=FILE:COLUMN", "A method's scores; repeatable.")]
    truth_column: Annotated[str, _input("COLUMN", "True or 1 for a causal variant.")] = "causal"
    smaller_first: Annotated[Names, _input("A,B", "Methods whose small values are best, besides p-values.")] = None
    fdr: Annotated[float, shared("fdr", _output, "Recall is measured at it.")] = DEFAULT_FDR
    out: Annotated[Path | None, shared("out", _output)] = None
    overwrite: Annotated[bool, shared("overwrite", _output)] = False


def compare(options: Comparison) -> None:
    """Compare how well methods rank variants whose truth is known."""
    from hiervar import evaluate
    from hiervar.cli.terminal import Terminal
    from hiervar.evaluate.comparison import are_probabilities, rankings
    from hiervar.evaluate.score_files import read_scores, read_truth

    sources = _sources(options.method)
    reverse = split(options.smaller_first) or []
    if unknown := [name for name in reverse if name not in sources]:
        raise InputError(f"--smaller-first names no method {unknown[0]!r}. {suggestion(unknown[0], sources)}")
    truth = read_truth(options.truth, options.truth_column)
    read: dict[Hashable, pd.Series] = {}
    for path in dict.fromkeys(path for path, _ in sources.values()):
        columns = {name: column for name, (own, column) in sources.items() if own == path}
        read |= dict(read_scores(path, columns, truth.index, reverse).items())
    scores = {name: read[name] for name in sources}
    ranked = rankings(scores, truth)
    tables = {
        "measures": evaluate.compare(ranked, truth, fdr=options.fdr).reset_index(),
        "differences": evaluate.paired_differences(ranked, truth),
    }
    if options.out:
        tables["roc"] = evaluate.roc_curves(ranked, truth)
        tables["precision_recall"] = evaluate.precision_recall_curves(ranked, truth)
        if any(map(are_probabilities, scores.values())):
            tables["calibration"] = evaluate.calibration(ranked, truth)
        inputs = [options.truth, *(path for path, _ in sources.values())]
        _write(tables, options.out.expanduser(), inputs, overwrite=options.overwrite)

    terminal = Terminal(quiet=False)
    terminal.say(f"The truth has {counted(len(truth), 'variant')}, {truth.sum():,.0f} of them causal.")
    for name, values in scores.items():
        if gaps := int(values.isna().sum()):
            terminal.say(f"{name} has no score for {counted(gaps, 'variant')}, ranked last.")
    measures = {"method": "Method", "auc": "AUC", "auc_lower": "95% from", "auc_upper": "to"}
    measures |= {"average_precision": "Average precision", "recall_at_fdr": f"Recall at FDR {options.fdr:g}"}
    terminal.show("Ranking (1 is perfect)", _shown(tables["measures"], measures))
    differences = {"method": "Method", "other": "minus", "auc_difference": "Difference"}
    differences |= {"lower": "95% from", "upper": "to", "p": "p"}
    terminal.show("Paired differences in AUC", _shown(tables["differences"], differences))
    if options.out:
        terminal.say("", f"Tables: {options.out}")


def _sources(methods: list[str]) -> dict[str, tuple[Path, str]]:
    sources: dict[str, tuple[Path, str]] = {}
    for text in methods:
        parts = re.fullmatch(r"([^=]+)=(.+):([^:]+)", text)
        if not parts:
            raise InputError(f"Write --method as NAME=FILE:COLUMN, such as ours=out/variants.tsv:pip, not {text!r}.")
        if parts[1] in sources:
            raise InputError(f"Two methods are called {parts[1]!r}. Give each its own name.")
        sources[parts[1]] = Path(parts[2]), parts[3]
    return sources


def _write(tables: dict[str, "pd.DataFrame"], folder: Path, inputs: list[Path], *, overwrite: bool) -> None:
    import pandas as pd

    from hiervar.io.table.write import write_table

    # Always written, so that the calibration of an earlier comparison never outlives it.
    tables = {"calibration": pd.DataFrame(columns=["method"], dtype="str")} | tables
    files = {f"{name}.tsv": table for name, table in tables.items()}
    check_new_files(folder, files, overwrite=overwrite, inputs=inputs)
    with staged(folder, files) as scratch:
        for name, table in files.items():
            write_table(table, scratch / name)


def _shown(table: "pd.DataFrame", headings: dict[str, str]) -> "ShownTable":
    from hiervar.report.top_rows import ShownTable

    columns = {name: Column(heading, _KINDS.get(name, "number"), meaning="") for name, heading in headings.items()}
    rows = [[rounded(row[name], column.kind) for name, column in columns.items()] for row in table.to_dict("records")]
    return ShownTable(list(columns.values()), rows)
