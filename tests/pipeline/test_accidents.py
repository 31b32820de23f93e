"""Kills, Ctrl-C, a full disk, a read-only machine and a lost cluster."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from handmade import make_fit
from small_runs import invoke, words, write_study

import hiervar as hv
from hiervar.base.workers import Workers
from hiervar.pipeline.checkpoints import Checkpoints
from hiervar.pipeline.result_files import EXPORTS

pytestmark = pytest.mark.slow


@pytest.fixture
def files(tmp_path):
    return write_study(tmp_path)


@contextmanager
def python(*arguments, **options):
    """Start Python on this copy of hiervar, and leave nothing running."""
    path = os.pathsep.join([str(Path(hv.__file__).parents[1]), str(Path(__file__).parents[1])])
    options = {"env": os.environ | {"PYTHONPATH": path}, "stdout": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


# The command line, which stops for good when it has begun to write its results.
STALLING = """
import signal, hiervar.cli, hiervar.pipeline.result_files
def stall(*_):
    print("writing", flush=True)
    signal.pause()
hiervar.pipeline.result_files.write_table = stall
hiervar.cli.main()
"""


def test_second_run__is_refused_while_the_first_lives_and_not_after(files, tmp_path):
    out = tmp_path / "out"
    with python("-c", STALLING, *words(files, out, "--quiet")) as first:
        assert first.stdout.readline() == "writing\n"
        for options in ([], ["--overwrite"], ["--resume"]):
            second = invoke(files, out, *options, trait="height")
            assert second.exit_code == 1 and "Another run is using" in second.stderr
    assert first.returncode == -signal.SIGKILL
    assert invoke(files, out, "--resume").exit_code == 0
    assert {path.name for path in out.iterdir()} == {*hv.Scan.FILES, *EXPORTS}
    pd.testing.assert_frame_equal(hv.read_results(out).genes, hv.screen(hv.load(**files, trait="ill")).genes)


BUSY_WORKERS = """
import os, time
from hiervar.base.workers import Workers
def work(number):
    os.write(1, b"working\\n")
    time.sleep(90)
list(Workers(2).map(work, int, [0, 1], heavy=True))
"""


def test_workers__stop_when_their_parent_is_killed():
    with python("-c", BUSY_WORKERS, stderr=subprocess.DEVNULL) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["working\n"] * 2
        parent.kill()
        # The pipe ends only once every process that shares it has ended.
        assert parent.communicate(timeout=60)[0] == ""


def test_ctrl_c__during_nuts_ends_the_command_with_130(files, tmp_path, monkeypatch):
    from hiervar.model.inference import draws, nuts

    calls = []

    def density(theta):
        calls.append(theta)
        if len(calls) == 200:
            os.kill(os.getpid(), signal.SIGINT)
        return SimpleNamespace(logp=-theta @ theta / 2, gradient=-theta)

    def fit(*_):
        nuts.nuts_draws(density, draws.Gaussian(np.zeros(3), np.eye(3)), np.random.default_rng(1), bounded=False)

    monkeypatch.setattr(nuts, "ATTEMPTS", [(20_000, 0.8)] * 2)
    monkeypatch.setattr("hiervar.pipeline.run._conclude", fit)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        assert invoke(files, tmp_path / "out").exit_code == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    assert len(calls) < 40_000  # the draws of one attempt
    assert list(tmp_path.glob("out/unfinished/*.chunk"))


# The command line, with a posterior of 8 MB on a disk that takes no file above 1 MB.
FULL_DISK = """
import resource, numpy, xarray, handmade, hiervar.cli, hiervar.pipeline.run
def fit(*_):
    result = handmade.make_fit()
    result.posterior["padding"] = xarray.Dataset({"values": ("index", numpy.ones(1_000_000))})
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
    return result
hiervar.pipeline.run._conclude = fit
hiervar.cli.main()
"""


def test_full_disk__while_the_posterior_is_written_is_one_line_and_resumable(files, tmp_path, monkeypatch):
    out = tmp_path / "out"
    with python("-c", FULL_DISK, *words(files, out, "--quiet"), stderr=subprocess.PIPE) as run:
        message = run.communicate()[1].strip()
    assert run.returncode == 1 and "\n" not in message, message
    assert "File too large" in message and "--resume" in message
    assert [path.name for path in out.iterdir()] == ["unfinished"]
    monkeypatch.setattr("hiervar.pipeline.run._conclude", lambda *_: make_fit())
    monkeypatch.setattr(Checkpoints, "__setitem__", lambda *_: pytest.fail("A chunk was done again."))
    assert invoke(files, out, "--resume").exit_code == 0
    assert hv.read_results(out).posterior.equals(make_fit().posterior)


READ_ONLY = """
import runpy, hiervar.model, pytensor
print(runpy.run_path("install/kernels.py")["double"](21), pytensor.config.base_compiledir)
"""


def test_read_only_install_and_home__still_compile(tmp_path):
    (install := tmp_path / "install").mkdir()
    (install / "kernels.py").write_text("from hiervar.base.arrays import kernel\n@kernel\ndef double(x): return 2 * x")
    (tmp_path / "hiervar").symlink_to(Path(hv.__file__).parent)
    for blocked in (install / "__pycache__", tmp_path / "home"):
        blocked.touch()  # unlike a folder's permissions, a file in its place stops root too
    (scratch := tmp_path / "a, b").mkdir()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(scratch), "PATH": os.environ["PATH"]}
    with python("-c", READ_ONLY, cwd=tmp_path, env=environment) as run:
        answer, folder = run.communicate()[0].strip().split(maxsplit=1)
    assert answer == "42" and Path(folder).parent == scratch
    assert not Path(folder).exists()


@pytest.fixture
def cluster():
    """A scheduler that forgives a task no death, and its one worker, each a process on this machine."""
    distributed = pytest.importorskip("distributed")
    code = """
import asyncio, distributed
async def serve():
    async with distributed.Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0", dashboard=False,
                                     allowed_failures=0) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(serve())
"""
    with ExitStack() as stack:
        scheduler = stack.enter_context(python("-c", code, stderr=subprocess.DEVNULL))
        address = scheduler.stdout.readline().strip()
        command = "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", 1
        command += "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        worker = stack.enter_context(python(*command, stderr=subprocess.DEVNULL))
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            yield SimpleNamespace(address=address, scheduler=scheduler, worker=worker, client=client)


def test_cluster__whose_scheduler_dies_is_one_line_and_resumable(files, cluster, tmp_path, monkeypatch, caplog):
    def keep_then_kill(*arguments, keep=Checkpoints.__setitem__):
        keep(*arguments)
        cluster.scheduler.kill()
        cluster.scheduler.wait()

    cluster.client.close()
    monkeypatch.setattr("hiervar.pipeline.chunks.CHUNK_VARIANTS", 24)
    monkeypatch.setattr(Checkpoints, "__setitem__", keep_then_kill)
    with pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "3s"}):  # for 30
        stopped = invoke(files, tmp_path / "out", "--quiet", "--scheduler", cluster.address)
    (line,) = stopped.stderr.strip().splitlines()
    assert stopped.exit_code == 1 and "The Dask scheduler has stopped" in line and "--resume" in line
    assert not caplog.records
    assert len(list(tmp_path.glob("out/unfinished/*.chunk"))) == 1
    assert invoke(files, tmp_path / "out", "--resume").exit_code == 0


def test_cluster__tells_the_work_s_own_error_from_a_dying_worker(cluster):
    workers = Workers(scheduler=cluster.client)
    with pytest.raises(FileNotFoundError):
        list(workers.map(os.stat, lambda _: "absent.vcf", [0], heavy=True))
    with pytest.raises(OSError, match="workers keep dying"):
        list(workers.map(os._exit, int, [1], heavy=True))


def test_cluster__that_loses_every_worker_is_not_waited_for(cluster, monkeypatch):
    def kill_then_give(number):
        cluster.worker.kill()
        while cluster.client.nthreads():
            time.sleep(0.01)
        return number

    monkeypatch.setattr("hiervar.base.workers.PATIENCE", 0)
    # A task that dies with the worker would end the run by another road.
    monkeypatch.setattr(cluster.client, "submit", partial(cluster.client.submit, resources={"absent": 1}))
    with pytest.raises(OSError, match="Every Dask worker has died or left"):
        list(Workers(scheduler=cluster.client).map(abs, kill_then_give, [0], heavy=True))
