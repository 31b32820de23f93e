"""What commands print. Results go to stdout; progress and warnings go to stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from hiervar.base.text import counted, one_line, visible
from hiervar.base.workers import Progress
from hiervar.core.variant_keys import is_placed
from hiervar.pipeline.fit import Scan
from hiervar.pipeline.result_files import GENE_TABLE, REPORT
from hiervar.report import findings, top_rows

GENES, VARIANTS, SETS = 5, 10, 5


class Terminal:
    """Prints users' text as it is, never as markup. When quiet it prints only warnings."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._out = Console(quiet=quiet, markup=False, emoji=False, highlight=False)
        self._err = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def say(self, *lines: str) -> None:
        """Print lines unbroken, so that paths and commands can be copied."""
        for line in lines:
            self._out.print(visible(line), soft_wrap=True)

    def show(self, title: str, table: top_rows.ShownTable) -> None:
        if not table.rows:
            return
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in table.columns:
            if column.kind == "text":
                grid.add_column(visible(column.label), overflow="fold")
            else:
                grid.add_column(visible(column.label), justify="right", no_wrap=True)
        for row in table.rows:
            grid.add_row(*map(one_line, row))
        self._out.print(f"\n{title}", style="bold")
        self._out.print(grid)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Give a callback that draws one bar for each stage reported to it."""
        stage_name = bars.TextColumn("{task.description}", markup=False)
        columns = stage_name, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
        tasks: dict[str, bars.TaskID] = {}
        with bars.Progress(*columns, console=self._err, disable=self._quiet, refresh_per_second=4) as display:

            def advance(stage: str, done: int, total: int) -> None:
                if stage not in tasks:
                    tasks[stage] = display.add_task(stage)
                display.update(tasks[stage], completed=done, total=total)

            yield advance

    def summarise(self, result: Scan, folder: Path) -> None:
        """Print the top genes and variants, the findings, the warnings and where the rest is."""
        self.show("Cohorts", top_rows.cohort_table(result))
        self.show("Top genes", top_rows.top_genes(result, GENES))
        self.show("Top variants", top_rows.top_variants(result, VARIANTS))
        self.show("Credible sets", top_rows.credible_sets(result, SETS))
        self.say("", f"Analysed {findings.study_size(result)}")
        self.say(*map(one_line, findings.conclusions(result)))
        if len(result.excluded):
            kinds = result.excluded.drop_duplicates(["kind", "id"])["kind"].value_counts()
            counts = ", ".join(counted(number, str(kind)) for kind, number in kinds.items())
            self.say(f"Left out of some or all analyses: {counts}. The reasons are in excluded.tsv.")
        for warning in result.info["warnings"]:
            self._err.print(f"Warning: {one_line(warning)}", style="yellow", soft_wrap=True)
        if not is_placed(result.variants).any():
            self.say("No GWAS-SSF or VCF file was written: no variant has a position and alleles written as bases.")
        self.say("", f"Results: {folder}")
        if REPORT in result.FILES:
            self.say(
                f"Report:  {folder / REPORT}",
                f"For a paper: {GENE_TABLE} and gene-view-*.pdf. `hiervar plot` draws any other gene.",
            )
