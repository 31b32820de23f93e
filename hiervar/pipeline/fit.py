"""What the methods return."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from hiervar.base.errors import InputError
from hiervar.base.staging import writable_file
from hiervar.base.text import counted, one_line
from hiervar.base.workers import Workers
from hiervar.core import posterior_effects
from hiervar.core.compact import MODEL_DIGITS, is_large, round_columns
from hiervar.core.result_columns import DEFAULT_FDR, HOMOZYGOUS_RISKS, RISKS, TABLES
from hiervar.core.results import Results
from hiervar.core.variant_keys import build_name
from hiervar.io.files import read_json
from hiervar.io.output.folder import RECORD, read_record
from hiervar.pipeline.result_files import GENE_TABLE, POSTERIOR, PRIOR, REPORT, Saving, read_tables

if TYPE_CHECKING:
    import pymc as pm
    from matplotlib.axes import Axes
    from xarray import DataTree

    from hiervar.model.fitted import FittedModel


@dataclass(kw_only=True, repr=False, eq=False)
class Scan(Results):
    """The screen's tables. `info` holds what `run.json` records about the study and the options.

    The command line sets `fingerprints`, by which `--resume` knows a finished run. If only some genes were read,
    `part_of` is their folder.
    """

    FILES: ClassVar[tuple[str, ...]] = (*(f"{name}.tsv" for name in TABLES), RECORD)

    fingerprints: dict[str, str] = field(default_factory=dict)
    part_of: Path | None = None

    def __str__(self) -> str:
        from hiervar.report.findings import findings, study_size

        if self.part_of:  # the findings are statements about the whole study
            return (
                f"{counted(len(self.genes), 'gene')} and {counted(len(self.variants), 'variant')} from {self.part_of}"
            )
        return "\n".join(map(one_line, [study_size(self), *findings(self)]))

    def _repr_html_(self) -> str | None:
        from hiervar.report.markup import notebook_summary

        return None if self.part_of else notebook_summary(self)

    def save(
        self, folder: str | Path, *, overwrite: bool = False, build: str | None = None, jobs: int | None = None
    ) -> None:
        """Write the results to a folder. If writing fails, the folder stays as it was.

        Parameters
        ----------
        folder : made if need be; other files in it are left alone
        overwrite : replace earlier results, which are otherwise an `InputError`; never an input of the study
        build : the genome build, such as "GRCh38", for the GWAS-SSF and VCF files. Those are written if the variants
            have positions.
        jobs : the most files to write at a time; by default one for each core
        """
        self._require_whole("save")
        saving = Saving(self, self._build(build), self.fingerprints, self.FILES)
        saving.save(Path(folder).expanduser(), overwrite=overwrite, cores=Workers(jobs).cores)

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

        self._require_whole("to_vcf")  # a record speaks for all of its variant's genes
        write_vcf(self.variants, self.info, writable_file(path), self._build(build))

    def _build(self, build: str | None) -> str | None:
        return build_name(build) or self.info.get("build")

    def _require_whole(self, method: str, remedy: str = "") -> None:
        if self.part_of:
            raise InputError(
                f"{method} needs every gene, and these are only some of those in {self.part_of}. "
                f"Call read_results without genes{remedy}."
            )


@dataclass(kw_only=True, repr=False, eq=False)
class Fit(Scan):
    """The screen's tables with the model's columns added, the posterior, and the learned prior (`prior.json`)."""

    FILES: ClassVar[tuple[str, ...]] = (*Scan.FILES, POSTERIOR, PRIOR, REPORT, GENE_TABLE)

    posterior: DataTree = field()
    fitted: FittedModel | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Row numbers hold only until the user sorts the table, so the effects take their variants' names at once.
        for group in posterior_effects.GROUPS:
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
        self._require_whole("discoveries", ", or use the column `discovered`, which marks the whole study's list")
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
        self._require_whole("add_answers", ", or call penetrance or probability_above")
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
        if is_large(variants):
            round_columns(variants, [name for name in answers if name in variants], MODEL_DIGITS)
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


def read_results(folder: str | Path, *, genes: str | Iterable[str] | None = None) -> Scan | Fit:
    """Read back the folder that `save`, `hiervar run` or `hiervar screen` wrote, which holds run.json.

    It gives a `Fit` if the model was run, and otherwise a `Scan`. That is all in memory, so the files may be replaced.

    Parameters
    ----------
    folder : the results
    genes : one or several genes whose rows and effects to read alone, which is quick even for an exome. The column
        `discovered` then marks the whole study's list, and methods that need every gene are an `InputError`.
    """
    folder = Path(folder).expanduser()
    record = read_record(folder)
    names = None if genes is None else [genes] if isinstance(genes, str) else list(map(str, genes))
    parts = read_tables(folder, record, names)
    parts.update(info=record["info"], part_of=None if names is None else folder)
    if POSTERIOR not in record["files"]:
        return Scan(**parts)

    from hiervar.io.output.posterior_file import read_posterior

    return Fit(**parts, posterior=read_posterior(folder / POSTERIOR, names), prior=read_json(folder / PRIOR))
