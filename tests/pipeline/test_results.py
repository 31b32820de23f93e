import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit, make_scan
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import hiervar as hv
from hiervar.core.result_columns import TABLES
from hiervar.io.table.write import read_saved_table, write_table


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_read_results__gives_back_a_whole_fit(tmp_path):
    fit = make_fit()
    fit.save(tmp_path / "new" / "folder")
    back = hv.read_results(tmp_path / "new" / "folder")
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(back, name), getattr(fit, name), check_exact=True)
    assert back.posterior.identical(fit.posterior)
    assert (back.info, back.prior, back.model) == (fit.info, fit.prior, None)
    assert [path.name for path in tmp_path.iterdir()] == ["new"]
    assert repr(back) == "<Fit of '<b>ill</b>'; rows in variants: 4, genes: 3, masks: 0, excluded: 2>"


@hypothesis_settings(deadline=None, max_examples=60, derandomize=True)
@given(st.lists(st.tuples(st.text("'=+-@\t\r\n\" NA0é#", min_size=1), st.floats()), min_size=1, max_size=5))
def test_read_table__gives_back_any_text_and_number(tmp_path_factory, rows):
    table, path = pd.DataFrame(rows, columns=["text", "number"]), tmp_path_factory.getbasetemp() / "table.tsv"
    write_table(table, path)
    pd.testing.assert_frame_equal(read_saved_table(path, {"text": "str", "number": "float64"}), table, check_exact=True)


def test_save__disarms_formulas_and_leaves_numbers_alone(tmp_path):
    make_scan().save(tmp_path)
    table = pd.read_csv(tmp_path / "variants.tsv", sep="\t")
    assert (table["gene"][0], table["'@domain"][1], table["log_or"][0]) == ("'=1+1", "'-x", -0.1)


def test_save__records_versions_paths_and_numpy_values(tmp_path):
    scan = make_scan()
    scan.info |= {"people": np.int64(300), "inputs": {"counts": Path("a.tsv")}}
    scan.save(tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format_version"], record["versions"]["hiervar"]) == (2, hv.__version__)
    assert (record["info"]["people"], record["info"]["inputs"]) == (300, {"counts": "a.tsv"})


def test_save__keeps_earlier_results_unless_asked(tmp_path):
    make_scan().save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(hv.InputError, match="already holds results"):
        make_fit().save(tmp_path)
    assert contents(tmp_path) == before


def test_save__overwrite_removes_stale_files_and_spares_the_users(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    make_fit().save(tmp_path)
    make_scan().save(tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {*hv.Scan.FILES, "notes.txt"}
    assert type(hv.read_results(tmp_path)) is hv.Scan


@pytest.mark.parametrize(("name", "text"), [("genes.tsv", "BRCA1"), ("run.json", "[]"), ("run.json", "mine")])
def test_save__never_replaces_a_users_file_with_one_of_our_names(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(hv.InputError, match=name):
        make_scan().save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: text.encode()}


def test_save__a_full_disk_changes_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    make_scan().save(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr("hiervar.report.page.render", fail)
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            make_fit().save(folder, overwrite=True)
    assert contents(tmp_path) == before


def test_save__refuses_a_file_as_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(hv.InputError, match="not a folder"):
        make_scan().save(tmp_path / "file" / "results")


def test_read_results__explains_what_it_cannot_read(tmp_path):
    with pytest.raises(hv.InputError, match="no hiervar results"):
        hv.read_results(tmp_path)
    make_scan().save(tmp_path)
    (tmp_path / "genes.tsv").write_text("gene\nA\n")
    with pytest.raises(hv.InputError, match=r"genes\.tsv has been changed"):
        hv.read_results(tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 3}')
    with pytest.raises(hv.InputError, match=r"format version 3.*Upgrade"):
        hv.read_results(tmp_path)


@pytest.mark.parametrize("name", TABLES)
def test_docs__give_every_column_its_declared_meaning(name, pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "results.md").read_text()
    section = page.split(f"\n## {name}.tsv\n")[1].split("\n## ")[0]
    documented = re.findall(r"^\| `(\w+)` \| (.*) \|$", section, re.MULTILINE)
    assert documented == [(column, declared.meaning) for column, declared in TABLES[name].items()]
