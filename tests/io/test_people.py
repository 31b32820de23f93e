"""Who is analysed, and whether a trait or covariate is what the user thinks it is."""

import numpy as np
import pandas as pd
import pytest
from input_files import ids, load, write_vcf
from typer.testing import CliRunner

import hiervar as hv
from hiervar.cli import app
from hiervar.io.phenotypes.coding import Coding, expand_names, read_trait
from hiervar.io.phenotypes.predictions import read_predictions
from hiervar.io.table.cells import Table
from hiervar.null.regression import fit_null
from hiervar.study.samples import select_samples

Y = [0, 1] * 4


def select(columns, genotyped=None, **options):
    table = Table.from_frame(pd.DataFrame({"IID": ids(8), "y": Y} | columns), "pheno")
    return select_samples(genotyped or ids(8), table, **{"trait": "y"} | options)[0]


@pytest.mark.parametrize(
    ("name", "values", "family", "expected"),
    [
        ("y", [1, 0, -1, 0, -3, 1, 0, 1], "binary", [1, 0, 0, 1, 0, 1]),
        ("y", [1, 0, -818, 0, 0, 1, 0, 1], "binary", [1, 0, 0, 0, 1, 0, 1]),
        ("p2443_i0", [1, 0, -1, 0, 0, 1, 0, 1], "binary", [1, 0, 0, 0, 1, 0, 1]),
        ("y", ["Yes", "No", "Do not know", "Prefer not to answer"] * 2, "binary", [1, 0, 1, 0]),
        ("y", [7, 8, -1, 6, -3, 9, 5, 7], "quantitative", [7, 8, 6, 9, 5, 7]),
        ("y", [7, 8, -1, 6, -1, 9, 5, 7], "quantitative", [7, 8, 6, 9, 5, 7]),
        ("y", [-3, -2, -1, 0, 1, 2, 3, 5], "quantitative", [-3, -2, -1, 0, 1, 2, 3, 5]),
        ("y", [-3, -1, 1, 3] * 2, "quantitative", [-3, -1, 1, 3] * 2),
    ],
)
def test_trait__codes_for_no_answer_are_missing_and_a_scale_through_zero_is_not(name, values, family, expected):
    samples = select({name: values}, trait=name)
    assert (samples.family.name, samples.y.tolist()) == (family, expected)


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2, 7, 9] * 2, "1, 2, 7, 9"), ([0, 1, -8, -5] * 2, "-8, -5"), ([4, 2, -10, -1] * 2, "-10")],
)
def test_trait__other_codes_are_refused_by_value(values, message):
    with pytest.raises(hv.InputError, match=message):
        select({"y": values})


DAYS = pd.Timestamp("2008-03-02") + pd.to_timedelta([0, 12, 400, 3, 365, 731, 20, 12], unit="D")


@pytest.mark.parametrize(
    "layout", [None, "%Y-%m-%d", "%Y-%m-%dT10:30:00", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y"]
)
def test_covariate__a_date_is_one_number(layout):
    samples = select(
        {"visit": pd.Series(DAYS.strftime(layout) if layout else DAYS)[:7].reindex(range(8))}, covariates=["visit"]
    )
    years = samples.covariates["visit"]
    np.testing.assert_allclose((years - years[0]) * 365.25, [0, 12, 400, 3, 365, 731, 20], atol=1e-6)


def test_covariate__unclear_dates_are_refused_unless_they_are_labels():
    visits = {"visit": ["01/02/2008", "01/02/2008", "03/04/2008", "03/04/2008"] * 2}
    with pytest.raises(hv.InputError, match=r"'visit'.*day or the month first"):
        select(visits, covariates=["visit"])
    with pytest.raises(hv.InputError, match="row 8, column 'visit': found 'soon'"):
        select({"visit": [*DAYS[:7].strftime("%Y-%m-%d"), "soon"]}, covariates=["visit"])
    assert select(visits, categorical=["visit"]).covariates.columns.tolist() == ["visit=03/04/2008"]


@pytest.mark.parametrize("covariates", [[], ["centre"]])
def test_categorical__codes_become_indicators(covariates):
    samples = select({"centre": ["1", "1.0", *"223311"]}, covariates=covariates, categorical=["Centre"])
    assert samples.covariates.to_dict("list") == {
        "centre=2": [0, 0, 1, 1, 0, 0, 0, 0],
        "centre=3": [0, 0, 0, 0, 1, 1, 0, 0],
    }


def test_names__a_comma_within_a_title_divides_nothing(tmp_path):
    title = "Blood pressure, automated reading | Instance 0"
    assert expand_names([f"age,{title}, PC1-PC2"], ["age", title]) == ["age", title, "PC1", "PC2"]
    vcf = write_vcf(tmp_path / "g.vcf", ["1 5 . A G . gene=A 0/1 0/1" + " 0/0" * 6])
    pd.DataFrame({"IID": ids(8), "y": Y, title: [3, 1, 4, 1, 5, 9, 2, 6]}).to_csv(tmp_path / "p.csv", index=False)
    (tmp_path / "withdrawn").write_text("P1\n")
    options = f"screen --genotypes {vcf} --phenotypes {tmp_path}/p.csv --max-maf 0.5 --jobs 1 --out {tmp_path}/out"
    done = CliRunner().invoke(app, [*options.split(), "--remove", f"{tmp_path}/withdrawn", "--trait", f"y,{title}"])
    assert done.exit_code == 0, done.output
    results = [hv.read_results(folder) for folder in (tmp_path / "out").iterdir() if folder.is_dir()]
    assert {result.info["trait"]: result.variants["carriers"].tolist() for result in results} == {"y": [1], title: [1]}


@pytest.mark.parametrize(("genotyped", "listed"), [("{0}_{0}", "{0}"), ("0_{0}", "{0}"), ("{0}", "{0}_{0}")])
def test_ids__doubled_by_plink(genotyped, listed):
    people = [f"s_{k}" for k in range(8)]
    columns = {"IID": [listed.format(person) for person in people[::-1]]}
    samples = select(columns, [genotyped.format(person) for person in people], remove=[listed.format("s_0")])
    assert samples.y.tolist() == Y[::-1][1:]


@pytest.mark.parametrize(
    "listed",
    [
        ["P1", "P2", "P5", "stranger"],
        np.array(["P1", "P2", "P5"]),
        "P1\nP2\nP5\n",
        "P0 P1\nf P2\nf\tP5\nP3 stranger\n",
        "#FID\tIID\nf\tP1\nf\tP2\nf\tP5\n",
        "reason,eid\nmoved,P1\nasked,P2\nasked,P5\n",
        "f P1 0 0 1 -9\nf P2 0 0 1 -9\nf P5 0 0 2 -9\n",
    ],
)
def test_keep_and_remove(tmp_path, listed):
    if isinstance(listed, str):
        (tmp_path / "people").write_text(listed)
        listed = tmp_path / "people"
    assert select({}, keep=listed).ids.tolist() == ["P1", "P2", "P5"]
    assert select({}, keep=listed, remove=["P5"]).ids.tolist() == ["P1", "P2"]
    removed = select({"y": [0, "x", 7, 1, 0, 1, 0, 1]}, remove=listed)  # their values are never read
    assert removed.excluded.values.tolist() == [["sample", p, "in the list to remove"] for p in ("P1", "P2", "P5")]


def test_keep_and_remove__empty_or_misspelt(tmp_path):
    (tmp_path / "nobody").touch()
    assert len(select({}, remove=tmp_path / "nobody")) == len(select({}, remove=[])) == 8
    for options, message in [({"keep": ["a"]}, "none of the genotyped"), ({"remove": ["p1"]}, "letter case")]:
        with pytest.raises(hv.InputError, match=message):
            select({}, **options)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("0_old_a 0_b 0_c_1", [np.nan, 2, 3]),
        ("old_a_old_a b_b c_1_c_1", [np.nan, 2, 3]),
        ("f_1_a f_2_b f_3_c_1", [1, 2, 3]),
        ("big_family_a f_b f_c_1", [1, 2, 3]),
    ],
)
def test_predictions__go_to_their_own_person(tmp_path, labels, expected):
    (tmp_path / "y.loco").write_text(f"FID_IID {labels}\n1 1 2 3\n")
    table = Table.from_frame(pd.DataFrame({"FID": ["big_family"], "IID": ["a"]}), "pheno")
    found = read_predictions(tmp_path / "y.loco", "y", ["a", "b", "c_1"], alone=True, tables=[table])
    np.testing.assert_array_equal(found["1"], expected)


def test_separation__names_the_covariates_at_fault(tmp_path):
    age, a, b = np.random.default_rng(1).normal(size=(3, 40))
    table = pd.DataFrame({"IID": ids(40), "y": 1 * (a > b), "age": age, "a": a, "b": b, "on_drug": 1 * (a > b)})
    vcf = write_vcf(tmp_path / "g.vcf", ["1 5 . A G . gene=A 0/1" + " 0/0" * 39])
    with pytest.raises(hv.InputError, match=r"^Covariate 'on_drug' tells every case from every control"):
        hv.screen(load(vcf, phenotypes=table, covariates="age,on_drug,a"), jobs=1)
    with pytest.raises(hv.InputError, match="covariates 'a', 'b' tells every case"):
        fit_null(table["y"], table[["a", "age", "b"]], binary=True)
    with pytest.raises(hv.InputError, match="covariates 'age', 'b' predicts the trait exactly"):
        fit_null(age - b, table[["a", "age", "b"]], binary=False)


@pytest.mark.parametrize("code", [-1, -2, -5, -8])
def test_negative_value__that_may_be_a_code_is_never_taken_in_silence(code):
    values = [0, 1, 2, 3, code, 1, 2, 0]
    with pytest.raises(hv.InputError, match=f"{code} could be a value of the trait or a code"):
        select({"y": values})
    notes = []
    table = Table.from_frame(pd.DataFrame({"y": values}), "pheno")
    assert read_trait(table, "y", Coding("quantitative"), notes).y.tolist() == values
    assert f"{code} (1 row) is read as a real value" in notes[0]


@pytest.mark.parametrize("code", [-3, -9])
def test_negative_value__that_stands_apart_from_a_count_is_missing(code):
    assert select({"y": [0, 1, 2, 3, code, 1, 2, 0]}).y.tolist() == [0, 1, 2, 3, 1, 2, 0]
