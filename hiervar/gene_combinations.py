"""LAMP on the rare variants of one gene."""

import numpy as np

from hiervar.association import combinations
from hiervar.association.sets import MAX_MISSING_SHARE
from hiervar.errors import InputError
from hiervar.study import Study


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
    catalogue = study.catalogue(gene)
    if len(names := catalogue.variants["gene"].unique()) > 1:
        raise InputError(f"LAMP tests one gene, but there are {len(names)}. Name one, such as {names[0]!r}.")
    variants = catalogue.variants.sort_values("site")
    genotypes = study.read(catalogue.sites.loc[variants["site"]])
    rare = np.flatnonzero((genotypes.maf <= study.max_maf) & (genotypes.missing_share < MAX_MISSING_SHARE))
    ids = variants["variant_id"].to_numpy()[rare]
    return combinations.lamp(genotypes.dosage[:, rare], study.samples.y, alpha=alpha, names=ids)
