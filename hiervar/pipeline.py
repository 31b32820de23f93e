"""From a study to results: `screen`, `finemap`, `prioritize` and `run`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from hiervar.association.multiple import false_discovery_q
from hiervar.association.null import fit_null
from hiervar.association.screen import ScreenOptions
from hiervar.bayes.curves import Curves
from hiervar.chunks import ChunkWork, model_null, split
from hiervar.errors import InputError
from hiervar.progress import Progress, silent
from hiervar.results import Fit, Scan
from hiervar.study import Catalogue, Study, as_names

if TYPE_CHECKING:
    from hiervar.bayes.effects import Prior

type Names = str | Sequence[str] | None


def screen(
    study: Study,
    *,
    genes: Names = None,
    scores: Names = None,
    tests: Names = None,
    collapse_mac: int = 10,
    rule: str = "default",
    progress: Progress | None = None,
) -> Scan:
    """Test every variant and every gene.

    Parameters
    ----------
    genes : names of the genes to test; all by default
    scores : score columns to carry into the results; by default the known scores present
    tests : which tests to run, see docs/screen.md
    collapse_mac : set tests pool the variants with at most this many minor alleles; 0 pools none
    rule : which test gives a variant's `p`: "default" or "sofer-guo"
    progress : called with a stage's name, steps done and steps in all
    """
    options = ScreenOptions(tests=as_names(tests), max_maf=study.max_maf, collapse_mac=collapse_mac, rule=rule)
    with threadpool_limits(1):
        catalogue = study.catalogue(genes, scores)
        scan, _ = _read_genotypes(study, catalogue, options, progress or silent, curves=False)
    scan.variants.pop("site")
    return scan


def prioritize(
    study: Study,
    *,
    genes: Names = None,
    scores: Names = None,
    prior: str | Path | Prior = "spike_slab",
    gene_prior: float = 0.5,
    seed: int = 1,
    tests: Names = None,
    collapse_mac: int = 10,
    rule: str = "default",
    progress: Progress | None = None,
) -> Fit:
    """Screen the genes, then fit the hierarchical model to all of them together.

    Parameters
    ----------
    scores : the scores that inform the prior; by default the known scores present
    prior : "spike_slab" or "normal"
    gene_prior : the prior probability that the gene matters, if there is only one; among several it is learned
    seed : the same seed gives the same results

    The other parameters are those of `screen`.
    """
    from hiervar.bayes.choice import choose_prior
    from hiervar.bayes.tables import add_model  # PyMC loads here, and never for a screen

    if not 0 < gene_prior < 1:
        raise InputError(f"gene_prior is a probability above 0 and below 1, not {gene_prior}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    options = ScreenOptions(tests=as_names(tests), max_maf=study.max_maf, collapse_mac=collapse_mac, rule=rule)
    chosen = choose_prior(prior)
    with threadpool_limits(1):
        catalogue = study.catalogue(genes, scores)
        scan, curves = _read_genotypes(study, catalogue, options, progress or silent, curves=True)
        fit = add_model(scan, Curves.join(curves), chosen, gene_prior, seed, progress or silent)
    fit.variants.pop("site")
    return fit


def finemap(study: Study, gene: str | None = None, **options: Any) -> Fit:
    """Fit the model to one gene, which need not be named if the study has no other. Options are as for `prioritize`."""
    if gene is None and (names := study.variants["gene"].unique()).size > 1:
        raise InputError(f"The study has {len(names)} genes. Name one, such as {names[0]!r}, or use prioritize.")
    return prioritize(study, genes=gene, **options)


def _read_genotypes(
    study: Study, catalogue: Catalogue, options: ScreenOptions, progress: Progress, *, curves: bool
) -> tuple[Scan, list[Curves]]:
    """Make the one pass over the genotypes."""
    samples = study.samples
    null = fit_null(samples.y, samples.covariates, binary=samples.binary)
    work = ChunkWork(study, null, options, model_null(samples, null) if curves else None)
    chunks, results = list(split(catalogue)), []
    for done, chunk in enumerate(chunks):
        progress("Screening", done, len(chunks))
        results.append(work(chunk))
    progress("Screening", len(chunks), len(chunks))

    def gather(name: str) -> pd.DataFrame:
        tables = [getattr(screened, name) for screened, _ in results]
        return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)

    if not any(len(screened.variants) for screened, _ in results):
        raise InputError("No variant in these genes varies among the people analysed, so there is nothing to test.")
    genes = gather("genes")
    genes.insert(genes.columns.get_loc("neg_log10_p") + 1, "q", false_discovery_q(genes["p"].to_numpy()))
    excluded = pd.concat([catalogue.excluded, gather("excluded")]).drop_duplicates(ignore_index=True).astype("str")
    info = _describe(study, catalogue, options)
    scan = Scan(variants=gather("variants"), genes=genes, masks=gather("masks"), excluded=excluded, info=info)
    return scan, [part for _, part in results if part is not None]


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
        "options": asdict(options) | {"tests": options.tests and list(options.tests)},
        "scores": list(catalogue.scores),
        "notes": list(study.notes),
        "warnings": [],
    }


run = prioritize
