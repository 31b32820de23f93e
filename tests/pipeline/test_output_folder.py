"""No run is mixed with another, taken for another, or written over its own input."""

import errno
import shutil

import pandas as pd
import pyarrow as pa
import pytest
from handmade import make_fit
from small_runs import contents, invoke, write_study

import hiervar as hv
from hiervar.base.locks import locked
from hiervar.pipeline.result_files import EXPORTS


@pytest.fixture
def files(tmp_path):
    return write_study(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def refusal(result):
    assert result.exit_code == 1
    return result.stderr.splitlines()[-1]


def test_resume__of_a_finished_run_changes_nothing_even_if_the_inputs_moved(files, out, tmp_path):
    assert invoke(files, out, "--resume").exit_code == 0
    before = contents(out)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    moved = {name: shutil.copy2(path, elsewhere) for name, path in files.items()}
    again = invoke(moved, out, "--resume", "--jobs", 1)
    assert again.exit_code == 0 and "are complete" in again.stdout
    assert contents(out) == before

    (out / "genes.tsv").unlink()
    assert "--overwrite" in refusal(invoke(files, out, "--resume"))


def test_resume__refuses_finished_traits_that_had_other_inputs_or_options(files, out):
    def resume(*options):
        return invoke(files, out, "--resume", *options, trait="ill,height,weight")

    assert invoke(files, out, trait="ill,height").exit_code == 0
    before = contents(out)
    changes = {"--covariates age": "covariates", "--collapse-mac 2": "the options", "--gene G1": "the genes"}
    changes |= {"--kinship none": "kinship", "--background none": "the options", "--build GRCh38": "--build"}
    for options, named in changes.items():
        assert named in refusal(resume(*options.split())).partition("differs in")[2]
    people = pd.read_csv(files["phenotypes"], sep="\t", dtype="str")
    people.assign(height=people["age"]).to_csv(files["phenotypes"], sep="\t", index=False)
    assert "height are of another run, which differs in: the people" in refusal(resume())
    assert contents(out) == before

    people.assign(unused=1).to_csv(files["phenotypes"], sep="\t", index=False)
    assert resume().exit_code == 0
    assert before.items() < contents(out).items()
    assert hv.read_results(out / "weight").info["trait"] == "weight"


def test_resume__knows_a_finished_run_s_prior_by_its_content(files, out, tmp_path, monkeypatch):
    monkeypatch.setattr("hiervar.pipeline.run._conclude", lambda *_: make_fit())
    (prior := tmp_path / "prior.py").write_text("from hiervar.model.priors.built_in import spike_slab as prior")
    options = "--resume", "--prior", prior
    assert [invoke(files, out, *options, command="run").exit_code for _ in range(2)] == [0, 0]
    assert "differs in: --fdr" in refusal(invoke(files, out, *options, "--fdr", 0.3, command="run"))
    prior.write_text("from hiervar.model.priors.built_in import normal as prior")
    assert "differs in: --prior" in refusal(invoke(files, out, *options, command="run"))


def test_checkpoint__notices_any_entry_in_the_record_of_inputs(files, out):
    study = hv.load(**files, trait="ill")
    study.inputs["a_filter_on_calls"] = 20
    hv.screen(study, checkpoint=out)
    study.inputs["a_filter_on_calls"] = 30
    with pytest.raises(hv.InputError, match=r"differs in: a_filter_on_calls\."):
        hv.screen(study, checkpoint=out)


def test_checkpoint__holds_only_json_and_plain_arrow(files, out):
    hv.screen(hv.load(**files, trait="ill"), checkpoint=out)
    (chunk,) = set(out.iterdir()) - {out / "manifest.json"}
    file, types = pa.BufferReader(chunk.read_bytes()), set()
    while file.tell() < file.size():
        types |= set(map(str, pa.ipc.open_stream(file).read_all().schema.types))
    assert "double" in types and not any("binary" in name or "extension" in name for name in types)


def test_checkpoint__is_refused_while_another_run_uses_it(files, out):
    with locked(out), pytest.raises(hv.InputError, match="Another run is using"):
        hv.screen(hv.load(**files, trait="ill"), checkpoint=out)
    assert not out.exists()


def test_checkpoint__takes_no_other_run_s_chunks_where_nothing_can_be_locked(files, out, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def other_run(stage, done, total):
        if stage == "Screening" and done == total:
            (out / "manifest.json").unlink()
            hv.screen(hv.load(**files, trait="height"), checkpoint=out)

    monkeypatch.setattr("fcntl.flock", no_locks)
    study = hv.load(**files, trait="ill")
    pd.testing.assert_frame_equal(hv.screen(study, checkpoint=out, progress=other_run).genes, hv.screen(study).genes)


def test_overwrite__never_replaces_an_input(files, out, tmp_path):
    make_fit().save(out)
    before = contents(out)
    (link := tmp_path / "link.tsv").symlink_to(out / "genes.tsv")
    inside = {"--annotations": out / "variants.tsv", "--genes": link, "--prior": out / "prior.json"}
    inside |= {"--kinship": out / ".." / "out" / "masks.tsv", "--genotypes": out / "exclu*"}
    for option, path in inside.items():
        assert "is an input of this run" in refusal(invoke(files, out, "--overwrite", option, path, command="run"))
    with pytest.raises(hv.InputError, match=r"genes\.tsv is an input"):
        make_fit(inputs={"a_list": str(out / "genes.tsv")}).save(out, overwrite=True)
    assert contents(out) == before

    harmless = files | {"phenotypes": shutil.copy(files["phenotypes"], out)}
    assert invoke(harmless, out, "--overwrite").exit_code == 0
    assert {path.name for path in out.iterdir()} == {*hv.Scan.FILES, *EXPORTS, "people.tsv"}


def test_text_score__with_too_many_levels_is_refused_before_any_genotype_is_read(files):
    stages = []
    with pytest.raises(hv.InputError, match="'family' is text with 40 different values"):
        hv.prioritize(hv.load(**files, trait="ill"), scores="family", progress=lambda *step: stages.append(step))
    assert not stages


@pytest.mark.parametrize(
    ("name", "value"), [("progress", True), ("prior", None), ("genes", 5), ("scores", 1.5), ("checkpoint", True)]
)
def test_keyword__of_the_wrong_type_is_named(files, name, value):
    with pytest.raises(hv.InputError, match=f"^{name} must be .*, but found {value}"):
        hv.prioritize(hv.load(**files, trait="ill"), **{name: value})
