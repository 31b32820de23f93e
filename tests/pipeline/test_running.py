"""Processes, clusters, chunks and interruptions change no result."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import hiervar as hv
from hiervar.evaluate.cohort_files import write_cohort
from hiervar.evaluate.cohorts import simulate_cohort

pytestmark = pytest.mark.slow

TABLES = ("variants", "genes", "masks", "excluded")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    cohort = simulate_cohort(people=1500, genes=36, causal_genes=4, variants_per_gene=60, odds_ratio=6)
    paths = write_cohort(cohort, tmp_path_factory.mktemp("cohort"))
    return {name: paths[name] for name in ("genotypes", "phenotypes", "annotations")}


@pytest.fixture(scope="module")
def study(files):
    return hv.load(**files, trait="case", covariates=["age", "sex"])


@pytest.fixture(scope="module")
def undisturbed(study):
    return hv.screen(study, jobs=1)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("hiervar.pipeline.chunks.CHUNK_VARIANTS", 100)


def assert_same(found, expected, **tolerance):
    for name in TABLES:
        first, second = (getattr(result, name) for result in (found, expected))
        pd.testing.assert_frame_equal(first, second, **(tolerance or {"check_exact": True}))


def test_jobs_and_chunks__change_no_result(study, monkeypatch):
    monkeypatch.setattr("hiervar.model.solve.LARGEST_WHOLE_FIT", 0)
    monkeypatch.setattr("hiervar.model.panel.SAMPLED_VARIANTS", 600)
    monkeypatch.setattr("hiervar.model.gene_data.BATCH_VARIANTS", 700)
    alone = hv.prioritize(study, jobs=1)
    assert 4 < len(alone.fitted.solution().members) < 30
    monkeypatch.setattr("hiervar.pipeline.chunks.CHUNK_VARIANTS", 100)
    assert_same(hv.prioritize(study, jobs=2), alone, rtol=1e-8)


def test_panel_of_genes__gives_nearly_the_fit_to_all(study, monkeypatch):
    whole = hv.prioritize(study)
    monkeypatch.setattr("hiervar.model.solve.LARGEST_WHOLE_FIT", 0)
    monkeypatch.setattr("hiervar.model.panel.SAMPLED_VARIANTS", 600)
    sampled = hv.prioritize(study)
    np.testing.assert_allclose(sampled.genes["probability"], whole.genes["probability"], atol=0.05)
    np.testing.assert_allclose(sampled.variants["pip"], whole.variants["pip"], atol=0.08)


def test_cluster__redoes_the_chunks_of_a_killed_worker(study, undisturbed, small_chunks):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        killed = threading.Event()

        def kill_one(stage, done, total):
            if done == 3:
                workers[0].kill()
                killed.set()

        try:
            client.wait_for_workers(2, timeout=120)
            scan = hv.screen(study, scheduler=cluster.scheduler_address, progress=kill_one)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert killed.is_set()
    assert_same(scan, undisturbed)


def test_local_worker__that_is_killed_has_its_chunks_redone(study, undisturbed, small_chunks):
    psutil, killed = pytest.importorskip("psutil"), []

    def kill_one(stage, done, total):
        if done == 3:
            killed.append(next(child for child in psutil.Process().children() if "LokyProcess" in str(child.cmdline())))
            killed[0].kill()

    assert_same(hv.screen(study, jobs=2, progress=kill_one), undisturbed)
    assert killed


# The command line, with small chunks, killed outright once `KILL_AT` are on disk.
KILLABLE = """
import os, signal, sys
import hiervar.pipeline.chunks, hiervar.pipeline.checkpoints, hiervar.cli
hiervar.pipeline.chunks.CHUNK_VARIANTS = 100
kill_at, add = int(sys.argv.pop()), hiervar.pipeline.checkpoints.Checkpoints.__setitem__
def add_then_die(self, number, result):
    print(number, flush=True)
    add(self, number, result)
    if number == kill_at:
        os.kill(os.getpid(), signal.SIGKILL)
hiervar.pipeline.checkpoints.Checkpoints.__setitem__ = add_then_die
hiervar.cli.main()
"""


def test_resume__goes_on_from_a_killed_run_and_refuses_changes(files, undisturbed, tmp_path):
    def screen(*options, kill_at=-1):
        inputs = [word for name, path in files.items() for word in (f"--{name}", path)]
        command = ["screen", *inputs, "--trait", "case", "--covariates", "age,sex", "--jobs", 1, "--quiet", *options]
        words = [sys.executable, "-c", KILLABLE, *command, "--out", tmp_path, kill_at]
        return subprocess.run(list(map(str, words)), capture_output=True, text=True)

    assert screen(kill_at=4).returncode == -signal.SIGKILL
    assert "--resume" in screen().stderr
    assert "differs in: the options" in screen("--resume", "--collapse-mac", 3).stderr
    resumed = screen("--resume")
    assert resumed.stdout.split()[0] == "5"
    assert_same(hv.read_results(tmp_path), undisturbed)
    assert not (tmp_path / "unfinished").exists()


def test_checkpoint__survives_a_full_disk_and_notices_other_inputs(
    files, study, undisturbed, small_chunks, tmp_path, monkeypatch
):
    def fail_when_three_are_done(descriptor):
        if len(list(tmp_path.glob("*.chunk"))) == 3:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("os.fsync", fail_when_three_are_done)
        hv.screen(study, checkpoint=tmp_path, jobs=1)
    with pytest.raises(hv.InputError, match="covariates"):
        hv.screen(hv.load(**files, trait="case", covariates=["age"]), checkpoint=tmp_path)
    steps = []
    assert_same(hv.screen(study, checkpoint=tmp_path, progress=lambda *step: steps.append(step[1])), undisturbed)
    assert steps[0] == 3
