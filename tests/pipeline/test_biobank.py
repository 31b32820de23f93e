"""Several traits in one pass, offsets, and REGENIE's step 1 predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app

PEOPLE = 400
IDS = [f"P_{number}" for number in range(PEOPLE)]
SITES = [("1", 0.02), ("1", 0.5), ("1", 0.97), ("2", 0.03), ("2", 0.2), ("X", 0.05), ("X", 0.1)]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    rng, folder = np.random.default_rng(2), tmp_path_factory.mktemp("biobank")
    lines = ["##fileformat=VCFv4.2", '##INFO=<ID=GENE,Number=1,Type=String,Description="Gene">']
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *IDS]))
    for position, (chrom, frequency) in enumerate(SITES, start=1):
        calls = [f"{a}/{b}" for a, b in (rng.random((PEOPLE, 2)) < frequency) * 1]
        calls = [call[0] if chrom == "X" and k % 2 else call for k, call in enumerate(calls)]
        calls[position] = "./."
        lines.append("\t".join([chrom, str(position), ".", "A", "G", ".", ".", f"GENE=G{chrom}", "GT", *calls]))
    (folder / "all.vcf").write_text("\n".join(lines) + "\n")
    (folder / "autosomes.vcf").write_text("\n".join(lines[:-2]) + "\n")
    risk = rng.normal(size=PEOPLE)
    table = {"id": IDS, "risk": risk, "ill": (risk + rng.logistic(size=PEOPLE) > 0.5) * 1.0}
    phenotypes = pd.DataFrame(table | {"height": 170 + 5 * risk + 5 * rng.normal(size=PEOPLE)})
    phenotypes.loc[:60, "ill"] = phenotypes.loc[300:, "height"] = np.nan
    phenotypes.to_csv(folder / "people.tsv", sep="\t", index=False)
    return folder, phenotypes


def load(cohort, trait, genotypes="all.vcf", **options):
    return hv.load(genotypes=cohort[0] / genotypes, phenotypes=cohort[1], trait=trait, max_maf=0.5, **options)


@pytest.mark.parametrize("genotypes", ["autosomes.vcf", "all.vcf"])
def test_several_traits__each_equals_a_run_of_its_own(cohort, genotypes):
    together = hv.screen(load(cohort, ["ill", "height", "risk"], genotypes))
    assert list(together) == ["ill", "height", "risk"]
    for trait, scan in together.items():
        alone = hv.screen(load(cohort, trait, genotypes))
        for name in ("variants", "genes", "masks", "excluded"):
            pd.testing.assert_frame_equal(getattr(scan, name), getattr(alone, name), check_exact=True)


def test_several_traits__read_the_genotypes_once(cohort, monkeypatch):
    studies, reads = load(cohort, ["ill", "height"], "autosomes.vcf"), []
    source = type(studies["ill"].source.shared)
    monkeypatch.setattr(source, "read", lambda *arguments, read=source.read: reads.append(1) or read(*arguments))
    hv.screen(studies)
    assert len(reads) == 1 + len(studies)  # each trait's checks for confounding read a sample, which it remembers
    reads.clear()
    hv.screen(studies)
    assert len(reads) == 1


def test_several_traits__get_a_folder_each_and_resume_where_they_stopped(cohort, tmp_path):
    def screen(*options):
        inputs = ["--genotypes", cohort[0] / "all.vcf", "--phenotypes", cohort[0] / "people.tsv", "--max-maf", 0.5]
        return CliRunner().invoke(app, list(map(str, ["screen", *inputs, "--out", tmp_path, *options])))

    assert screen("--trait", "ill,height").exit_code == 0
    assert screen("--trait", "ill,height,risk").exit_code == 1
    assert screen("--trait", "ill,height,risk", "--resume").exit_code == 0
    assert {path.name: hv.read_results(path).info["people"] for path in tmp_path.iterdir()} == {
        "ill": 339,
        "height": 300,
        "risk": 400,
    }


def test_offset__enters_with_coefficient_one(cohort):
    study = load(cohort, "ill", offset="risk")
    dosage, y = study.read(study.catalogue().sites).dosage.toarray()[:, :1], study.samples.y
    null = sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=cohort[1]["risk"][61:].to_numpy()).fit()
    assert hv.screen(study).variants["p_score"][0] == pytest.approx(null.score_test(exog_extra=dosage)[1].item())


def write_predictions(folder, by_chromosome, trait):
    rows = [" ".join(["FID_IID", *(f"fam_{name}" for name in IDS[::-1])])]
    rows += [" ".join([chrom, *map(str, values[::-1])]).replace("nan", "NA") for chrom, values in by_chromosome.items()]
    (folder / "step1_1.loco").write_text(" \n".join(rows) + " \n")
    (folder / "step1_pred.list").write_text(f"{trait} /elsewhere/step1_1.loco\n")
    return folder / "step1_pred.list"


@pytest.mark.parametrize(("trait", "role"), [("ill", "offset"), ("height", "covariates")])
def test_predictions__give_each_chromosome_its_own_null(cohort, tmp_path, trait, role):
    risk = cohort[1]["risk"].mask(cohort[1].index == 100).to_numpy()
    by_chromosome = {"1": risk, "2": -0.5 * risk + risk**2, "23": 0.3 * risk}
    scan = hv.screen(load(cohort, trait, predictions=write_predictions(tmp_path, by_chromosome, trait)))
    assert "no value for the step 1 prediction" in scan.excluded["reason"].tolist()
    for gene, values in zip(["G1", "G2", "GX"], by_chromosome.values(), strict=True):
        by_hand = hv.screen(load((cohort[0], cohort[1].assign(loco=values)), trait, **{role: "loco"}), genes=gene)
        np.testing.assert_allclose(scan.variants["p"][scan.variants["gene"] == gene], by_hand.variants["p"], rtol=1e-8)


def test_predictions__must_cover_the_trait_and_its_chromosomes(cohort, tmp_path):
    listed = write_predictions(tmp_path, {"1": cohort[1]["risk"].to_numpy()}, "ill")
    with pytest.raises(hv.InputError, match="no predictions for 'height'"):
        load(cohort, "height", predictions=listed)
    with pytest.raises(hv.InputError, match="no row for chromosome '2'"):
        hv.screen(load(cohort, "ill", predictions=listed))
