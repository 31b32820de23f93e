"""LAMP on one gene of a study."""

from __future__ import annotations

import numpy as np

from hiervar.association.sets import lamp as combinations
from hiervar.base.errors import InputError
from hiervar.base.text import counted
from hiervar.base.workers import Workers, silent
from hiervar.core.genotypes import is_rare_and_called
from hiervar.pipeline.confounding import look_for_confounding
from hiervar.study.study import Study


def lamp(study: Study, gene: str | None = None, *, alpha: float = 0.05) -> combinations.Lamp:
    """Find the combinations of a gene's rare variants whose joint carriers have an excess of cases.

    Covariates are not used, so ancestry or pooled studies can confound the result.

    Parameters
    ----------
    gene : need not be named if the study has no other
    alpha : the family-wise error rate within the gene
    """
    if study.counts_only:
        raise InputError("LAMP needs genotypes: counts do not say which variants share carriers.")
    kinship = look_for_confounding(study, Workers(), silent, learning=False).kinship.related
    if kinship is not None:
        raise InputError(
            f"LAMP cannot allow for relatives, and the study has {counted(kinship.nnz // 2, 'pair')} of them. Keep one "
            "person of each family, or load with kinship=None to ignore them."
        )
    catalogue = study.catalogue(gene)
    if len(names := catalogue.variants["gene"].unique()) > 1:
        raise InputError(f"LAMP tests one gene, but there are {len(names)}. Name one, such as {names[0]!r}.")
    variants = catalogue.variants.sort_values("site")
    genotypes = study.read(catalogue.sites.loc[variants["site"]])
    fit = is_rare_and_called(genotypes.maf, genotypes.missing_share, study.max_maf)
    rare = np.flatnonzero(fit & ~genotypes.poorly_imputed)
    ids = variants["variant_id"].to_numpy()[rare]
    return combinations.lamp(genotypes.best_guess[:, rare], study.samples.y, alpha=alpha, names=ids)
