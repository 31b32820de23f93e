"""Studies of sibships and unrelated people, with rare variants dropped through the families."""

import numpy as np
import pandas as pd
from scipy.sparse import block_diag, csc_array, csr_array, eye_array


def sibships(families, size, unrelated=0):
    """Return the kinship of sibships of one size, followed by unrelated people."""
    blocks = [csr_array(0.25 * (1 - np.eye(size)))] * families + [csr_array((unrelated, unrelated))]
    return csr_array(block_diag(blocks))


def drop_variants(rng, families, size, unrelated, founders):
    """Return people x variants. Each variant starts in so many founders, and a child inherits it half the time."""
    rows, columns = [], []
    variant = np.arange(len(founders)).repeat(founders)
    founder = rng.integers(2 * families + unrelated, size=len(variant))
    is_parent = founder < 2 * families
    for child in range(size):
        inherits = is_parent & (rng.random(len(variant)) < 0.5)
        rows.append(founder[inherits] // 2 * size + child)
        columns.append(variant[inherits])
    rows.append(founder[~is_parent] + families * (size - 2))
    columns.append(variant[~is_parent])
    rows, columns = np.concatenate(rows), np.concatenate(columns)
    shape = families * size + unrelated, len(founders)
    return csc_array(csc_array((np.ones(len(rows)), (rows, columns)), shape) > 0, dtype=np.int8)


def liability(rng, kinship, heritability):
    """Draw a standard normal trait on which relatives are alike."""
    people = kinship.shape[0]
    covariance = (2 * heritability * kinship + eye_array(people)).toarray()
    return np.linalg.cholesky(covariance) @ rng.normal(size=people)


def annotate(genes, variants_per_gene):
    """Genes lie 800,000 bases apart, and every third variant is synonymous."""
    gene, within = np.divmod(np.arange(genes * variants_per_gene), variants_per_gene)
    return pd.DataFrame(
        {
            "chrom": "1",
            "pos": 800_000 * gene + 10 * within + 1,
            "ref": "A",
            "alt": "G",
            "gene": [f"G{number}" for number in gene],
            "consequence": np.where(within % 3 == 2, "synonymous_variant", "missense_variant"),
        }
    )
