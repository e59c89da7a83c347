import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import errshape
from errshape import load
from errshape.errors import InputError
from tests.report.studies import first_answers, simulated_trials

MATRIX = "true,cat,dog,fox\ncat,16,3,1\ndog,6,12,2\nfox,0,5,15\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.csv").write_text(MATRIX)


def test_a_matrix_gives_every_output(errshape_cli):
    status, printed = errshape_cli("analyze", "net.csv", "--out", "out")
    assert status == 0
    assert "true classes in its rows" in printed
    assert "60 trials: all used." in printed
    assert "How often is it right? In 72% of trials" in printed
    names = {path.name for path in Path("out").iterdir()}
    tables = {f"{name}.csv" for name in ["blocks", "pairs"]}
    assert names >= {"report.html", "figures", "run.json", *tables}
    assert {path.suffix for path in Path("out/figures").iterdir()} == {".svg", ".pdf", ".csv"}

    page = Path("out/report.html").read_bytes()
    Path("out/report.html").unlink()
    assert errshape_cli("report", "out")[0] == 0
    assert Path("out/report.html").read_bytes() == page


def test_the_summary_is_the_first_screen_and_names_a_skipped_file_once(errshape_cli):
    simulated_trials(subjects=2, conditions=["one"]).to_csv("net.csv")
    Path("people.csv").write_text("name,town\nAda,Leeds\n")
    Path(".DS_Store").touch()
    status, printed = errshape_cli("analyze", ".", "--out", "out", "--draws", 19)
    assert status == 0
    for question, answer in first_answers(load("out")).items():
        assert f"{question} {answer}" in " ".join(printed.split())
    assert len(printed.splitlines()) <= 20
    assert (printed.count("people.csv"), printed.count(".DS_Store")) == (1, 0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"refrence": "net"}, "Did you mean 'reference'"),
        ({"prior": (1, 2, 3)}, "errshape.Prior"),
        ({"class_map": ["cat"]}, "a mapping"),
        ({"progress": True}, "a function"),
    ],
)
def test_a_wrong_keyword_of_the_library_call_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        errshape.analyze("net.csv", **keywords)


def test_results_beside_the_inputs_are_not_read_back(errshape_cli):
    for _ in range(2):
        assert errshape_cli("analyze", ".", "--out", "out")[0] == 0
        assert load("out").blocks["trials"].tolist() == [60]
    assert Path("net.csv").read_text() == MATRIX


def test_options_reach_the_analysis_and_are_recorded(errshape_cli):
    Path("log.csv").write_text("a,b,keep,level\n" + "x,x,1,-6\nx,y,1,-6\ny,y,1,-6\ny,x,,-6\n" * 9)
    options = ["--truth", "a", "--response", "b", "--where", "keep!=", "--where", "level=-6"]
    status, _ = errshape_cli(
        "analyze", *options, "log.csv", "--out", "out", "--prior", 1, 2, 3, "--seed", 5
    )
    results = load("out")
    assert (status, results.blocks["trials"][0], results.run["accounting"]["filtered"]) == (
        0,
        27,
        9,
    )
    recorded = results.run["options"]
    assert (recorded["truth"], recorded["seed"], recorded["prior"]["diagonal"]) == ("a", 5, 3)


@pytest.mark.parametrize(
    ("contents", "arguments", "message"),
    [
        (MATRIX.replace("16", "-16"), [], "negative"),
        (MATRIX.replace("16", "NaN"), [], "NaN"),
        ("", [], "empty"),
        (MATRIX, ["--reference", "nobody"], "No system is called 'nobody'"),
        (MATRIX, ["--jobs", "many"], "--jobs"),
        (MATRIX, ["--bogus"], "--bogus"),
        (MATRIX, ["absent.csv"], "absent.csv"),
        (MATRIX, ["--class-map", "absent.csv"], "absent.csv"),
    ],
)
def test_a_wrong_call_ends_with_one_message(errshape_cli, contents, arguments, message):
    Path("net.csv").write_text(contents)
    status, printed = errshape_cli("analyze", "net.csv", *arguments, "--out", "out")
    assert status == 2
    assert message in printed
    assert [path.name for path in Path().iterdir()] == ["net.csv"]


def test_labels_are_neither_markup_nor_control_codes(errshape_cli):
    rows = [f"{name},{a},{b}" for name in ["[/bold]:cat:", "x\x1b[2J"] for a in "ab" for b in "aab"]
    Path("log.csv").write_text("\n".join(["system,truth,response", *rows]))
    status, printed = errshape_cli("analyze", "log.csv", "--out", "out", "--encoding", "utf-8")
    assert status == 0
    assert "[/bold]:cat:" in printed
    assert "\x1b" not in printed


def test_the_demo_saves_trials_that_give_its_results(errshape_cli):
    assert errshape_cli("demo", "--out", "demo")[0] == 0
    results = load("demo")
    assert results.reference == "wide-net"
    assert results.consistency.query("metric == 'error_consistency'")["value"].notna().all()
    again = errshape.read_trials("demo/trials.csv")
    assert again.table["count"].sum() == results.blocks["trials"].sum()
    status, printed = errshape_cli("analyze", "demo/trials.csv", "--out", "demo")
    assert (status, Path("demo/trials.csv").exists()) == (2, True)
    assert "would replace the input" in printed


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "errshape", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "analyze" in done.stdout
    assert "numpy" not in done.stderr.split()


def test_first_runs_from_a_read_only_install_compile_together_and_only_once(tmp_path):
    install = tmp_path / "install" / "errshape"
    shutil.copytree(Path(errshape.__file__).parent, install, ignore=lambda *_: ["__pycache__"])
    # A file in the cache folder's place stops root too, as permissions would not.
    (install / "ratedistortion" / "kernels" / "__pycache__").touch()
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    settings = os.environ | home | {"PYTHONPATH": str(install.parent), "NUMBA_CACHE_DIR": ""}

    def start(out):
        command = [sys.executable, "-m", "errshape", "analyze", "net.csv", "--out", out]
        return subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True)

    first = [start(out) for out in "ab"]
    assert all("Compiling the solver" in run.communicate()[1] for run in first)
    later = start("c")
    assert later.communicate()[1] == ""
    assert len({load(out).blocks["auc"][0] for out in "abc"}) == 1
