import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from typer.testing import CliRunner

from hiervar import InputError
from hiervar.cli import app
from hiervar.glow import literature as prose
from hiervar.glow import prepare_training_table

PEOPLE = "2,000 European ancestry cases, 3,000 European ancestry controls"
CATALOG = f"""\
DISEASE/TRAIT|INITIAL SAMPLE SIZE|CHR_ID|CHR_POS|SNPS|RISK ALLELE FREQUENCY|P-VALUE|OR or BETA|95% CI (TEXT)
Gout|{PEOPLE}|chr1|10|rs1|0.9|5 x 10-8|2.0|[1.5-2.5]
Gout|{PEOPLE}|2|20|rs2|0.2|1E-400|1.5|[1.2-1.8]
Gout|{PEOPLE}|3|30|rs3|0.3|2E-9|1.2|
Gout|600 cases, 700 controls|3|30|rs3|0.3|2E-9|1.3|
Gout|up to 9,000 cases|4|40|rs4|0.3|2E-9|1.2|
Gout|{PEOPLE}|X|50|rs5|0.3|2E-9|1.2|
Gout|{PEOPLE}|6|60|rs6|NR|2E-9|1.2|
Urate levels|9,000 individuals|7|70|rs7|0.1|2E-9|0.05|[0.03-0.07] unit decrease
""".replace("|", "\t")


@pytest.fixture
def catalog(tmp_path):
    (path := tmp_path / "catalog.tsv").write_text(CATALOG)
    return path


def glow(*arguments):
    return CliRunner().invoke(app, ["glow", *map(str, arguments)])


def test_sample_size__adds_plain_groups_and_guesses_nothing():
    plain = [
        "5,000",
        "N = 5000",
        PEOPLE,
        "2000 + 3000",
        "2,000 men and 3,000 women",
        "2,000 type 2 diabetes cases, 3,000 controls",
    ]
    assert [prose.sample_size(text) for text in plain] == [5000] * len(plain)
    unclear = [
        "up to 900 individuals",
        "900 trios",
        "900 individuals, 400 women",
        "900 people (400 cases)",
        "5k",
        "900, 400",
    ]
    unclear += ["900-950", "2019 release", "1.2 million people", "900 individuals including 400 cases"]
    assert_equal([prose.sample_size(text) for text in unclear], [np.nan] * len(unclear))


def test_neg_log10_p__reads_the_usual_spellings():
    texts = {
        "1e-400": 400,
        "<0.001": 3,
        "1 x 10-8": 8,
        "10^-8": 8,
        "10-8": 8,
        "1\u00d710\u207b\u2078": 8,
        "0,01": 2,
        "NS": np.nan,
    }
    assert_allclose([prose.neg_log10_p(text) for text in texts], list(texts.values()))


def test_prepare__reads_a_catalog_export_and_accounts_for_every_row(catalog):
    prepared = prepare_training_table(catalog)
    assert (prepared.trait, prepared.table["n"].tolist()) == ("mixed", [5000, 5000, 5000, 9000])
    assert_allclose(prepared.table["beta"], [*np.log([2, 1.5, 1.2]), -0.05])
    assert_allclose(prepared.table["maf"], [0.1, 0.2, 0.3, 0.1])
    assert_allclose(prepared.table["neg_log10_p"][:2], [-np.log10(5e-8), 400])
    assert list(prepared.dropped.index) == [7, 8, 6, 5]
    assert any("'up to 9,000 cases'" in note for note in prepared.notes)
    assert prepare_training_table(catalog, exclude={"disease/trait": "URATE"}).trait == "binary"
    with pytest.raises(InputError, match="not included: 8"):
        prepare_training_table(catalog, include={"disease/trait": "gou"}, exact=True)


def test_prepare__reads_gwas_ssf_with_a_declared_sample_size():
    columns = {"chromosome": [1, 2, 23], "base_pair_location": 5, "odds_ratio": 2.0, "standard_error": 0.1}
    ssf = pd.DataFrame(columns | {"effect_allele_frequency": 0.125, "p_value": [0, 1e-9, 1e-9]})
    prepared = prepare_training_table(ssf, n=7000)
    assert (prepared.trait, prepared.losses) == ("binary", {"not on chromosomes 1-22": 1})
    assert_allclose(prepared.table[["maf", "beta", "se", "n"]], [[0.125, np.log(2), 0.1, 7000]] * 2)
    assert "p-value of 0" in prepared.notes[0]


def test_prepare__passes_its_own_selection_on_to_the_fit():
    table = pd.DataFrame({"maf": [0.01, 0.1, 0.2, 0.3], "p": [1e-9, 1e-20, 1e-3, 0.5], "n": 9000})
    assert prepare_training_table(table, max_p=0.01).fit().curves["pvalue"].threshold == 0.01


def test_commands__prepare_train_predict_and_diagnose(catalog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    for name, mean in (("cases.tsv", 1), ("controls.tsv", -1)):
        pd.DataFrame({"maf": 1e-4, "phylop": rng.normal(mean, 2, 60)}).to_csv(name, sep="\t", index=False)
    training = ("train-pi", "--cases", "cases.tsv", "--controls", "controls.tsv", "--features", "phylop")
    assert (
        "Kept 3 rows" in glow("prepare", "--table", catalog, "--include", "DISEASE/TRAIT=gout", "--out", "t.tsv").output
    )
    assert "Primary (beta" in glow("train-b", "--table", "t.tsv", "--out", "b.json").output
    assert "AUC, held out" in glow(*training, "--models", 2, "--out", "pi.json").output
    predicting = ("predict", "--variants", "cases.tsv", "--effect-sizes", "b.json", "--importance", "pi.json")
    assert "held constant" in glow(*predicting, "--out", "out.tsv").output
    out = pd.read_csv("out.tsv", sep="\t")
    assert out["B"].nunique() == 1
    assert out.sort_values("phylop")["PI"].is_monotonic_increasing
    assert "--overwrite" in glow(*predicting, "--out", "out.tsv").output
    assert "The two methods" in glow("diagnose", "--effect-sizes", "b.json", "--case-share", 0.4).output
    assert glow("diagnose", "--importance", "pi.json", "--plot", "pi.svg").exit_code == 0
    assert "Held-out AUC" in (tmp_path / "pi.svg").read_text()


def test_commands__leave_no_file_after_an_error(catalog, tmp_path):
    result = glow("train-b", "--table", catalog, "--method", "beta", "--out", tmp_path / "b.json")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [catalog])
    assert "Error: Betas of mixed traits" in result.output
