"""A gene with more unpooled variants than its matrices could hold."""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

import hiervar as hv


def test_gene_of_20000_variants__is_pooled_no_more_than_it_must_be_and_listed():
    rng, people = np.random.default_rng(3), 1000
    carriers = np.r_[np.full(12_000, 1), np.full(7970, 2), np.full(30, 4), np.full(5, 1)]
    rows = np.concatenate([rng.choice(people, count, replace=False) for count in carriers])
    genotypes = csc_array((np.ones(len(rows)), (rows, np.arange(len(carriers)).repeat(carriers))))
    genes = pd.DataFrame({"gene": ["HUGE"] * 20_000 + ["SMALL"] * 5})
    study = hv.Study.from_arrays(genotypes, rng.normal(size=people), annotations=genes, kinship=None)

    scan = hv.screen(study, collapse_mac=0, background=None, jobs=1)
    pooled = hv.screen(study, genes="HUGE", collapse_mac=2, background=None)
    unpooled = hv.screen(study, genes="SMALL", collapse_mac=0, background=None)
    assert scan.genes["p"].tolist() == [pooled.genes["p"].item(), unpooled.genes["p"].item()]
    ((_, gene, reason),) = scan.excluded.to_numpy()
    assert gene == "HUGE" and "20,000 variants" in reason and "limit is 5,000" in reason and reason.endswith("up to 2")
    assert any("HUGE" in warning for warning in scan.info["warnings"])
    assert pooled.excluded.empty
