"""From a study to results: `screen`, `prioritize`, `finemap` and `lamp`.

Every keyword is spelt out, in each overload too, because that is all that `help` and an editor can show. The
overloads only repeat the signature below them, which a test checks, so they are set close.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import wraps
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, overload

from hiervar.association.sets.masks import Mask
from hiervar.association.sets.skat_kernels import Kernel
from hiervar.base.errors import InputError, suggestion
from hiervar.base.locks import locked
from hiervar.base.workers import Progress
from hiervar.glow import EffectSizeModel, ImportanceModel
from hiervar.pipeline.fit import Fit, Scan
from hiervar.pipeline.run import each_trait, folder_name
from hiervar.pipeline.settings import PriorChoice, Settings
from hiervar.study.study import Study


def _suggests_keywords[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> R:
        known = signature(function).parameters
        for name in keywords.keys() - known.keys():
            advice = "Give it to `load`." if name == "max_maf" else suggestion(name, known)
            raise TypeError(f"{function.__name__} has no option {name!r}. {advice}")
        return function(*args, **keywords)

    return call


@overload
def screen(
    study: Study, *, genes: str | Sequence[str] | None = None, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    tests: str | Sequence[str] | None = None, collapse_mac: int = 10, rule: str = "default",
    weights: str | tuple[float, float] | None = None, kernel: Kernel | None = None,
    masks: Mapping[str, Mask] | None = None, maf_cutoffs: str | Sequence[float | str] | None = None,
    correction: str | None = None, min_study_carriers: int = 0, seed: int = 1, jobs: int | None = None,
    scheduler: Any = None, checkpoint: str | Path | None = None, progress: Progress | None = None,
) -> Scan: ...  # fmt: skip
@overload
def screen(
    study: Mapping[str, Study], *, genes: str | Sequence[str] | None = None, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    tests: str | Sequence[str] | None = None, collapse_mac: int = 10, rule: str = "default",
    weights: str | tuple[float, float] | None = None, kernel: Kernel | None = None,
    masks: Mapping[str, Mask] | None = None, maf_cutoffs: str | Sequence[float | str] | None = None,
    correction: str | None = None, min_study_carriers: int = 0, seed: int = 1, jobs: int | None = None,
    scheduler: Any = None, checkpoint: str | Path | None = None, progress: Progress | None = None,
) -> dict[str, Scan]: ...  # fmt: skip
@_suggests_keywords
def screen(
    study: Study | Mapping[str, Study],
    *,
    genes: str | Sequence[str] | None = None,
    scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None,
    background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None,
    importance: ImportanceModel | str | Path | None = None,
    tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10,
    rule: str = "default",
    weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None,
    masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None,
    correction: str | None = None,
    min_study_carriers: int = 0,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> Scan | dict[str, Scan]:
    """Test every variant and every gene.

    Parameters
    ----------
    study : from `load`, `load_counts` or `Study.from_arrays`. A dictionary of traits from `load` gives one of results.
    genes : the genes to analyse; all by default
    scores : the score columns to use; by default the known scores present
    condition_on : variants whose genotypes join the covariates, as chrom:pos:ref:alt or by the file's own ids
    background : "auto" learns what no effect looks like in this study and judges variants against it; None does not
    effect_sizes : GLOW's model of effect size B, or its file
    importance : GLOW's model of importance PI, or its file
    tests : such as "default,firth"; the default is score, spa, binomirare, burden, skat, skato, acatv and recessive
    collapse_mac : set tests pool the variants with at most this many minor alleles; 0 turns pooling off
    rule : how a binary trait's headline test is chosen: "default" or "sofer-guo"
    weights : of variants in set tests: a column of the annotations, or a Beta density's parameters; by default 1, 25
    kernel : adds SKAT with "linear", "ibs", "ibs_weighted", "quadratic", "gaussian" or a function as its kernel
    masks : in place of the default masks, each name's condition, such as "cadd > 25", or function of the variants
    maf_cutoffs : frequencies below the study's `max_maf`, or "singleton", at which every mask is tested again
    correction : adds `p_adjusted` by "bonferroni", "holm", "hochberg", "bh", "by" or "tarone"
    min_study_carriers : in pooled data, leave out variants with fewer carriers in the study with most cases
    seed : the same seed gives the same results
    jobs : the number of processes; by default every core, if the study is large enough to gain
    scheduler : the address of a Dask scheduler, or a client, to work on a cluster
    checkpoint : a folder in which to keep finished chunks. The same call again goes on from them.
    progress : called with a stage's name, steps done and steps in all

    Examples
    --------
    >>> study = hv.evaluate.simulate_cohort(genes=3, causal_genes=1).study()
    >>> scan = hv.screen(study, tests="default,firth")
    >>> scan.genes.nsmallest(1, "p")["gene"].item()
    'GENE3'
    """
    return _analyse(study, locals())


@overload
def prioritize(
    study: Study, *, genes: str | Sequence[str] | None = None, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab", gene_prior: float | None = None, tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10, rule: str = "default", weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None, masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None, correction: str | None = None, min_study_carriers: int = 0,
    seed: int = 1, jobs: int | None = None, scheduler: Any = None, checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit: ...  # fmt: skip
@overload
def prioritize(
    study: Mapping[str, Study], *, genes: str | Sequence[str] | None = None, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab", gene_prior: float | None = None, tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10, rule: str = "default", weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None, masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None, correction: str | None = None, min_study_carriers: int = 0,
    seed: int = 1, jobs: int | None = None, scheduler: Any = None, checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> dict[str, Fit]: ...  # fmt: skip
@_suggests_keywords
def prioritize(
    study: Study | Mapping[str, Study],
    *,
    genes: str | Sequence[str] | None = None,
    scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None,
    background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None,
    importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab",
    gene_prior: float | None = None,
    tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10,
    rule: str = "default",
    weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None,
    masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None,
    correction: str | None = None,
    min_study_carriers: int = 0,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit | dict[str, Fit]:
    """Screen the genes, then fit the hierarchical model to all of them together.

    Parameters
    ----------
    study : from `load`, `load_counts` or `Study.from_arrays`. A dictionary of traits from `load` gives one of results.
    genes : the genes to analyse; all by default
    scores : the score columns to use; by default the known scores present
    condition_on : variants whose genotypes join the covariates, as chrom:pos:ref:alt or by the file's own ids
    background : "auto" learns what no effect looks like in this study and judges variants against it; None does not
    effect_sizes : GLOW's model of effect size B, or its file
    importance : GLOW's model of importance PI, or its file
    prior : "spike_slab", "normal", a function written in PyMC, a Python file that defines `prior`, or a prior.json
    gene_prior : the prior probability that a gene matters. By default it follows from the number of genes in the input.
    tests : such as "default,firth"; the default is score, spa, binomirare, burden, skat, skato, acatv and recessive
    collapse_mac : set tests pool the variants with at most this many minor alleles; 0 turns pooling off
    rule : how a binary trait's headline test is chosen: "default" or "sofer-guo"
    weights : of variants in set tests: a column of the annotations, or a Beta density's parameters; by default 1, 25
    kernel : adds SKAT with "linear", "ibs", "ibs_weighted", "quadratic", "gaussian" or a function as its kernel
    masks : in place of the default masks, each name's condition, such as "cadd > 25", or function of the variants
    maf_cutoffs : frequencies below the study's `max_maf`, or "singleton", at which every mask is tested again
    correction : adds `p_adjusted` by "bonferroni", "holm", "hochberg", "bh", "by" or "tarone"
    min_study_carriers : in pooled data, leave out variants with fewer carriers in the study with most cases
    seed : the same seed gives the same results
    jobs : the number of processes; by default every core, if the study is large enough to gain
    scheduler : the address of a Dask scheduler, or a client, to work on a cluster
    checkpoint : a folder in which to keep finished chunks. The same call again goes on from them.
    progress : called with a stage's name, steps done and steps in all

    Examples
    --------
    >>> study = hv.evaluate.simulate_cohort(genes=3, causal_genes=1).study()
    >>> fit = hv.prioritize(study, scores=["consequence", "cadd"])
    >>> fit.variants.nlargest(1, "pip")["gene"].item()
    'GENE3'
    """
    return _analyse(study, locals())


run = prioritize


@overload
def finemap(
    study: Study, gene: str | None = None, *, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab", gene_prior: float | None = None, tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10, rule: str = "default", weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None, masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None, correction: str | None = None, min_study_carriers: int = 0,
    seed: int = 1, jobs: int | None = None, scheduler: Any = None, checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit: ...  # fmt: skip
@overload
def finemap(
    study: Mapping[str, Study], gene: str | None = None, *, scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None, background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None, importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab", gene_prior: float | None = None, tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10, rule: str = "default", weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None, masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None, correction: str | None = None, min_study_carriers: int = 0,
    seed: int = 1, jobs: int | None = None, scheduler: Any = None, checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> dict[str, Fit]: ...  # fmt: skip
@_suggests_keywords
def finemap(
    study: Study | Mapping[str, Study],
    gene: str | None = None,
    *,
    scores: str | Sequence[str] | None = None,
    condition_on: str | Sequence[str] | None = None,
    background: str | None = "auto",
    effect_sizes: EffectSizeModel | str | Path | None = None,
    importance: ImportanceModel | str | Path | None = None,
    prior: PriorChoice = "spike_slab",
    gene_prior: float | None = None,
    tests: str | Sequence[str] | None = None,
    collapse_mac: int = 10,
    rule: str = "default",
    weights: str | tuple[float, float] | None = None,
    kernel: Kernel | None = None,
    masks: Mapping[str, Mask] | None = None,
    maf_cutoffs: str | Sequence[float | str] | None = None,
    correction: str | None = None,
    min_study_carriers: int = 0,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit | dict[str, Fit]:
    """Screen one gene, and fit the hierarchical model to it.

    Parameters
    ----------
    study : from `load`, `load_counts` or `Study.from_arrays`. A dictionary of traits from `load` gives one of results.
    gene : need not be named if the study has no other
    scores : the score columns to use; by default the known scores present
    condition_on : variants whose genotypes join the covariates, as chrom:pos:ref:alt or by the file's own ids
    background : "auto" learns what no effect looks like in this study and judges variants against it; None does not
    effect_sizes : GLOW's model of effect size B, or its file
    importance : GLOW's model of importance PI, or its file
    prior : "spike_slab", "normal", a function written in PyMC, a Python file that defines `prior`, or a prior.json
    gene_prior : the prior probability that a gene matters. By default it follows from the number of genes in the input.
    tests : such as "default,firth"; the default is score, spa, binomirare, burden, skat, skato, acatv and recessive
    collapse_mac : set tests pool the variants with at most this many minor alleles; 0 turns pooling off
    rule : how a binary trait's headline test is chosen: "default" or "sofer-guo"
    weights : of variants in set tests: a column of the annotations, or a Beta density's parameters; by default 1, 25
    kernel : adds SKAT with "linear", "ibs", "ibs_weighted", "quadratic", "gaussian" or a function as its kernel
    masks : in place of the default masks, each name's condition, such as "cadd > 25", or function of the variants
    maf_cutoffs : frequencies below the study's `max_maf`, or "singleton", at which every mask is tested again
    correction : adds `p_adjusted` by "bonferroni", "holm", "hochberg", "bh", "by" or "tarone"
    min_study_carriers : in pooled data, leave out variants with fewer carriers in the study with most cases
    seed : the same seed gives the same results
    jobs : the number of processes; by default every core, if the study is large enough to gain
    scheduler : the address of a Dask scheduler, or a client, to work on a cluster
    checkpoint : a folder in which to keep finished chunks. The same call again goes on from them.
    progress : called with a stage's name, steps done and steps in all

    Examples
    --------
    >>> study = hv.evaluate.simulate_cohort(genes=3, causal_genes=1).study()
    >>> fit = hv.finemap(study, "GENE3")
    >>> fit.genes["probability"].item() > 0.9
    True
    """
    keywords = locals() | {"genes": gene}
    for each in _studies(study).values():
        if gene is None and (names := each.variants["gene"].unique()).size > 1:
            raise InputError(f"The study has {len(names)} genes. Name one, such as {names[0]!r}, or use prioritize.")
    return _analyse(study, keywords)


def _studies(study: Study | Mapping[str, Study]) -> Mapping[str, Study]:
    studies = study if isinstance(study, Mapping) else {"": study}
    if not studies or not all(isinstance(each, Study) for each in studies.values()):
        raise TypeError("Give a Study, or a dictionary of them, from hiervar.load or load_counts.")
    return studies


def _analyse(study: Study | Mapping[str, Study], keywords: Mapping[str, Any]) -> Any:
    studies = _studies(study)
    settings = Settings.of(keywords, next(iter(studies.values())).max_maf)
    checkpoint = settings.running.checkpoint
    with locked(checkpoint) if checkpoint else nullcontext():
        if isinstance(study, Study):
            return dict(each_trait(studies, settings, {"": checkpoint}))[""]
        # Several traits' chunks wait on disk, so that memory does not grow with their number.
        with TemporaryDirectory(prefix="hiervar-") as scratch:
            folders = {trait: Path(checkpoint or scratch, folder_name(trait)) for trait in studies}
            return dict(each_trait(studies, settings, folders))
