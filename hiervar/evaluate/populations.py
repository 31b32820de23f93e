"""Genotypes without a trait: simulated, or the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, hstack

from hiervar.base.errors import InputError
from hiervar.core.known_scores import SET_LABEL
from hiervar.core.variant_keys import KEY_COLUMNS, NO_CHROMOSOME
from hiervar.evaluate.cohorts import check_settings, person_ids, random_stream, simulate_annotations, simulate_genotypes
from hiervar.io.genotypes.detect import GenotypeFiles, GenotypePaths
from hiervar.study.load import load
from hiervar.study.study import Study

_SITES_AT_ONCE = 2000  # so that common variants, which are dropped, never fill the memory


@dataclass(frozen=True)
class Population:
    """People and their rare variants, on which any number of traits can be simulated.

    Attributes
    ----------
    dosage : people x variants, in ALT alleles
    ids : one per person
    annotations : one row per variant, with its `gene` and scores
    """

    dosage: csc_array
    ids: list[str]
    annotations: pd.DataFrame


def simulate_population(
    *,
    people: int = 5000,
    genes: int = 1,
    variants_per_gene: int = 100,
    max_maf: float = 0.01,
    spectrum: float = 2.0,
    seed: int = 1,
) -> Population:
    """Simulate unrelated people with independent rare variants, each with a made-up CADD score.

    Parameters
    ----------
    people, genes, variants_per_gene : the size of the study
    max_maf : the highest frequency, though a singleton is always allowed
    spectrum : the chance that a variant has k alleles falls as k to this power. 2 gives about 61% singletons, 1 is
        neutral variation in a population of constant size, and 0 makes all counts equally likely.
    seed : the same seed gives the same population
    """
    check_settings(people=people, genes=genes, variants_per_gene=variants_per_gene, max_maf=max_maf, spectrum=spectrum)
    rng = random_stream(seed, "population")
    annotations = simulate_annotations(genes, variants_per_gene, rng)[0].drop(columns="consequence")
    counts = np.arange(1, max(int(2 * people * max_maf), 1) + 1)
    weights = counts ** -float(spectrum)
    alleles = rng.choice(counts, len(annotations), p=weights / weights.sum())
    return Population(simulate_genotypes(people, alleles, rng), person_ids(people), annotations)


def load_population(
    genotypes: Study | GenotypePaths,
    *,
    gene: str | Sequence[str] | None = None,
    scores: str | Sequence[str] | None = None,
    **inputs: Any,
) -> Population:
    """Take the rare variants of real genotypes, with their linkage, frequencies and scores.

    A variant is kept if it is in a gene, has a carrier, and its ALT allele is no commoner than `max_maf`. One that is
    in several genes counts in the first. A missing call counts as no allele.

    Parameters
    ----------
    genotypes : a study, whose trait is ignored, or files as for `hiervar.load`
    gene : only these genes
    scores : columns of the annotations to keep besides the known scores
    **inputs : with files, `annotations`, `genes` and `max_maf` as for `hiervar.load`
    """
    if isinstance(genotypes, Study) and inputs:
        raise InputError(f"A study has its own {', '.join(inputs)}. Give that to `load`, or give genotype files here.")
    study = genotypes if isinstance(genotypes, Study) else _without_trait(genotypes, inputs)
    if study.counts_only:
        raise InputError("Carrier counts do not say who carries what, so no trait can be simulated on them.")
    catalogue = study.catalogue(gene, scores)
    sites, blocks, kept = catalogue.sites, [], []
    for start in range(0, len(sites), _SITES_AT_ONCE):
        calls = study.read(sites.iloc[start : start + _SITES_AT_ONCE])
        rare = np.flatnonzero(calls.usable & (calls.carriers > 0) & (calls.maf <= study.max_maf) & ~calls.flipped)
        blocks.append(calls.best_guess[:, rare])
        kept += (start + rare).tolist()
    if not kept:
        raise InputError(f"No variant in these genes has a carrier and a frequency up to max_maf ({study.max_maf:g}).")
    keys = sites.loc[kept, ["variant_id"] if (sites["chrom"] == NO_CHROMOSOME).any() else KEY_COLUMNS]
    described = catalogue.variants.drop_duplicates("site").set_index("site")
    annotations = keys.join(described.drop(columns=["variant_id", SET_LABEL], errors="ignore"))
    return Population(hstack(blocks, format="csc"), study.samples.ids.tolist(), annotations.reset_index(drop=True))


def _without_trait(genotypes: GenotypePaths, inputs: dict[str, Any]) -> Study:
    ids = GenotypeFiles(genotypes).ids
    stand_in = pd.DataFrame({"id": ids, "trait": np.arange(len(ids)) + 0.5})
    return cast(Study, load(genotypes=genotypes, phenotypes=stand_in, trait="trait", id_column="id", **inputs))
