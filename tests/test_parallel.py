import json
import multiprocessing
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from errshape import InputError, Workers, analyze, load, processes
from errshape.head_start import start_for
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


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """People and two networks on shared images in three conditions, and the results on one core."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("study")
    observers = [("humans", "h1"), ("humans", "h2"), ("humans", "h3"), ("a", "a"), ("b", "b")]
    trials = pd.DataFrame(
        [
            (*who, level, f"{level}{n}", n % 4)
            for who in observers
            for level in "xyz"
            for n in range(48)
        ],
        columns=["system", "subject", "condition", "image", "truth"],
    )
    guesses = rng.integers(4, size=len(trials))
    trials["response"] = trials["truth"].where(rng.random(len(trials)) < 0.5, guesses)
    trials.to_csv(folder / "trials.csv", index=False)
    analyze(folder / "trials.csv", jobs=1, out=folder / "alone")
    return folder / "trials.csv", folder / "alone"


def test_a_cluster_gives_the_local_results_and_names_its_faults(cluster, study, monkeypatch):
    from distributed import Client

    (address, workers), (trials, alone) = cluster, study

    def kill_one(stage, done, total):
        if stage == "Fitting costs" and 0 < done < total:
            workers[0].kill()

    remote, local = analyze(trials, scheduler=address, progress=kill_one), load(alone)
    assert workers[0].wait(timeout=10) != 0
    assert list(remote.tables) == list(local.tables)
    for name, table in local.tables.items():
        pd.testing.assert_frame_equal(remote.tables[name], table, check_exact=True)

    with Client(address) as client:
        client.run(exec, "import sys; sys.modules['errshape.version'] = None")
        with pytest.raises(InputError, match="all its workers need errshape"):
            Workers(scheduler=address).map(abs, [1], stage="sizes")
        workers[1].kill()
        while client.nthreads():
            time.sleep(0.1)
    monkeypatch.setattr("errshape.parallel.CONNECT_SECONDS", 1)
    with pytest.raises(InputError, match="has no workers"):
        Workers(scheduler=address).map(abs, [1], stage="sizes")


def test_an_absent_scheduler_is_named(monkeypatch, errshape_cli, tmp_path):
    pytest.importorskip("distributed")
    monkeypatch.setattr("errshape.parallel.CONNECT_SECONDS", 0.2)
    np.save(tmp_path / "counts.npy", [[9, 1], [2, 8]])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        options = "--out", tmp_path / "results", "--scheduler", address
        status, printed = errshape_cli("analyze", tmp_path / "counts.npy", *options)
    assert status == 2 and "No dask scheduler answers" in printed


def test_the_default_jobs_keep_to_a_containers_quota(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 3)
    assert Workers().threads == 3


def processes_used(workers, **options):
    return set(
        workers.map(lambda _: time.sleep(0.02) or os.getpid(), range(9), stage="", **options)
    )


def test_worker_processes_give_the_same_results_as_this_one(study, tmp_path):
    workers, (trials, alone) = Workers(jobs=2), study
    assert any(len(processes_used(workers, apart=True)) == 2 for _ in range(600))
    assert processes_used(workers.local()) == {os.getpid()}
    analyze(trials, jobs=2, out=tmp_path / "together")
    assert file_hashes(tmp_path / "together") == file_hashes(alone)


def test_a_job_beside_another_uses_the_worker_until_this_process_is_free():
    workers, finished = Workers(jobs=2), threading.Event()

    def shared():
        used = processes_used(workers)
        finished.set()
        return used

    waited, (used,) = workers.beside(partial(finished.wait, 60), shared)
    assert waited and len(used) == 1 and os.getpid() not in used
    first, (second,) = Workers(jobs=1).beside(threading.get_ident, threading.get_ident)
    assert first == second


def test_a_job_that_fails_ends_the_one_beside_it():
    done = []
    shared = partial(Workers(jobs=2).local().map, done.append, range(99), stage="")
    with pytest.raises(ZeroDivisionError):
        Workers(jobs=2).beside(lambda: 1 / 0, shared)
    assert not done
    with pytest.raises(ZeroDivisionError):
        Workers(jobs=2).beside(int, lambda: 1 / 0)


def test_a_shared_job_that_fails_ends_the_own_one_at_its_next_report():
    workers = Workers(jobs=2)

    def own():
        for _ in range(6000):
            time.sleep(0.01)
            workers.report("waiting", 0, 1)
        pytest.fail("It ran to its end.")

    with pytest.raises(ZeroDivisionError):
        workers.beside(own, lambda: 1 / 0)


def test_progress_is_reported_in_the_callers_thread_and_every_stage_ends(study, tmp_path):
    threads, last = set(), {}

    def progress(stage, done, total):
        threads.add(threading.get_ident())
        last[stage] = done == total

    analyze(study[0], jobs=2, progress=progress, out=tmp_path / "results")
    assert threads == {threading.get_ident()}
    assert {"Likenesses", "Signatures", "Drawing"} <= set(last) and all(last.values())


def test_a_worker_starts_ahead_only_for_many_files(tmp_path):
    processes.stop()
    for files, started in ((3, 0), (40, 1)):
        for number in range(files):
            (tmp_path / f"{number}.csv").touch()
        start_for([tmp_path], Workers(jobs=1))
        assert processes.started() == 0
        start_for([tmp_path], Workers(jobs=4))
        assert processes.started() == started


def test_the_users_own_pool_can_close():
    job = partial(Workers(jobs=2).map, abs, stage="sizes")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(job, range(-500, 0)).result() == list(range(500, 0, -1))
        # It would wait for any process that its worker had started.
        assert pool.submit(multiprocessing.active_children).result() == []


def test_a_worker_that_grows_is_not_restarted():
    def grow():
        sys.kept = b"x" * 400_000_000
        time.sleep(1.1)  # Memory is looked at once a second.
        return os.getpid()

    calls = queue.SimpleQueue()
    processes.when_ready(1, os.getpid, calls.put)
    call = calls.get(timeout=60)
    try:
        assert call(os.getpid) == call(grow) == call(os.getpid)
    finally:
        processes.stop()


STARTING = """
import multiprocessing, os, queue, signal, time
from errshape import processes

calls = queue.SimpleQueue()
processes.when_ready(1, os.getpid, calls.put)
while calls.empty() and (workers := multiprocessing.active_children()):
    os.kill(workers[0].pid, signal.SIGINT)
    time.sleep(0.005)
calls.get_nowait()
"""


def test_the_first_worker_ignores_ctrl_c_while_it_starts():
    ended = subprocess.run([sys.executable, "-c", STARTING], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


STUCK = """
import hashlib, os, time
from errshape import Workers, __main__, cli

def main():
    def pid(_):
        return time.sleep(0.02) or os.getpid()

    workers = Workers(jobs=2)
    while len(set(workers.map(pid, range(9), stage=""))) < 2:
        pass
    print("working", flush=True)
    # Like the solver, this does not return to Python to hear a signal.
    workers.map(lambda _: hashlib.pbkdf2_hmac("sha256", b"", b"", 10**9), range(9), stage="")

cli.main = main
__main__.run()
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_command_that_is_stopped(sent):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", STUCK], start_new_session=True, **pipes) as command:
        try:
            assert command.stdout.readline() == "working\n"
            children = command.children(recursive=True)
            (os.killpg if sent == signal.SIGINT else os.kill)(command.pid, sent)
            # The children hold the pipes, so this returns only when they are gone too.
            _, printed = command.communicate(timeout=30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
    assert children
    assert not list(Path("/dev/shm").glob(f"*loky-{command.pid}-*"))
    if sent == signal.SIGINT:
        assert (command.returncode, printed) == (130, "")
