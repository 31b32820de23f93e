"""`hiervar compare`: set any methods' scores against the truth."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hiervar.base.errors import InputError, suggestion
from hiervar.base.text import counted
from hiervar.cli.options import Names, panel, split
from hiervar.core.result_columns import DEFAULT_FDR, Column

if TYPE_CHECKING:
    import pandas as pd

    from hiervar.report.top_rows import ShownTable

_input, _output = panel("Input"), panel("Output")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    truth: Annotated[Path, _input("FILE", "Table that says which variants are causal.")]
    method: Annotated[list[str], _input("NAME=FILE:COLUMN", "A method's scores; repeatable.")]
    truth_column: Annotated[str, _input("COLUMN", "True or 1 for a causal variant.")] = "causal"
    smaller_first: Annotated[Names, _input("A,B", "Methods whose small values are best, besides p-values.")] = None
    fdr: Annotated[float, _output("RATE", "Give the recall at this false discovery rate.")] = DEFAULT_FDR
    out: Annotated[Path | None, _output("DIR", "Also write the measures and curves here.")] = None
    overwrite: Annotated[bool, _output("", "Replace the files of an earlier comparison.", "--overwrite")] = False


def compare(options: Comparison) -> None:
    """Compare how well methods rank variants whose truth is known."""
    from hiervar import evaluate
    from hiervar.cli.terminal import Terminal
    from hiervar.evaluate.comparison import are_probabilities
    from hiervar.evaluate.score_files import read_scores, read_truth

    sources, reverse = _sources(options.method), split(options.smaller_first) or []
    if unknown := [name for name in reverse if name not in sources]:
        raise InputError(f"--smaller-first names no method {unknown[0]!r}. {suggestion(unknown[0], sources)}")
    truth = read_truth(options.truth, options.truth_column)
    scores = {name: read_scores(*source, truth.index, reverse=name in reverse) for name, source in sources.items()}
    tables = {
        "measures": evaluate.compare(scores, truth, fdr=options.fdr).reset_index(),
        "differences": evaluate.paired_differences(scores, truth),
        "roc": evaluate.roc_curves(scores, truth),
        "precision_recall": evaluate.precision_recall_curves(scores, truth),
    }
    if any(map(are_probabilities, scores.values())):
        tables["calibration"] = evaluate.calibration(scores, truth)
    if options.out:
        inputs = [options.truth, *(path for path, _ in sources.values())]
        _write(tables, options.out.expanduser(), inputs, overwrite=options.overwrite)

    terminal = Terminal(quiet=False)
    terminal.say(f"The truth has {counted(len(truth), 'variant')}, {truth.sum():,.0f} of them causal.")
    for name, values in scores.items():
        if gaps := int(values.isna().sum()):
            terminal.say(f"{name} has no score for {counted(gaps, 'variant')}, ranked last.")
    terminal.show("Ranking (1 is perfect)", _measures(tables["measures"], options.fdr))
    terminal.show("Paired differences in AUC", _differences(tables["differences"]))
    if options.out:
        terminal.say("", f"Tables: {options.out}")


def _sources(methods: list[str]) -> dict[str, tuple[Path, str]]:
    sources: dict[str, tuple[Path, str]] = {}
    for text in methods:
        if not (parts := re.fullmatch(r"([^=]+)=(.+):([^:]+)", text)):
            raise InputError(
                f"Write --method as NAME=FILE:COLUMN, such as ours=results/variants.tsv:pip, not {text!r}."
            )
        if parts[1] in sources:
            raise InputError(f"Two methods are called {parts[1]!r}. Give each its own name.")
        sources[parts[1]] = Path(parts[2]), parts[3]
    return sources


def _write(tables: dict[str, "pd.DataFrame"], folder: Path, inputs: list[Path], *, overwrite: bool) -> None:
    import pandas as pd

    from hiervar.base.staging import check_new_files, staged
    from hiervar.io.table.write import write_table

    # Always written, so that the calibration of an earlier comparison never outlives it.
    tables = {"calibration": pd.DataFrame(columns=["method"], dtype="str")} | tables
    files = {f"{name}.tsv": table for name, table in tables.items()}
    check_new_files(folder, files, overwrite=overwrite, inputs=inputs)
    with staged(folder, files) as scratch:
        for name, table in files.items():
            write_table(table, scratch / name)


def _measures(table: "pd.DataFrame", fdr: float) -> "ShownTable":
    columns = {
        "method": Column("Method", "text", "The name given."),
        "auc": Column("AUC", "number", "Area under the ROC curve."),
        "auc_lower": Column("95% from", "number", "The lower limit."),
        "auc_upper": Column("to", "number", "The upper limit."),
        "average_precision": Column("Average precision", "number", "Area under the precision-recall curve."),
        "recall_at_fdr": Column(f"Recall at FDR {fdr:g}", "number", "The share of causal variants that is found."),
    }
    return _rounded(table, columns)


def _differences(table: "pd.DataFrame") -> "ShownTable":
    columns = {
        "method": Column("Method", "text", "The name given."),
        "other": Column("minus", "text", "The method it is compared with."),
        "auc_difference": Column("Difference", "number", "In AUC."),
        "lower": Column("95% from", "number", "The lower limit."),
        "upper": Column("to", "number", "The upper limit."),
        "p": Column("p", "p-value", "DeLong's test."),
    }
    return _rounded(table, columns)


def _rounded(table: "pd.DataFrame", columns: dict[str, Column]) -> "ShownTable":
    from hiervar.base.text import rounded
    from hiervar.report.top_rows import ShownTable

    rows = [[rounded(row[name], column.kind) for name, column in columns.items()] for row in table.to_dict("records")]
    return ShownTable(list(columns.values()), rows)
