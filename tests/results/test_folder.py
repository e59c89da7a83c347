"""Earlier results and users' files survive whatever happens to a run."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from errshape import InputError, analyze, load
from errshape.results.folder import amending, check_target, current, publishing
from errshape.results.manifest import read_run, write_run

PUBLISH = """
import os, pathlib, resource, signal, sys
from errshape.results.folder import publishing
from errshape.results.manifest import write_run
out, text, fate = sys.argv[1:]
rename = pathlib.Path.rename
def rename_and_die(self, target):
    rename(self, target)
    os.kill(os.getpid(), signal.SIGKILL)
for _ in range(15 if fate == "race" else 1):
    with publishing(out) as staging:
        write_run(staging, "test", {})
        (staging / "first.csv").write_text(text)
        if fate == "killed writing":
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "disk full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
        (staging / "second.csv").write_text(text)
        if fate == "killed moving":
            pathlib.Path.rename = rename_and_die
"""


def publish(out, text, inputs=()):
    with publishing(out, inputs) as staging:
        write_run(staging, "test", {})
        for name in ("first.csv", "second.csv"):
            (staging / name).write_text(text)


def start(out, text, fate):
    command = [sys.executable, "-c", PUBLISH, out, text, fate]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def contents(out):
    return [(current(out) / name).read_text() for name in ("first.csv", "second.csv")]


@pytest.fixture
def out(tmp_path):
    publish(tmp_path / "results", "old")
    return tmp_path / "results"


def test_results_replace_results_and_leave_nothing_beside_them(out):
    (out / ".DS_Store").write_text("")
    publish(out, "new")
    assert contents(out) == ["new", "new"]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("fate", ["killed writing", "killed moving", "disk full"])
def test_a_failed_run_leaves_earlier_results_whole(out, fate):
    run = start(out, "new", fate)
    _, complaint = run.communicate()
    assert run.returncode != 0
    assert fate != "disk full" or "Earlier results are untouched" in complaint
    assert contents(out) == ["old", "old"]
    publish(out, "newer")
    assert contents(out) == ["newer", "newer"]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("mine", [[], ["notes.txt"]], ids=["empty", "with a file"])
def test_results_set_aside_by_a_kill_outlive_a_new_folder_and_a_refused_run(out, mine):
    start(out, "new", "killed moving").communicate()
    out.mkdir()
    for name in mine:
        (out / name).write_text("mine")
    assert contents(out) == ["old", "old"]
    with pytest.raises(InputError, match="interrupted run" if mine else "replace the input"):
        publish(out, "newer", inputs=[out / "first.csv"])
    assert contents(out) == ["old", "old"]
    assert all((out / name).exists() for name in mine)


@pytest.mark.parametrize("moves", range(4))
def test_a_kill_while_amending_does_not_make_our_files_the_users(out, moves, monkeypatch):
    replace = Path.replace

    def amend(text, most):
        left = iter(range(most))
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(
                Path,
                "replace",
                lambda *ends: interrupt() if next(left, None) is None else replace(*ends),
            )
            with amending(out) as staging:
                for name in ("first.csv", "second.csv", "third.csv"):
                    (staging / name).write_text(text)

    def interrupt():
        raise KeyboardInterrupt

    amend("one", moves + 1)
    amend("two", moves)
    check_target(out)
    amend("three", 5)
    assert contents(out) == ["three", "three"]
    assert "pending_files" not in read_run(out)


def test_two_runs_at_once_leave_one_runs_results(out):
    runs = [start(out, text, "race") for text in ("one", "two")]
    assert [run.communicate()[1] for run in runs] == ["", ""]
    assert contents(out) in (["one", "one"], ["two", "two"])


@pytest.mark.parametrize("name", ["notes.txt", "figures/mine.svg", "first.csv"])
def test_a_users_file_or_edit_is_never_removed(out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        publish(out, "new")
    assert (out / name).read_text() == "mine"


def test_a_file_added_during_the_run_is_kept(out):
    with pytest.raises(InputError, match="late"), publishing(out) as staging:
        write_run(staging, "test", {})
        (out / "late.txt").write_text("mine")
    assert contents(out) == ["old", "old"]


def test_another_programs_run_json_is_not_ours(tmp_path):
    (tmp_path / "run.json").write_text('{"files": {}}')
    with pytest.raises(InputError, match="did not write"):
        publish(tmp_path, "new")


def test_an_input_inside_the_target_is_refused(out):
    with pytest.raises(InputError, match="would replace the input"):
        publish(out, "new", inputs=[out / "first.csv"])


def test_a_file_and_the_current_folder_are_refused(out, monkeypatch):
    with pytest.raises(InputError, match="is a file"):
        publish(out / "first.csv", "new")
    monkeypatch.chdir(out)
    with pytest.raises(InputError, match="current folder"):
        publish(".", "new")


def test_a_link_to_results_stays_a_link(out):
    link = out.with_name("link")
    link.symlink_to(out)
    publish(link, "new")
    assert link.is_symlink()
    assert contents(out) == ["new", "new"]


def test_newer_results_are_neither_read_nor_replaced(out):
    (out / "run.json").write_text(json.dumps(read_run(out) | {"errshape_format": 99}))
    for attempt in (lambda: read_run(out), lambda: publish(out, "new")):
        with pytest.raises(InputError, match=r"format 99.*upgrade"):
            attempt()


def test_amending_keeps_other_files_and_refuses_to_overwrite_an_edit(out):
    (out / "second.csv").write_text("mine")
    with amending(out) as staging:
        (staging / "first.csv").write_text("new")
    with pytest.raises(InputError, match="second"), amending(out) as staging:
        (staging / "second.csv").write_text("new")
    assert contents(out) == ["new", "mine"]


@pytest.mark.parametrize(
    "name", ["~$first.csv", ".~lock.first.csv#", "._first.csv", ".ipynb_checkpoints/mine.ipynb"]
)
def test_looking_at_results_neither_blocks_the_next_run_nor_loses_a_file(out, name):
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("left by a viewer")
    publish(out, "new")
    assert contents(out) == ["new", "new"]
    assert (out / name).read_text() == "left by a viewer"


def test_damaged_results_can_be_made_again(tmp_path):
    counts, out = [[9, 1], [2, 8]], tmp_path / "results"
    analyze(counts, out=out)
    (out / "data" / "blocks.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="run the analysis again"):
        load(out)
    analyze(counts, out=out)
    assert load(out).blocks["accuracy"].tolist() == [0.85]
