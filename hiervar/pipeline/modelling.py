"""Fit the model to a screen's rare variants, and add its answers to the screen's tables."""

import numpy as np
import pandas as pd

from hiervar.association.background import INFLATION, MISSING_SHIFT, SCORE, VARIANCE, learn
from hiervar.base.errors import InputError
from hiervar.base.long_arrays import long_table
from hiervar.base.memory import give_back_memory
from hiervar.core.bias import Bias
from hiervar.core.genotypes import HAPLOTYPE
from hiervar.core.known_scores import EFFECT_SIZE
from hiervar.model.curves import Curves
from hiervar.model.fitted import FittedModel
from hiervar.model.gene_summary import describe_genes
from hiervar.model.inheritance.modes import Hints
from hiervar.model.joint.feedback import GeneReader
from hiervar.model.priors.choice import prior_record
from hiervar.model.priors.contract import GeneCount
from hiervar.model.result_tables import gene_columns, posterior_tree, variant_columns
from hiervar.pipeline.conditioning import GeneGenotypes, nearby_signals
from hiervar.pipeline.evidence import in_model
from hiervar.pipeline.fit import Fit, Scan
from hiervar.pipeline.plan import Plan
from hiervar.pipeline.stand_ins import StandIns

# The columns that the model takes, besides the catalogue's.
_COUNTS = ("carriers", "case_carriers", "control_carriers", "homozygotes")
_NEEDED = ("chrom", "pos", *_COUNTS, EFFECT_SIZE, SCORE, VARIANCE, MISSING_SHIFT, INFLATION, HAPLOTYPE)


def add_model(plan: Plan, scan: Scan, curves: Curves) -> Fit:
    """`curves` are those of the scan's variants that are `in_model`."""
    fitted, running = _prepare(plan, scan, curves), plan.settings.running
    give_back_memory()
    diagnostics = fitted.solution(running.workers, running.progress).draws.diagnostics
    fitted.modes(running.workers, running.progress)
    give_back_memory()
    info = scan.info.copy()
    info.update({"seed": fitted.seed, "prior": fitted.prior.name, "diagnostics": diagnostics})
    if not diagnostics["converged"]:
        info["warnings"].append(
            "The model did not converge in the longest run allowed. Its probabilities may be wrong."
        )
    posterior = posterior_tree(fitted)
    draws = posterior["posterior"].to_dataset()
    variants = pd.concat([scan.variants, variant_columns(fitted, scan.variants.index, running.workers.cores)], axis=1)
    genes = scan.genes.join(gene_columns(fitted).join(describe_genes(fitted)), on="gene")
    give_back_memory()
    return Fit(
        variants=variants,
        genes=genes,
        masks=scan.masks,
        excluded=scan.excluded,
        cohorts=scan.cohorts,
        info=info,
        posterior=posterior,
        prior=prior_record(fitted.prior.name, fitted.prior.form, fitted.features, draws, scan.family),
        fitted=fitted,
    )


def _prepare(plan: Plan, scan: Scan, curves: Curves) -> FittedModel:
    """Choose the variants, and let their curves allow for the common signals near each gene."""
    study, catalogue, settings = plan.study, plan.catalogue, plan.settings
    assert settings.model is not None
    modelled = in_model(scan.variants, study.max_maf)
    if not modelled.any():
        maf, missing = scan.variants[["maf", "missing"]].min()
        raise InputError(
            f"No variant is both rare and well called. max_maf is {study.max_maf:g} and the lowest frequency "
            f"{maf:.3g}; the smallest share of missing calls is {missing:.0%}."
        )
    needed = scan.variants.columns.isin([*catalogue.variants.columns, *_NEEDED])
    rare = long_table(scan.variants.loc[modelled, needed])
    bias = _bias(plan, scan, rare)
    reader: GeneReader | None = None
    hints = None
    if study.summarised:
        reader = StandIns(study.summarised, catalogue.sites, rare, plan.nulls.on(None))
    elif not study.counts_only:
        running = settings.running
        signals = nearby_signals(study, catalogue, scan.variants, plan.nulls, running.workers, running.progress)
        autozygosity = plan.confounding.autozygosity
        reader = genotypes = GeneGenotypes(study, catalogue.sites, signals, rare, bias, autozygosity, plan.nulls)
        first = rare.drop_duplicates("gene")
        p_recessive = scan.genes.set_index("gene")["p_recessive"].loc[first["gene"]]
        hints = Hints(p_recessive.to_numpy(), first["chrom"].isin(["X"]).to_numpy())
        scan.genes["adjusted_for"] = genotypes.adjust(curves, running.progress).reindex(scan.genes["gene"]).array
    curves.allow_for(bias)
    return FittedModel(
        variants=rare,
        curves=curves,
        bias=bias,
        read=reader,
        counted=study.counts_only
        if not study.summarised
        else all(c["kind"] == "counts" for c in study.summarised.cohorts),
        hints=hints,
        features=settings.model.prior.features(rare, catalogue.scores),
        prior=settings.model.prior,
        family=study.samples.family,
        case_share=scan.case_share,
        count=_count_genes(plan, rare, settings.model.gene_prior),
        seed=int(settings.tests.seed),
        effect_sizes=settings.selection.glow.effect_sizes is not None,
    )


def _count_genes(plan: Plan, rare: pd.DataFrame, gene_prior: float | None) -> GeneCount:
    """Only a run on chosen genes, without a `gene_prior`, needs to know how many others the input holds."""
    fitted = rare["gene"].nunique()
    if plan.settings.selection.genes is None or gene_prior:
        return GeneCount(fitted, fitted, gene_prior)
    return GeneCount(fitted, max(plan.study.everything()[1]["gene"].nunique(), fitted))


def _bias(plan: Plan, scan: Scan, rare: pd.DataFrame) -> Bias:
    """Pooling an exome's genes, the model would notice what a sample of them cannot show, so it learns from all."""
    if plan.study.summarised:
        return Bias(np.zeros(len(rare)), rare[INFLATION].to_numpy())
    confounding = plan.confounding
    background = start = confounding.background
    if confounding.sampled is not None and rare["site"].nunique() > confounding.sampled:
        background = learn(rare, start, flawed=confounding.flawed)
        scan.info["checks"]["background"] = confounding.background_check(background)
    bias = background.bias(start.moved_to(background, rare))
    return bias._replace(shift=bias.shift + rare[MISSING_SHIFT].to_numpy())
