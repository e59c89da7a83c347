import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from errshape import InputError, Workers, analyze, load, parallel
from errshape.parallel import stream
from errshape.results.manifest import file_hashes


def test_answers_keep_their_order_and_progress_reaches_the_end():
    seen = []
    workers = Workers(jobs=3, progress=lambda *state: seen.append(state))
    assert workers.map(abs, range(-500, 0), stage="sizes") == list(range(500, 0, -1))
    assert (seen[0], seen[-1]) == (("sizes", 0, 500), ("sizes", 500, 500))


def test_streams_depend_on_seed_and_names_alone():
    assert stream(0, "a", "b").random() == stream(0, "a", "b").random()
    assert len({stream(*key).random() for key in [(0, "a", "b"), (1, "a", "b"), (0, "ab")]}) == 3


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes on loopback: its address, and the workers."""
    distributed = pytest.importorskip("distributed")
    meeting = tmp_path / "scheduler.json"
    settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(program, *options):
            command = [sys.executable, "-m", f"distributed.cli.{program}", *common, *options]
            process = subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("dask_scheduler", "--port", "0", "--scheduler-file", meeting)
        options = ["--scheduler-file", meeting, "--nthreads", "1", "--no-nanny"]
        workers = [start("dask_worker", *options) for _ in range(2)]
        for _ in range(600):
            if meeting.exists() and meeting.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(meeting.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, tmp_path, errshape_cli):
    address, workers = cluster
    rng = np.random.default_rng(0)
    matrices = {f"s{n}": rng.poisson(2, (8, 8)) + 20 * np.eye(8) for n in range(12)}
    options = {"reference": "s0", "refits": 20, "prior_sensitivity": True}

    def kill_one(stage, done, total):
        if stage == "Fitting costs" and 0 < done < total:
            workers[0].kill()

    remote = analyze(matrices, scheduler=address, progress=kill_one, **options)
    assert workers[0].wait(timeout=10) != 0
    for name, table in analyze(matrices, jobs=1, **options).tables.items():
        pd.testing.assert_frame_equal(remote.tables[name], table, check_exact=True)

    np.save(tmp_path / "s0.npy", matrices["s0"])
    out = tmp_path / "results"
    assert (
        errshape_cli("analyze", tmp_path / "s0.npy", "--out", out, "--scheduler", address)[0] == 0
    )
    assert load(out).blocks["auc"][0] == remote.blocks["auc"][0]


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("errshape.parallel.CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="No dask scheduler answers"):
            Workers(scheduler=address).map(abs, [1], stage="sizes")


def test_worker_processes_give_the_same_results_as_this_one(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    matrices = {f"s{n}": rng.poisson(2, (6, 6)) + 20 * np.eye(6) for n in range(9)}
    analyze(matrices, reference="s0", jobs=1, out=tmp_path / "alone")
    monkeypatch.setattr(parallel, "_STARTING_SECONDS", 0)
    monkeypatch.setattr(parallel, "_STARTED_SECONDS", 0)
    workers = Workers(jobs=2)
    assert set(workers.map(lambda _: os.getpid(), range(9), stage="")) > {os.getpid()}
    assert set(workers.local().map(lambda _: os.getpid(), range(9), stage="")) == {os.getpid()}
    assert set(workers.map_apart(lambda _: os.getpid(), range(9))) > {os.getpid()}
    analyze(matrices, reference="s0", jobs=2, out=tmp_path / "together")
    assert file_hashes(tmp_path / "together") == file_hashes(tmp_path / "alone")
