"""Phase, from each format and through every step that changes a column."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from input_files import as_bcf, fields_vcf, ids, indexed, load, phenotypes, read_all

from hiervar.io.genotypes.convert import convert_to_pgen

GENES = pd.DataFrame({"chrom": ["1"], "start": 0, "end": 1000, "gene": "A"})


def phase(study):
    return read_all(study).phase.toarray().T


@pytest.mark.parametrize("prepare", [Path, indexed, as_bcf, lambda path: convert_to_pgen(path, f"{path}2").pgen])
def test_phase__equals_the_haplotypes_through_splits_flips_and_subsets(tmp_path, prepare):
    rng, n = np.random.default_rng(1), 40
    haplotypes = np.array([rng.choice(3, (n, 2), p=rng.dirichlet([1, 1, 1])) for _ in range(12)])
    phased = rng.random((12, n)) < 0.7
    records = [
        f"1 {10 + k} C,G GT " + " ".join(f"{a}{'/|'[bar]}{b}" for (a, b), bar in zip(calls, bars.tolist(), strict=True))
        for k, (calls, bars) in enumerate(zip(haplotypes, phased, strict=True))
    ]
    table = phenotypes(n).assign(z=np.where(np.arange(n) < 15, np.arange(n) / 7, np.nan))
    path = prepare(fields_vcf(tmp_path / "g.vcf", records))
    for study in load(path, phenotypes=table, trait=["y", "z"], genes=GENES).values():
        people = len(study.samples)
        holds = np.array([calls[:people] == allele for calls in haplotypes for allele in (1, 2)])
        flipped = holds.mean(axis=(1, 2)) > 0.5
        minor = (holds ^ flipped[:, None, None]).astype(int)
        known = (minor[..., 0] - minor[..., 1]) * phased[:, :people].repeat(2, axis=0)
        assert flipped.any() and phase(study).tolist() == known.tolist()
        assert read_all(study).take(np.array([3, 0])).phase.toarray().T.tolist() == known[[3, 0]].tolist()


@pytest.mark.parametrize("prepare", [Path, as_bcf])
@pytest.mark.parametrize(("kind", "names"), [("Integer", (10, 0)), ("String", ("10_A_G", "PATMAT"))])
def test_phase_sets__keep_calls_apart(tmp_path, prepare, kind, names):
    one, other = names
    records = [
        f"1 10 G GT:PS 0|1:{one} 0|1:{one} 1|0:. 0/1:{one} 0/0:.",
        f"1 20 G GT:PS 1|0:{one} 0|1:{other} 1|0 0|1:{one} 0/0:.",
    ]
    path = prepare(fields_vcf(tmp_path / "g.vcf", records, ps=kind))
    first, second = phase(load(path, 5, genes=GENES))
    assert first[0] == -second[0] < -1 and abs(first[1]) != abs(second[1]) > 1
    assert (first[2], second[2], first[3]) == (1, 1, 0)
    assert "5 heterozygous calls lose their phase" in convert_to_pgen(path, tmp_path / "p").warnings[0]


def test_phase__is_lost_where_a_record_a_rule_or_a_dosage_disagrees(tmp_path):
    records = [
        "1 10 G GT 0|1 0|1 0|1 0|0 0|0",
        "1 10 G GT 0|1 1|0 1|1 0|0 0|0",
        "1 20 G GT:DS:FT 1|0:0.9 1|0:0.4 1|0:1:bad 0|0:0.6 0|0:0",
    ]
    assert phase(load(fields_vcf(tmp_path / "g.vcf", records), 5, genes=GENES)).tolist() == [
        [-1, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
    ]
    assert read_all(load(fields_vcf(tmp_path / "h.vcf", ["1 10 G GT 0/1 0|0 0|0 1|1"]), genes=GENES)).phase is None


def test_several_files__follow_their_people_and_share_no_phase_set(tmp_path):
    first = fields_vcf(tmp_path / "a.vcf", ["1 10 G GT 0|1 0|0 0|0 1|0"])
    second = fields_vcf(tmp_path / "b.vcf", ["1 20 G GT 0|1 0|0 0|0", "1 30 G GT 1|0 0|0 0|0"], ids(4)[:0:-1])
    found = pd.DataFrame(phase(load([first, second], genes=GENES)), columns=ids(4))
    assert found["P0"].tolist() == [-1, 0, 0]
    assert found["P3"][1] == -found["P3"][2] < -1
