"""Files that do not say which allele is REF, and have it where hiervar would not look first."""

import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter
from input_files import ids, load, read_all, write_bed

import hiervar as hv

N = 60
ALT = np.eye(N, 12, dtype=int)
ALT[:, -1] = 2 - ALT[:, -1]  # one variant whose REF truly is the rare allele
KEYS = [f"1:{10 + k}:A:G" for k in range(12)]
SCORES = pd.DataFrame({"id": [f"rs{k}" for k in range(12)], "gene": "A", "cadd": np.arange(12.0)})
GENES = pd.DataFrame({"chrom": "1", "start": [0, 12], "end": [11, 99], "gene": ["A", "B"]})


@pytest.fixture(params=["bgen AG", "bgen GA", "bed AG", "bed GA"])
def genotypes(request, tmp_path):
    kind, (first, second) = request.param.split()
    of_first = ALT if first == "G" else 2 - ALT
    if kind == "bed":
        bim = [f"1 rs{k} 0 {10 + k} {first} {second}" for k in range(12)]
        return write_bed(tmp_path / "g", bim, of_first), first == "A"
    with BgenWriter(tmp_path / "g.bgen", N, ids(N)) as file:
        for k in range(12):
            file.add_variant("", f"rs{k}", "1", 10 + k, [first, second], np.eye(3)[2 - of_first[:, k]])
    return tmp_path / "g.bgen", first == "G"


def test_scores_by_id__are_kept_or_named(genotypes):
    path, in_reverse = genotypes
    scan = hv.screen(load(path, N, annotations=SCORES, kinship=None), tests="score", background=None)
    assert scan.variants["variant_id"].tolist() == KEYS
    assert scan.variants["cadd"].fillna(-1).tolist() == [*range(11), -1]
    notes = " ".join(scan.info["notes"])
    assert ("exchanged throughout" in notes) == in_reverse
    assert "not used for 1 rare variant whose minor allele is REF: '1:21:A:G'" in notes


def test_one_gene_and_partial_annotations__follow_the_whole_file(genotypes):
    assert load(genotypes[0], N, genes=GENES).catalogue("A").sites["variant_id"].tolist() == KEYS[:2]
    some = pd.DataFrame({"variant_id": ["1:10:G:A", *KEYS[1:7]], "cadd": 1.0})
    study = load(genotypes[0], N, genes=GENES, annotations=some)
    assert study.variants["variant_id"].tolist() == ["1:10:G:A", *KEYS[1:]]
    assert np.flatnonzero(read_all(study).flipped).tolist() == [0, 11]
