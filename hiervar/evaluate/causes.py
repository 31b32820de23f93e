"""Choose the causal variants, more or less in line with a score."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from hiervar.arrays import Bools, Floats
from hiervar.errors import InputError, suggestion
from hiervar.evaluate.settings import check_settings
from hiervar.scores import KNOWN_SCORES, canonical_name


def choose_causal(
    annotations: pd.DataFrame,
    rng: Generator,
    *,
    causal_share: float,
    causal_genes: int | None,
    score: str,
    score_risk: float,
) -> Bools:
    """Draw each causal gene's variants without replacement, with weights of `score_risk` per SD of the score."""
    check_settings(causal_share=causal_share, causal_genes=causal_genes, score_risk=score_risk)
    gene, names = pd.factorize(annotations["gene"])
    if causal_genes is not None and causal_genes > len(names):
        raise InputError(f"causal_genes is {causal_genes}, but the number of genes is {len(names)}.")
    matters = rng.permutation(len(names)) < (len(names) if causal_genes is None else causal_genes)
    wanted = matters * np.maximum(np.round(causal_share * np.bincount(gene)), causal_share > 0)
    log_weights = 0.0 if score_risk == 1 else np.log(score_risk) * _standardised(annotations, score)
    # The largest of the log weights plus Gumbel noise are a weighted sample without replacement.
    order = pd.Series(log_weights + rng.gumbel(size=len(gene))).groupby(gene).rank(method="first", ascending=False)
    return order.to_numpy() <= wanted[gene]


def _standardised(annotations: pd.DataFrame, score: str) -> Floats:
    """Return standard deviations in the damaging direction. A missing score counts as the mean."""
    name = (canonical_name(score) or score).casefold()
    numeric = annotations.drop(columns="pos", errors="ignore").select_dtypes("number").rename(columns=str.casefold)
    if name not in numeric or not numeric[name].count():
        raise InputError(
            f"The variants have no numeric score {score!r}. {suggestion(score, numeric.dropna(axis=1, how='all'))} "
            "A score_risk of 1 needs none."
        )
    values = numeric[name].astype(float) * (KNOWN_SCORES[name].direction if name in KNOWN_SCORES else 1)
    return ((values - values.mean()) / values.std()).fillna(0).to_numpy()
