"""From a study to results: `screen`, `finemap`, `prioritize` and `run`."""

from __future__ import annotations

from dataclasses import fields
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from hiervar.association.annotations import relevance_columns
from hiervar.association.corrections import add_adjusted_p
from hiervar.association.multiple import false_discovery_q
from hiervar.association.null import NullModel, fit_null
from hiervar.association.screen import ScreenOptions
from hiervar.bayes.curves import Curves
from hiervar.chunks import ChunkWork, in_model, model_null, split
from hiervar.conditioning import FLANK, GeneGenotypes, common_signals, named_covariates
from hiervar.errors import InputError, suggestion
from hiervar.exports.sites import contig_names
from hiervar.inputs.exclusions import excluded
from hiervar.progress import Progress, silent
from hiervar.quality import quality_warnings
from hiervar.results import Fit, Scan
from hiervar.screen_inputs import Names, option_warnings, screen_catalogue
from hiervar.study import Catalogue, Study, as_names

if TYPE_CHECKING:
    from hiervar.bayes.choice import PriorChoice


def screen(
    study: Study,
    *,
    genes: Names = None,
    scores: Names = None,
    condition_on: Names = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scan:
    """Test every variant and every gene.

    Parameters
    ----------
    genes : names of the genes to test; all by default
    scores : score columns to carry into the results; by default the known scores present
    condition_on : variants whose genotypes join the covariates, as chrom:pos:ref:alt or by the file's own ids
    progress : called with a stage's name, steps done and steps in all
    **options : `tests`, `collapse_mac`, `rule`, `weights`, `kernel`, `masks`, `maf_cutoffs`, `seed`, `correction` and
        `min_study_carriers`; see `hiervar.association.options.ScreenOptions` or docs/screen.md
    """
    settings = _settings(study, options)
    with threadpool_limits(1):
        catalogue = screen_catalogue(study, genes, scores, settings)
        scan, _ = _Analysis(study, catalogue, settings, condition_on, progress).screen()
    scan.variants.pop("site")
    return scan


def prioritize(
    study: Study,
    *,
    genes: Names = None,
    scores: Names = None,
    condition_on: Names = None,
    prior: PriorChoice = "spike_slab",
    gene_prior: float = 0.5,
    progress: Progress | None = None,
    **options: Any,
) -> Fit:
    """Screen the genes, then fit the hierarchical model to all of them together.

    Parameters
    ----------
    scores : the scores that inform the prior; by default the known scores present
    prior : "spike_slab", "normal", a function written in PyMC, a Python file that defines `prior`, or a prior.json
    gene_prior : the prior probability that the gene matters, if there is only one; among several it is learned

    The other parameters are those of `screen`, whose `seed` also serves the model.
    """
    from hiervar.bayes.choice import choose_prior
    from hiervar.bayes.tables import add_model  # PyMC loads here, and never for a screen

    if not (isinstance(gene_prior, Real) and 0 < gene_prior < 1):
        raise InputError(f"gene_prior is a probability above 0 and below 1, not {gene_prior!r}.")
    settings = _settings(study, options)
    chosen = choose_prior(prior)
    scores = chosen.scores(as_names(scores), binary=study.samples.binary)
    with threadpool_limits(1):
        catalogue = screen_catalogue(study, genes, scores, settings, FLANK)
        analysis = _Analysis(study, catalogue, settings, condition_on, progress)
        fit = add_model(
            *analysis.screen_with_curves(), chosen, float(gene_prior), int(settings.seed), analysis.progress
        )
    fit.variants.pop("site")
    return fit


def finemap(study: Study, gene: str | None = None, **options: Any) -> Fit:
    """Fit the model to one gene, which need not be named if the study has no other. Options are as for `prioritize`."""
    if gene is None and (names := study.variants["gene"].unique()).size > 1:
        raise InputError(f"The study has {len(names)} genes. Name one, such as {names[0]!r}, or use prioritize.")
    return prioritize(study, genes=gene, **options)


def _settings(study: Study, options: dict[str, Any]) -> ScreenOptions:
    if "max_maf" in options:
        raise TypeError("max_maf belongs to the study. Give it to `load`, or give lower ones here as maf_cutoffs.")
    known = [field.name for field in fields(ScreenOptions) if field.name != "max_maf"]
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"There is no option called {unknown[0]!r}. {suggestion(unknown[0], known)}")
    if options.get("min_study_carriers") and (study.samples.studies is None or not study.samples.binary):
        raise InputError("min_study_carriers needs a binary trait and each person's study: --study (study= in `load`).")
    return ScreenOptions(max_maf=study.max_maf, **options)


class _Analysis:
    """A study's null model and chosen genes, and the passes over their genotypes."""

    def __init__(
        self, study: Study, catalogue: Catalogue, options: ScreenOptions, condition_on: Names, progress: Progress | None
    ) -> None:
        self.study, self.catalogue, self.options, self.progress = study, catalogue, options, progress or silent
        samples, names = study.samples, as_names(condition_on)
        named = named_covariates(study, names) if names else samples.covariates[[]]
        self.conditioned = list(named.columns)
        self.null = fit_null(samples.y, pd.concat([samples.covariates, named], axis=1), binary=samples.binary)

    def screen(self, curves_from: NullModel | None = None) -> tuple[Scan, list[Curves]]:
        catalogue, work = self.catalogue, ChunkWork(self.study, self.null, self.options, curves_from)
        variants = catalogue.variants[~catalogue.variants["variant_id"].isin(self.conditioned)]
        chunks, results = list(split(variants, catalogue.sites)), []
        for done, chunk in enumerate(chunks):
            self.progress("Screening", done, len(chunks))
            results.append(work(chunk))
        self.progress("Screening", len(chunks), len(chunks))

        def gather(name: str) -> pd.DataFrame:
            tables = [getattr(screened, name) for screened, _ in results]
            return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)

        if not any(len(screened.variants) for screened, _ in results):
            enough = " and has min_study_carriers carriers" if self.options.min_study_carriers else ""
            raise InputError(
                f"No variant in these genes varies among the people analysed{enough}, so there is nothing to test."
            )
        genes = gather("genes")
        genes.insert(genes.columns.get_loc("neg_log10_p") + 1, "q", false_discovery_q(genes["p"].to_numpy()))
        left_out = [catalogue.excluded, excluded("variant", self.conditioned, "conditioned on"), gather("excluded")]
        info = _describe(self.study, catalogue, self.options)
        info["options"]["condition_on"] = self.conditioned
        if genes["n_variants"].sum() == 0:
            info["warnings"].append("No gene has a rare, well-called variant. The reasons are in `excluded`.")
        scan = Scan(
            variants=gather("variants").drop(columns=relevance_columns(variants)),
            genes=genes,
            masks=gather("masks"),
            excluded=pd.concat(left_out).drop_duplicates(ignore_index=True).astype("str"),
            info=info,
        )
        if self.options.correction:
            add_adjusted_p(scan.variants, "variant_id", self.options.correction)
            add_adjusted_p(scan.genes, "gene", self.options.correction)
        info["warnings"] += quality_warnings(scan.variants, scan.excluded) + option_warnings(
            scan, catalogue, self.options
        )
        return scan, [part for _, part in results if part is not None]

    def screen_with_curves(self) -> tuple[Scan, pd.DataFrame, Curves, GeneGenotypes | None]:
        """Screen. Also returns the model's variants, their curves allowing for common signals, and a gene reader."""
        null, study = model_null(self.null), self.study
        scan, parts = self.screen(null)
        curves, rare = Curves.join(parts), scan.variants[in_model(scan.variants, study.max_maf)]
        if rare.empty:
            maf, missing = scan.variants[["maf", "missing"]].min()
            raise InputError(
                f"No variant is both rare and well called. max_maf is {study.max_maf:g} and the lowest frequency "
                f"{maf:.3g}; the smallest share of missing calls is {missing:.0%}."
            )
        if study.counts_only:
            return scan, rare, curves, None
        signals = common_signals(study, self.catalogue, scan.variants, self.null, self.progress)
        reader = GeneGenotypes(study, self.catalogue.sites, signals, rare[["site", "gene", "chrom", "pos"]], null)
        scan.genes["adjusted_for"] = reader.adjust(curves).reindex(scan.genes["gene"]).array
        return scan, rare, curves, reader


def _describe(study: Study, catalogue: Catalogue, options: ScreenOptions) -> dict[str, Any]:
    samples = study.samples
    cases = int(samples.y.sum()) if samples.binary else None
    return {
        "trait": samples.trait,
        "binary": samples.binary,
        "people": len(samples.y),
        "cases": cases,
        "controls": None if cases is None else len(samples.y) - cases,
        "covariates": list(samples.covariates.columns),
        "counts_only": study.counts_only,
        "inputs": study.inputs,
        "options": options.record(),
        "scores": list(catalogue.scores),
        "contigs": contig_names(catalogue.sites),
        "notes": list(study.notes),
        "warnings": [],
    }


run = prioritize
