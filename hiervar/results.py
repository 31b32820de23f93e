"""What the methods return, and how it is saved and read back."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from hiervar.columns import TABLES
from hiervar.io import results as disk

if TYPE_CHECKING:
    import pymc as pm
    from matplotlib.axes import Axes
    from xarray import DataTree

    from hiervar.bayes.workings import Workings

POSTERIOR, PRIOR, REPORT = "posterior.nc", "prior.json", "report.html"


@dataclass(kw_only=True, repr=False, eq=False)
class Scan:
    """The screen's tables. `info` holds what `run.json` records about the study and the options."""

    FILES: ClassVar[tuple[str, ...]] = (*(f"{name}.tsv" for name in TABLES), disk.RECORD)

    variants: pd.DataFrame
    genes: pd.DataFrame
    masks: pd.DataFrame
    excluded: pd.DataFrame
    info: dict[str, Any]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(getattr(self, name)):,}" for name in TABLES)
        return f"<{type(self).__name__} of {self.info['trait']!r}; rows in {sizes}>"

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the results to a folder. If writing fails, the folder stays as it was.

        Parameters
        ----------
        folder : made if need be; other files in it are left alone
        overwrite : replace earlier results, which are otherwise an `InputError`
        """
        with disk.staged(Path(folder).expanduser(), self.FILES, overwrite=overwrite) as scratch:
            self._write(scratch)

    def _write(self, folder: Path) -> None:
        tables = {name: getattr(self, name) for name in TABLES}
        for name, table in tables.items():
            disk.write_table(table, folder / f"{name}.tsv")
        disk.write_json(disk.make_record(tables, self.FILES, self.info), folder / disk.RECORD)


@dataclass(kw_only=True, repr=False, eq=False)
class Fit(Scan):
    """The screen's tables with the model's columns added, the posterior, and the learned prior (`prior.json`)."""

    FILES: ClassVar[tuple[str, ...]] = (*Scan.FILES, POSTERIOR, PRIOR, REPORT)

    posterior: DataTree
    prior: dict[str, Any]
    workings: Workings | None = field(default=None, repr=False)

    @property
    def model(self) -> pm.Model | None:
        """The PyMC model that was fitted; None for results read from disk."""
        return self.workings.model if self.workings else None

    def plot(self, gene: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw each variant's probability of being causal along a gene.

        Parameters
        ----------
        gene : by default, the gene with the most evidence
        ax : the axes to draw on; by default those of a new figure

        Returns
        -------
        The axes.
        """
        from hiervar.plots import gene_view
        from hiervar.report.ranking import ranked_genes

        return gene_view(self.variants, ranked_genes(self.genes)["gene"].iloc[0] if gene is None else gene, ax=ax)

    def _write(self, folder: Path) -> None:
        from hiervar.report.page import render

        super()._write(folder)
        (folder / POSTERIOR).write_bytes(self.posterior.to_netcdf(engine="h5netcdf"))
        disk.write_json(self.prior, folder / PRIOR)
        (folder / REPORT).write_text(render(self), encoding="utf-8")


def read_results(folder: str | Path) -> Scan | Fit:
    """Read back what `save`, `hiervar run` or `hiervar screen` wrote.

    Parameters
    ----------
    folder : the folder that holds run.json

    Returns
    -------
    A `Fit` if the model was run, and otherwise a `Scan`. It is all in memory, so the files may then be replaced.
    """
    folder = Path(folder).expanduser()
    record = disk.read_record(folder)
    tables = {name: disk.read_table(folder / f"{name}.tsv", record["columns"][name]) for name in TABLES}
    if POSTERIOR not in record["files"]:
        return Scan(**tables, info=record["info"])

    from xarray import load_datatree

    posterior = load_datatree(folder / POSTERIOR, engine="h5netcdf")
    return Fit(**tables, info=record["info"], posterior=posterior, prior=disk.read_json(folder / PRIOR))
