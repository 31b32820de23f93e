"""What the methods return, and how it is saved and read back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.memory import give_back_memory
from hiervar.base.staging import files_named, writable_file
from hiervar.base.text import one_line
from hiervar.core import posterior_effects
from hiervar.core.result_columns import DEFAULT_FDR, HOMOZYGOUS_RISKS, RISKS, TABLES
from hiervar.core.results import Results, RunInfo, implicated_genes, modelled_genes
from hiervar.core.variant_keys import build_name, is_placed
from hiervar.io.files import read_json, write_json
from hiervar.io.output.folder import RECORD, free_names, make_record, read_record, staged_results
from hiervar.io.table.write import read_saved_table, write_table

if TYPE_CHECKING:
    import pymc as pm
    from matplotlib.axes import Axes
    from xarray import DataTree

    from hiervar.model.fitted import FittedModel

POSTERIOR, PRIOR, REPORT = "posterior.nc", "prior.json", "report.html"
BY_COHORT = "cohorts.tsv"
GENE_TABLE, MOST_VIEWS = "gene-table.tsv", 12
SUMMARY_STATISTICS, SITES = "gwas-ssf.tsv", "variants.vcf.gz"
EXPORTS = (SUMMARY_STATISTICS, f"{SUMMARY_STATISTICS}-meta.yaml", SITES, f"{SITES}.csi")


@dataclass(kw_only=True, repr=False, eq=False)
class Scan(Results):
    """The screen's tables. `info` holds what `run.json` records about the study and the options.

    The command line sets `fingerprints`, by which `--resume` knows a finished run.
    """

    FILES: ClassVar[tuple[str, ...]] = (*(f"{name}.tsv" for name in TABLES), RECORD)

    fingerprints: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        from hiervar.report.findings import findings, study_size

        return "\n".join(map(one_line, [study_size(self), *findings(self)]))

    def _repr_html_(self) -> str:
        from hiervar.report.markup import notebook_summary

        return notebook_summary(self)

    def save(self, folder: str | Path, *, overwrite: bool = False, build: str | None = None) -> None:
        """Write the results to a folder. If writing fails, the folder stays as it was.

        Parameters
        ----------
        folder : made if need be; other files in it are left alone
        overwrite : replace earlier results, which are otherwise an `InputError`; never an input of the study
        build : the genome build, such as "GRCh38", for the GWAS-SSF and VCF files. Those are written if the variants
            have positions.
        """
        give_back_memory()
        folder, build = Path(folder).expanduser(), self._build(build)
        exports = EXPORTS if is_placed(self.variants).any() else ()
        genes = self._genes_to_draw()
        views = dict(zip(free_names(folder, [f"gene-view-{gene}" for gene in genes], ".pdf"), genes, strict=True))
        files = (*self.FILES, *exports, *views, *[BY_COHORT] * (not self.cohorts.empty))
        inputs = files_named(list(self.info["inputs"].values()))
        with staged_results(folder, files, overwrite=overwrite, inputs=inputs) as scratch:

            def export() -> None:
                if exports:
                    self.to_gwas_ssf(scratch / SUMMARY_STATISTICS, build=build)
                    self.to_vcf(scratch / SITES, build=build)

            with ThreadPoolExecutor(1) as beside:  # Arrow and htslib write without the interpreter's lock
                exported = beside.submit(export)
                self._write(scratch, files, {**self.info, "build": build} if build else self.info)
                self._draw(scratch, views)
                exported.result()

    def to_gwas_ssf(self, path: str | Path, *, build: str | None = None) -> None:
        """Write the single-variant tests as GWAS-SSF summary statistics, and `path` + "-meta.yaml" beside them.

        Parameters
        ----------
        path : a .tsv or .tsv.gz file, replaced if it exists
        build : the genome build, such as "GRCh38"; by default the one that the results were saved with, if any
        """
        from hiervar.io.output.gwas_ssf import write_gwas_ssf

        write_gwas_ssf(self, writable_file(path), self._build(build))

    def to_vcf(self, path: str | Path, *, build: str | None = None) -> None:
        """Write a sorted, bgzipped, sites-only VCF with the results in INFO, and its .csi index.

        Parameters
        ----------
        path : a .vcf.gz file, replaced if it exists
        build : as for `to_gwas_ssf`
        """
        from hiervar.io.output.sites_vcf import write_vcf

        write_vcf(self.variants, self.info, writable_file(path), self._build(build))

    def _build(self, build: str | None) -> str | None:
        return build_name(build) or self.info.get("build")

    def _genes_to_draw(self) -> list[str]:
        """Return the implicated genes that the model covers, or else its top gene. A screen has none."""
        if self.posterior is None:
            return []
        genes = modelled_genes(self)["gene"]
        implicated = genes[genes.isin(implicated_genes(self)["gene"])]
        return list(implicated.head(MOST_VIEWS) if len(implicated) else genes.head(1))

    def _draw(self, folder: Path, views: Mapping[str, str]) -> None:
        if not views:
            return
        from hiervar.plots.files import write_figure  # a screen never pays for matplotlib

        # The views share one list of discoveries, which is slow to make for an exome.
        listed = replace(self, variants=self.variants.assign(discovered=posterior_effects.discovered(self)))
        for name, gene in views.items():
            write_figure(listed, "gene", folder / name, gene=gene)

    def _write(self, folder: Path, files: Sequence[str], info: RunInfo) -> None:
        tables = {name: getattr(self, name) for name in (*TABLES, "cohorts") if f"{name}.tsv" in files}
        for name, table in tables.items():
            write_table(table, folder / f"{name}.tsv")
        write_json(make_record(tables, files, info, self.fingerprints), folder / RECORD)


@dataclass(kw_only=True, repr=False, eq=False)
class Fit(Scan):
    """The screen's tables with the model's columns added, the posterior, and the learned prior (`prior.json`)."""

    FILES: ClassVar[tuple[str, ...]] = (*Scan.FILES, POSTERIOR, PRIOR, REPORT, GENE_TABLE)

    posterior: DataTree = field()
    fitted: FittedModel | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Row numbers hold only until the user sorts the table, so the effects take their variants' names at once.
        for group in ("effects", posterior_effects.HOMOZYGOUS):
            if group not in self.posterior or "variant_id" in (effects := self.posterior[group]).coords:
                continue
            rows = self.variants[list(posterior_effects.KEY)].loc[effects["row"].to_numpy()]
            gene, genes = pd.factorize(rows["gene"])  # so that a gene's name is one object, and not one a variant
            names = {
                "variant_id": ("row", rows["variant_id"].to_numpy(object)),
                "gene": ("row", genes.to_numpy(object)[gene]),
            }
            self.posterior[group] = effects.to_dataset().assign_coords(names)

    @property
    def model(self) -> pm.Model | None:
        """The PyMC model that was fitted; None for results read from disk."""
        return self.fitted.model if self.fitted else None

    def probability_above(self, threshold: float) -> pd.Series:
        """Give each row of `variants` its posterior probability of an effect above a threshold; NaN if not modelled.

        The threshold is an odds ratio, or for a quantitative trait a `beta` in residual standard deviations.
        """
        return posterior_effects.probability_beyond(self, threshold, above=True)

    def probability_below(self, threshold: float) -> pd.Series:
        """Like `probability_above`, for protective effects: the probability of an effect below a threshold."""
        return posterior_effects.probability_beyond(self, threshold, above=False)

    def penetrance(self, prevalence: float) -> pd.DataFrame:
        """Give each row of `variants` the relative risk and penetrance of its `genotype`, for a binary trait.

        They are posterior means and 95% intervals, over causal and not causal. Columns ending in `_homozygous` give
        them for two alleles. `prevalence` is the risk in the population, which non-carriers are taken to have.
        """
        return posterior_effects.penetrance(self, prevalence)

    def discoveries(self, fdr: float = DEFAULT_FDR) -> pd.DataFrame:
        """List the most probable variants, as many as a Bayesian false discovery rate allows.

        A variant in several genes counts once, by its highest `pip`. Variants of equal `pip` enter together or not
        at all. A prior that gives no probabilities, such as `normal`, is an `InputError`.

        Parameters
        ----------
        fdr : the most that the list's mean of 1 - `pip` may be

        Returns
        -------
        Rows of `variants`, the most probable first, with `expected_fdr`: the rate of the list that ends there.
        """
        return posterior_effects.discoveries(self.variants, fdr)

    def add_answers(
        self, *, fdr: float = DEFAULT_FDR, odds_ratio_above: float | None = None, prevalence: float | None = None
    ) -> None:
        """Add answers to `variants` and the report, as `hiervar run` does. They replace those added earlier.

        Parameters
        ----------
        fdr : for the column `discovered`, which is left out if the prior gives no probabilities
        odds_ratio_above : for the column `probability_above`
        prevalence : for the columns of relative risk and penetrance
        """
        posterior_effects.check_requests(
            fdr=fdr, odds_ratio_above=odds_ratio_above, prevalence=prevalence, family=self.family
        )
        answers = ["discovered", "probability_above", *RISKS, *HOMOZYGOUS_RISKS]
        variants = self.variants.drop(columns=answers, errors="ignore")
        if variants["pip"].notna().any():
            variants["discovered"] = variants["variant_id"].isin(self.discoveries(fdr)["variant_id"])
        if odds_ratio_above is not None:
            variants["probability_above"] = self.probability_above(odds_ratio_above)
        if prevalence is not None:
            risks = self.penetrance(prevalence).drop(columns=posterior_effects.KEY)
            variants[list(risks)] = risks
        self.variants = variants
        self.info["options"] |= {"fdr": fdr, "odds_ratio_above": odds_ratio_above, "prevalence": prevalence}

    def full_model(self, gene: str | None = None) -> pm.Model:
        """Build a gene's individual-level PyMC model: slow, exact, and the one to extend.

        The gene need not be named if the fit has no other. It is taken to matter, and the hyperparameters learn from it
        alone. The model has the prior's own variables, `gene_regime` and `gene_scale` (if the prior has several),
        `causal` (if it is sparse) and `beta` by variant, and `covariate_shift` from the null model's coefficients.
        """
        from hiervar.model.checks.full_model import full_model

        return full_model(self._fitted_for("full_model"), gene)

    def prior_predictive(self, draws: int = 500) -> DataTree:
        """Simulate `draws` data sets from the prior, in the form that `posterior_predictive` gives."""
        from hiervar.model.checks.predictive import prior_predictive

        return prior_predictive(self._fitted_for("prior_predictive"), draws)

    def posterior_predictive(self, draws: int = 500) -> DataTree:
        """Simulate `draws` data sets from the fitted model, in the group `posterior_predictive` beside `observed_data`.

        A binary trait has `case_carriers` by variant and `gene_case_carriers` by gene, which counts a person once.
        A quantitative trait has `mean_residual` and `gene_mean_residual`, on the model's rank-normalised scale.
        """
        from hiervar.model.checks.predictive import posterior_predictive

        return posterior_predictive(self._fitted_for("posterior_predictive"), draws)

    def prior_sensitivity(self) -> pd.DataFrame:
        """Tabulate how far the answers move under other priors, whose hyperparameters are learned afresh.

        There is a row per `change` and variant, starting with the fit itself as "none". Each of `gene_log10_bf`, `pip`
        and `z` has its difference from the fit beside it, as in `pip_change`.
        """
        from hiervar.model.checks.sensitivity import prior_sensitivity

        return prior_sensitivity(self._fitted_for("prior_sensitivity"))

    def leave_one_out(self, gene: str | None = None) -> pd.DataFrame:
        """Tabulate a gene's evidence without each variant in turn. The gene need not be named if the fit has no other.

        Each variant has the gene's `log10_bf_without` it, and the `change`, which is negative if it supports the gene.
        """
        from hiervar.model.checks.sensitivity import leave_one_out

        return leave_one_out(self._fitted_for("leave_one_out"), gene)

    def _fitted_for(self, method: str) -> FittedModel:
        if self.fitted is None:
            raise InputError(
                f"{method} needs the study's data, which saved results do not hold. "
                "Fit again with hiervar.finemap or hiervar.prioritize, and call it on that result."
            )
        return self.fitted

    def plot(self, gene: str | None = None, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw each variant's probability of being causal along a gene, above its score and its carriers.

        Parameters
        ----------
        gene : by default, the gene with the most evidence
        ax : the axes to draw on; by default those of a new figure
        options : `score`, `axis` and `labels`, as for `hiervar.plots.gene_view`
        """
        from hiervar.plots import gene_view

        return gene_view(self, gene, ax=ax, **options)

    def _write(self, folder: Path, files: Sequence[str], info: RunInfo) -> None:
        from hiervar.report.page import render
        from hiervar.report.top_rows import gene_table

        super()._write(folder, files, info)
        # HDF5 crashes the process if a write fails, as on a full disk, so it writes to memory.
        with BytesIO() as memory:
            self.posterior.to_netcdf(memory, engine="h5netcdf")
            (folder / POSTERIOR).write_bytes(memory.getvalue())
        write_json(self.prior, folder / PRIOR)
        (folder / REPORT).write_text(render(replace(self, info=info)), encoding="utf-8")
        shown = gene_table(self)
        write_table(pd.DataFrame(shown.rows, columns=[column.label for column in shown.columns]), folder / GENE_TABLE)


def read_results(folder: str | Path) -> Scan | Fit:
    """Read back the folder that `save`, `hiervar run` or `hiervar screen` wrote, which holds run.json.

    It gives a `Fit` if the model was run, and otherwise a `Scan`. That is all in memory, so the files may be replaced.
    """
    folder = Path(folder).expanduser()
    record = read_record(folder)
    names = [*TABLES, *["cohorts"] * (BY_COHORT in record["files"])]
    tables = {name: read_saved_table(folder / f"{name}.tsv", record["columns"][name]) for name in names}
    if POSTERIOR not in record["files"]:
        return Scan(**tables, info=record["info"])

    from xarray import load_datatree

    posterior = load_datatree(folder / POSTERIOR, engine="h5netcdf")
    return Fit(**tables, info=record["info"], posterior=posterior, prior=read_json(folder / PRIOR))
