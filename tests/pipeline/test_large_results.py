"""Large results, here made so by a low limit, and genes that are read alone."""

import gzip
import hashlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from handmade import make_fit, make_scan
from small_runs import invoke, write_study
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.core import compact, posterior_effects
from hiervar.core.variant_keys import is_first_row
from hiervar.io.output import indexed_table, posterior_file
from hiervar.io.output.compression import bgzipped
from hiervar.pipeline import result_files

SAVED = Path(__file__).parents[1] / "saved"
FROZEN = SAVED / "results-2"


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(compact, "LARGE", 2)
    monkeypatch.setattr(indexed_table, "BLOCK", 3)
    monkeypatch.setattr(posterior_file, "CHUNK_BYTES", 1000)


@pytest.fixture
def no_pages(monkeypatch):
    """Drawing takes most of a small result's time."""

    def touch(_, folder, views):
        for name in (*views, result_files.REPORT, result_files.GENE_TABLE):
            (folder / name).touch()

    monkeypatch.setattr(result_files, "_write_pages", touch)


def assert_is_part(part, whole, genes):
    for name in ("variants", "genes", "masks"):
        table = getattr(whole, name)
        pd.testing.assert_frame_equal(
            getattr(part, name)[table.columns], table[table["gene"].isin(genes)], check_exact=True
        )
    rows = part.variants.index
    pd.testing.assert_frame_equal(part.penetrance(0.01), whole.penetrance(0.01).loc[rows])
    pd.testing.assert_series_equal(part.probability_above(2), whole.probability_above(2).loc[rows])
    assert part.variants["discovered"].equals(posterior_effects.discovered(whole).loc[rows])
    assert set(part.posterior["effects"]["gene"].to_numpy()) == set(genes)


def test_format_2__opens_whole_and_answers_as_it_did():
    fit = hv.read_results(FROZEN)
    written = pd.read_csv(FROZEN / "variants.tsv.gz", sep="\t").select_dtypes("float")
    pd.testing.assert_frame_equal(
        fit.variants[written.columns].dropna(axis=1), written.dropna(axis=1), check_exact=True
    )
    np.testing.assert_allclose(fit.probability_above(2), fit.variants["probability_above"], rtol=1e-5)
    np.testing.assert_allclose(fit.penetrance(0.01)["penetrance"], fit.variants["penetrance"], rtol=1e-5)
    assert fit.posterior.identical(xr.load_datatree(FROZEN / "posterior.nc"))


@pytest.mark.parametrize("folder", [FROZEN, SAVED / "format-1/results"], ids=["gzipped", "format 1"])
def test_one_gene__is_its_part_of_the_whole(folder):
    whole = hv.read_results(folder)
    gene = whole.genes["gene"].iloc[-1]
    assert_is_part(hv.read_results(folder, genes=gene), whole, [gene])


@pytest.mark.usefixtures("large", "no_pages")
def test_shuffled_rows__come_back_exactly_whatever_the_jobs(tmp_path):
    fit = hv.read_results(FROZEN)
    fit.variants = fit.variants.drop(columns="discovered").sample(frac=1, random_state=1).reset_index(drop=True)
    fit.info["options"]["fdr"] = 0.6
    for jobs in (1, 3):
        fit.save(tmp_path / str(jobs), jobs=jobs)
    for path in (tmp_path / "1").iterdir():
        assert path.read_bytes() == (tmp_path / "3" / path.name).read_bytes(), path.name
    again = hv.read_results(tmp_path / "3")
    pd.testing.assert_frame_equal(again.variants, fit.variants, check_exact=True)
    assert again.posterior.identical(fit.posterior)
    genes = list(fit.genes["gene"].iloc[[0, -1]])
    assert_is_part(part := hv.read_results(tmp_path / "3", genes=genes), fit, genes)
    assert 0 < part.variants["discovered"].sum() < len(part.variants)


def test_one_gene__refuses_what_needs_them_all(tmp_path):
    gene = hv.read_results(FROZEN).genes["gene"][0]
    part = hv.read_results(FROZEN, genes=[gene])
    assert str(part).startswith("1 gene and ")
    for call in (
        part.discoveries,
        part.add_answers,
        lambda: part.save(tmp_path),
        lambda: part.to_vcf(tmp_path / "a.gz"),
    ):
        with pytest.raises(hv.InputError, match="needs every gene"):
            call()
    with pytest.raises(hv.InputError, match="no gene 'absent'"):
        hv.read_results(FROZEN, genes=[gene, "absent"])
    with pytest.raises(hv.InputError, match="genes is empty"):
        hv.read_results(FROZEN, genes=[])


def test_changed_or_missing_table__is_refused(tmp_path):
    path = shutil.copytree(FROZEN, tmp_path / "results") / "variants.tsv.gz"
    gene = hv.read_results(FROZEN).genes["gene"][0]
    first_member = pd.read_csv(f"{path}.index", sep="\t")["stop"][0]
    for size in (path.stat().st_size - 20, first_member):  # the second is valid gzip still
        path.write_bytes(path.read_bytes()[:size])
        for genes in (None, gene):
            with pytest.raises(hv.InputError, match="cut short"):
                hv.read_results(path.parent, genes=genes)
    path.unlink()
    with pytest.raises(hv.InputError, match=r"variants\.tsv\.gz is missing"):
        hv.read_results(path.parent)


@pytest.mark.usefixtures("large")
def test_awkward_text__survives_the_blocks(tmp_path):
    (scan := make_scan()).save(tmp_path)
    pd.testing.assert_frame_equal(hv.read_results(tmp_path).variants, scan.variants, check_exact=True)
    for gene, rows in scan.variants.groupby("gene"):
        pd.testing.assert_frame_equal(hv.read_results(tmp_path, genes=gene).variants, rows, check_exact=True)


@pytest.mark.usefixtures("large")
def test_report__names_the_gzipped_table(tmp_path):
    make_fit().save(tmp_path)
    assert "genes.tsv and variants.tsv.gz have" in (tmp_path / "report.html").read_text()


def test_large_screen__replaces_the_plain_files_and_other_commands_read_it(tmp_path, request):
    files, out = write_study(tmp_path), tmp_path / "out"
    assert invoke(files, out).exit_code == 0
    plain, statistics = hv.read_results(out).variants, pd.read_csv(out / "gwas-ssf.tsv", sep="\t")
    request.getfixturevalue("large")
    (out / "variants.tsv.gz").touch()
    assert "did not write" in invoke(files, out, "--overwrite").stderr
    (out / "variants.tsv.gz").unlink()
    assert invoke(files, out, "--overwrite").exit_code == 0

    assert not any((out / name).exists() for name in ("variants.tsv", "gwas-ssf.tsv", "gwas-ssf.tsv-meta.yaml"))
    rounded = hv.read_results(out).variants
    pd.testing.assert_frame_equal(rounded, plain, rtol=5e-9, atol=0)
    assert not rounded["score_z"].equals(plain["score_z"])
    pd.testing.assert_frame_equal(pd.read_csv(out / "gwas-ssf.tsv.gz", sep="\t"), statistics, rtol=6e-6)
    metadata = yaml.safe_load((out / "gwas-ssf.tsv.gz-meta.yaml").read_text())
    assert metadata["data_file_md5sum"] == hashlib.md5((out / metadata["data_file_name"]).read_bytes()).hexdigest()
    command = ["bf", "--table", str(out / "variants.tsv.gz"), "--prior-sd", "1", "--out", str(tmp_path / "bf.tsv")]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert len(pd.read_csv(tmp_path / "bf.tsv", sep="\t")) == len(plain)


@pytest.mark.usefixtures("large")
def test_compact__keeps_scores_and_the_stated_precision():
    fit, exact = (hv.read_results(SAVED / "format-2/results") for _ in range(2))
    fit.info["carried"], fit.variants["mine"] = ["mine"], 1 / 3
    compact.compact(fit)
    assert (fit.variants["mine"] == 1 / 3).all()
    assert list(fit.variants["pip"]) == [float(f"{pip:.6g}") for pip in exact.variants["pip"]]
    mass, before = (result.posterior["effects"]["mass"].to_numpy() for result in (fit, exact))
    np.testing.assert_allclose(mass, before, rtol=5e-4, atol=3e-8)
    np.testing.assert_array_equal(mass, mass.astype(np.float16))


@pytest.mark.parametrize("digits", [6, 9])
def test_significant__agrees_with_printf_over_the_whole_range(digits):
    rng = np.random.default_rng(digits)
    exponents = np.r_[rng.uniform(-323, 307, 2000), rng.uniform(-20, 10, 2000)]
    values = np.r_[rng.normal(size=4000) * 10**exponents, 0, 1, 1 - 1e-12, 5e-324, np.inf, -np.inf, np.nan]
    np.testing.assert_array_equal(compact.significant(values, digits), [float(f"{x:.{digits}g}") for x in values])


def test_answers__do_not_depend_on_the_block_size(monkeypatch):
    fit = hv.read_results(FROZEN)
    whole = fit.penetrance(0.01)
    monkeypatch.setattr(posterior_effects, "BLOCK", 7)
    pd.testing.assert_frame_equal(fit.penetrance(0.01), whole)


@pytest.mark.parametrize("seed", range(5))
def test_variants_in_many_genes__count_once(seed):
    rng = np.random.default_rng(seed)
    number = rng.zipf(1.3, 3000) % 700
    rows = pd.DataFrame({"variant_id": number.astype(str), "chrom": (number % 40).astype(str), "gene": "A"})
    rows["pip"] = np.where(rng.uniform(size=3000) < 0.03, rng.beta(5, 1, 3000), rng.beta(1, 500, 3000))
    np.testing.assert_array_equal(is_first_row(rows), ~rows["variant_id"].duplicated())
    best = rows.groupby("variant_id")["pip"].max().sort_values(ascending=False)
    listed = best.index[(1 - best).expanding().mean() <= 0.3]
    assert list(posterior_effects.discoveries(rows, 0.3)["variant_id"]) == list(listed)


def test_bgzip__holds_text_that_does_not_compress():
    text = np.random.default_rng(0).bytes(200_000)
    blocks = list(bgzipped([text[:10], text[10:150_000], text[150_000:]]))
    assert gzip.decompress(b"".join(blocks)) == text
    assert all(int.from_bytes(block[16:18], "little") + 1 == len(block) for block in blocks)
