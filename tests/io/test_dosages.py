"""Dosages in VCF, BCF, PGEN and BGEN, against R's results and against values worked out by hand."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter
from input_files import as_bcf, fields_vcf, ids, indexed, load, read_all, reasons
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import hiervar as hv
from hiervar import association
from hiervar.io.genotypes.convert import convert_to_pgen
from hiervar.io.genotypes.rules import CallRules

DATA = Path(__file__).parents[1] / "reference_data" / "dosage"
GENES = pd.DataFrame({"chrom": ["1", "X"], "start": 0, "end": 1000, "gene": ["A", "B"]})
NAN = np.nan


def reference(name, trait="y", **options):
    given = {"phenotypes": DATA / "pheno.tsv", "annotations": DATA / "annotations.tsv", "kinship": None} | options
    return hv.load(genotypes=DATA / name, trait=trait, covariates="age,sex,pc1", **given)


def expected(table, source):
    rows = pd.read_csv(DATA / f"expected_{table}.tsv", sep="\t").query("source == @source")
    return rows.set_index(rows.columns[1])


def values(study):
    """Return variants x people, with NaN for a missing call."""
    genotypes = read_all(study)
    return np.where(genotypes.missing.toarray(), NAN, genotypes.dosage.toarray()).T


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("genotypes.vcf.gz", "vcf"),
        ("genotypes_ds_only.vcf.gz", "vcf"),
        ("genotypes.pgen", "pgen"),
        ("genotypes.bgen", "bgen"),
        ("genotypes.vcf.gz", "gt"),
    ],
)
def test_tests__equal_those_of_r(name, source):
    studies = reference(name, ["y", "yq"], hard_calls=source == "gt")
    scans = hv.screen(studies, tests="score,spa", background=None)
    known = expected("variants", source).dropna(subset="score_p")
    binary, linear = (scans[trait].variants.set_index("variant_id").loc[known.index] for trait in studies)
    assert_allclose(binary["p_score"], known["score_p"], rtol=1e-5)
    assert_allclose(binary["mac"], known["mac"], rtol=1e-5)
    assert_allclose(linear[["p", "score_se"]], known[["ols_p", "ols_se"]], rtol=1e-5)
    assert any("read as dosages" in note for note in scans["y"].info["notes"]) == ("r2" in binary) == (source != "gt")
    if source != "gt":
        assert_allclose(binary["p_spa"], known["spa_p"], rtol=1e-3)
        assert_allclose(binary["r2"], known["mach_r2"], rtol=1e-6)

    study, catalogue = studies["y"], studies["y"].catalogue()
    null = association.fit_null(study.samples.y, study.samples.covariates, binary=True)
    spa = pd.Series(association.spa_test(null, read_all(study)), catalogue.sites["variant_id"])
    assert_allclose(spa[known.index], known["spa_p"], rtol=1e-3)
    for gene, row in expected("sets", source).iterrows():
        genotypes = study.read(catalogue.sites.loc[catalogue.variants["site"][catalogue.variants["gene"] == gene]])
        found = association.burden_test(null, genotypes), association.skat_test(null, genotypes)
        assert_allclose(found, row[["burden_p", "skat_p"]].astype(float), rtol=1e-5)


def test_min_r2__leaves_out_and_lists_each_traits_own_poor_variants():
    table = pd.read_csv(DATA / "pheno.tsv", sep="\t")
    table.loc[:700, "yq"] = NAN
    options = {"tests": "score,burden", "background": None}
    both = hv.screen(reference("genotypes.bgen", ["y", "yq"], phenotypes=table, min_r2=0.5), **options)
    alone = hv.screen(reference("genotypes.bgen", "yq", phenotypes=table, min_r2=0.5), **options)
    assert_frame_equal(both["yq"].variants, alone.variants)
    r2 = expected("variants", "bgen")["mach_r2"]
    assert set(both["y"].variants["variant_id"]) == set(r2.index[r2 >= 0.5])
    assert set(both["y"].excluded.query("reason == 'imputation r2 below 0.5'")["id"]) == set(r2.index[r2 < 0.5])


def test_pgen__with_hard_calls_says_what_is_lost():
    study = reference("genotypes.pgen", hard_calls=True)
    assert not read_all(study).has_dosages
    assert "missing wherever a dosage is uncertain" in " ".join(study.notes)
    assert study.source.stamp() != reference("genotypes.pgen").source.stamp()


def test_what_cannot_use_dosages__refuses(tmp_path):
    with pytest.raises(hv.InputError, match="cannot hold dosages"):
        hv.write_evidence(reference("genotypes.pgen"), tmp_path / "a.evidence", background=None)
    with pytest.raises(hv.InputError, match="Give one of the two"):
        reference("genotypes.pgen", hard_calls=True, min_r2=0.3)
    with pytest.raises(hv.InputError, match="needs dosages"):
        load(DATA.parent / "formats" / "p.pgen", min_r2=0.3)


RECORDS = [
    "1 10 G GT:DS 0/0:0.25 0/1 ./.:0.5 ./.:.",
    "1 20 G DS 1e-1 . 0 0.75",
    "1 30 G GT:DS:FT 1/1:1.75:PASS 1/1:2.001:. ./.:1:bad 0/1:1:PASS",
    "1 40 G GT 0/1 0/0 0/0 0/0",
    "X 10 G GT:DS 1:0.75 0:0.125 0/0:0.25 0/0:0",
]
VALUES = [[0.25, 1, 0.5, NAN], [0.1, NAN, 0, 0.75], [0.25, 0, NAN, 1], [1, 0, 0, 0], [1.5, 0.25, 0.25, 0]]


@pytest.mark.parametrize("prepare", [Path, indexed, as_bcf, lambda path: convert_to_pgen(path, f"{path}2").pgen])
def test_vcf__ds_overrules_gt_and_is_doubled_if_haploid(tmp_path, prepare):
    study = pickle.loads(pickle.dumps(load(prepare(fields_vcf(tmp_path / "g.vcf", RECORDS)), genes=GENES)))
    assert_allclose(values(study), VALUES, atol=1e-4)
    genotypes = read_all(study)
    assert_allclose(genotypes.mac, [1.75, 0.85, 1.25, 1, 1.125], atol=1e-4)
    assert genotypes.called.tolist() == [6, 6, 6, 8, 6]
    assert genotypes.best_guess.dtype == np.int8
    assert genotypes.best_guess.sum(axis=0).tolist() == [1, 1, 1, 1, 2]


def test_vcf__hard_calls_are_gt_or_else_rounded(tmp_path):
    path = fields_vcf(tmp_path / "g.vcf", RECORDS[:2])
    converted = convert_to_pgen(path, tmp_path / "p", rules=CallRules(hard_calls=True)).pgen
    for study in (load(path, genes=GENES, hard_calls=True), load(converted, genes=GENES)):
        assert_allclose(values(study), [[0, 1, NAN, NAN], [0, NAN, 0, 1]])


def test_vcf__several_alleles_and_repeated_records(tmp_path):
    records = ["1 10 G,T GT:DS 0/1:0.75,0.25 0/2 0/0:0,0.125 0/0:0,0", "1 10 G DS 0.5 0.25 0 ."]
    path = fields_vcf(tmp_path / "g.vcf", records)
    assert_allclose(values(load(path, genes=GENES)), [[0.75, 0.25, 0, 0], [0.25, 1, 0.125, 0]])
    with pytest.raises(hv.InputError, match="Split the record"):
        convert_to_pgen(path, tmp_path / "p")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("1 10 G DS 0 2.5 0 0", "outside 0 to 2"),
        ("1 10 G DS 0 -1 0 0", "outside 0 to 2"),
        ("X 10 G GT:DS 1:2 0:0 0/0:0 0/0:0", "haploid"),
        ("1 10 G,T DS 0 1 0 0", "one value of DS for 2"),
        ("1 10 G DS 0 0.5,0.5 0 0", "not one number"),
    ],
)
def test_vcf__names_a_dosage_that_cannot_be(tmp_path, record, message):
    with pytest.raises(hv.InputError, match=f":10: found .*{message}"):
        read_all(load(fields_vcf(tmp_path / "g.vcf", [record]), genes=GENES))


def test_vcf__one_dosage_for_two_alleles_gives_way_to_the_calls(tmp_path):
    study = load(fields_vcf(tmp_path / "g.vcf", ["1 10 G,T GT:DS 0/0:0.1 0/1:0.9 0/2:1.1 0/0:0"]), genes=GENES)
    assert values(study).tolist() == [[0, 1, 0, 0], [0, 0, 1, 0]]
    assert "read from its GT" in " ".join(study.notes)


def write_bgen(path, variants, samples=None, **options):
    with BgenWriter(path, 4, samples, **options) as file:
        for chrom, pos, alleles, probabilities, more in variants:
            file.add_variant("", f"rs{pos}", chrom, pos, list(alleles), np.array(probabilities), bit_depth=16, **more)
    return path


PLAIN = ("01", 10, "AG", [[0.8, 0.2, 0], [0, 0.6, 0.4], [NAN] * 3, [1, 0, 0]], {})
MIXED = {"ploidy": np.array([1, 2, 2, 2])}
VARIANTS = [
    PLAIN,
    ("01", 20, "ACT", [[0.2, 0.8, 0, NAN, NAN, NAN], [0, 0, 0, 0, 1, 0], *[[0.6, 0, 0, 0, 0, 0.4]] * 2], MIXED),
    ("01", 30, "ACT", [[0, 1, 0, 0, 0.2, 0.8], [1, 0, 0, 0, 1, 0], *[[1, 0, 0, 1, 0, 0]] * 2], {"phased": True}),
    ("X", 10, "AG", [[0.2, 0.8, NAN, NAN], [1, 0, 0, 1], [0.5] * 4, [1, 0, 1, 0]], MIXED | {"phased": True}),
]


@pytest.mark.parametrize("compression", ["zlib", "zstd"])
def test_bgen__haploid_phased_and_several_alleles(tmp_path, compression):
    study = load(write_bgen(tmp_path / "g.bgen", VARIANTS, ids(4), compression=compression), genes=GENES)
    known = [[0.2, 1.4, NAN, 0], [1.6, 1, 0, 0], [0, 1, 0.8, 0.8], [1.2, 1, 0, 0], [0.8, 0, 0, 0], [1.6, 1, 1, 0]]
    assert_allclose(values(study), known, atol=1e-4)
    genotypes = read_all(study)
    assert genotypes.called.tolist() == [6, 7, 7, 8, 8, 7]
    assert genotypes.phase.toarray().T.tolist()[3:] == [[1, -1, 0, 0], [-1, 0, 0, 0], [0, -1, 0, 0]]
    assert_allclose(values(load(tmp_path / "g.bgen", genes=GENES, hard_calls=True))[0], [0, 1, NAN, 0])
    assert len(load(tmp_path / "g.bgen", genes=GENES).catalogue("B").sites) == 1


def test_bgen__ref_is_first_unless_the_annotations_say_otherwise(tmp_path):
    path = write_bgen(tmp_path / "g.bgen", [PLAIN], ids(4))
    for name, flipped in (("1:10:A:G", False), ("1:10:G:A", True)):
        study = load(path, annotations=pd.DataFrame({"variant_id": [name], "gene": "A"}))
        assert (study.variants["variant_id"].tolist(), read_all(study).flipped.tolist()) == ([name], [flipped])
        assert_allclose(values(study), [[0.2, 1.4, NAN, 0]], atol=1e-4)


def test_bgen__ids_come_from_a_sample_file_beside_it_or_listed(tmp_path):
    path, sample = write_bgen(tmp_path / "g.bgen", [PLAIN]), tmp_path / "other.sample"
    sample.write_text("ID_1 ID_2 missing\n0 0 0\n" + "".join(f"F {name} 0\n" for name in ids(4)[::-1]))
    with pytest.raises(hv.InputError, match="holds no ids"):
        load(path, genes=GENES)
    assert load([path, sample], genes=GENES).samples.ids.tolist() == ids(4)[::-1]
    shutil.copy(sample, tmp_path / "g.sample")
    assert load(tmp_path / "g.*", 3, genes=GENES).samples.ids.tolist() == ids(3)[::-1]
    with pytest.raises(hv.InputError, match="another order"):
        load([write_bgen(tmp_path / "named.bgen", [PLAIN], ids(4)), sample], genes=GENES)
    sample.write_text("ID\n0\nP0\n")
    with pytest.raises(hv.InputError, match="lists 1 people"):
        load([path, sample], genes=GENES)


def test_bgen__cut_anywhere_is_refused_and_an_old_index_is_not_used(tmp_path):
    whole = write_bgen(tmp_path / "whole.bgen", VARIANTS, ids(4)).read_bytes()
    for size in range(0, len(whole), 7):
        (tmp_path / "cut.bgen").write_bytes(whole[:size])
        with pytest.raises(hv.InputError, match="cut short"):
            load(tmp_path / "cut.bgen", genes=GENES).catalogue()
    path = write_bgen(tmp_path / "g.bgen", [PLAIN], ids(4))
    path.write_bytes(whole)
    assert (len(values(study := load(path, genes=GENES))), reasons(study)) == (6, {})


ON_X = [
    "X 10 G GT:DS 0:0 0:0.3 0/0:0 0/0:0.3",
    "X 20 G GT:DS 0:0 1:0.6 0/1:0.7 0/0:0",
    "X 30 G GT:DS 1:1 1:0.7 1/1:2 0/1:1",
]


def x_files(folder):
    """Write two males and two females as VCF, PGEN, and BGEN with either allele first."""
    vcf = fields_vcf(folder / "g.vcf", ON_X)
    files = {"vcf": vcf, "bcf": as_bcf(vcf), "pgen": convert_to_pgen(vcf, folder / "p").pgen}
    for name, alleles in (("bgen", "AG"), ("reversed", "GA")):
        variants = []
        for record in ON_X:
            ds = [float(cell.split(":")[1]) for cell in record.split()[4:]]
            ds = ds if name == "bgen" else [1 - ds[0], 1 - ds[1], 2 - ds[2], 2 - ds[3]]
            rows = [[1 - d, d, NAN] for d in ds[:2]] + [[max(1 - d, 0), 1 - abs(1 - d), max(d - 1, 0)] for d in ds[2:]]
            variants.append(("X", int(record.split()[1]), alleles, rows, {"ploidy": np.array([1, 1, 2, 2])}))
        files[name] = write_bgen(folder / f"{name}.bgen", variants, ids(4))
    return files


@pytest.mark.parametrize("hard_calls", [False, True])
def test_x__every_format_finds_the_same_males(tmp_path, hard_calls):
    for name, path in x_files(tmp_path).items():
        study = load(path, genes=GENES, hard_calls=hard_calls)
        assert study.source.males(study.catalogue().sites.head(1))["X"].tolist() == [True, True, False, False], name


def test_x__a_haploid_dosage_is_never_a_heterozygote(tmp_path):
    files, likeliest = x_files(tmp_path), [[0, 0, 0, 0], [0, 2, 1, 0], [0, 0, 0, 1]]
    for name, path in files.items():
        genotypes = read_all(load(path, genes=GENES))
        assert genotypes.best_guess.toarray().T.tolist() == likeliest, name
        assert genotypes.take(np.array([1, 0])).best_guess.toarray().T.tolist() == likeliest[1::-1]
    assert values(load(files["bgen"], genes=GENES, hard_calls=True)).tolist() == likeliest
    assert hv.screen(load(files["vcf"], genes=GENES), background=None).variants["carriers"].tolist() == [0, 2, 1]
    even = convert_to_pgen(
        fields_vcf(tmp_path / "e.vcf", ["X 10 G GT:DS 0:0 0:0.5 0/1:1 0/0:0.02"]), tmp_path / "e"
    ).pgen
    assert_allclose(values(load(even, genes=GENES, hard_calls=True)), [[0, NAN, 1, 0]])
