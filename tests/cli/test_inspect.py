"""``errshape inspect``, and the commands that refusals offer."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import errshape
from errshape.data import split_blocks
from errshape.study.support import supported
from tests.report.studies import simulated_trials

CLASSES = ["ash", "elm", "oak"]
PAIRS = [(t, r) for at, t in enumerate(CLASSES) for r in [t] * 4 + [CLASSES[at - 1]]]
KEYS = dict(zip(CLASSES, "fgh", strict=True))
AT = {name: at for at, name in enumerate(CLASSES)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(header, row, name="my trials.csv"):
    Path(name).write_text("\n".join([header, *(row(at, *pair) for at, pair in enumerate(PAIRS))]))
    return name


def follow(errshape_cli, *arguments):
    status, printed = errshape_cli(*arguments)
    assert (status, len(printed[printed.index("errshape: ") :].splitlines())) == (2, 3), printed
    program, *words = shlex.split(printed.splitlines()[-1])
    status, printed = errshape_cli(*words)
    assert (program, status) == ("errshape", 0), printed
    return printed


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("corrAns,pick.keys,pick.corr", lambda at, t, r: f"{t},{KEYS[r]},{int(t == r)}"),
        ("A.RESP,A.CRESP,A.ACC", lambda at, t, r: f"{r},{t},{int(t == r)}"),
        ("response,it's the tree,correct", lambda at, t, r: f"{r},{t},{t == r}"),
        ("truth,said,is_correct", lambda at, t, r: f"{t},{r},{t == r}"),
        ("truth,response,acc", lambda at, t, r: f"{AT[t]},{AT[r] + 1},{int(t == r)}"),
        ("choice,acc", lambda at, t, r: f"{at % 2},{int(t == r)}"),
    ],
)
def test_the_command_of_a_refusal_reads_the_file(errshape_cli, header, row):
    printed = follow(errshape_cli, "inspect", save(header, row))
    assert "trials: all used." in printed
    assert " 0.800" in printed


def test_the_command_keeps_what_was_typed_and_replaces_what_was_wrong(errshape_cli):
    name = save("truth,pick.keys,pick.corr,block", lambda at, t, r: f"{t},{KEYS[r]},{t == r},1")
    follow(errshape_cli, "analyze", name, "--response", "pick", "--where=block=1", "--out", "a b")
    results = errshape.load("a b")
    assert results.blocks["accuracy"].tolist() == [0.8]
    assert results.run["options"]["where"] == ["block=1"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("pred_a,pred_b", lambda at, t, r: f"{t},{r}"),
        ("truth,cue", lambda at, t, r: f"{t},{r}"),
        ("stimulus,response", lambda at, t, r: f"{t},{KEYS[r]}"),
        ("a,b,correct", lambda at, t, r: f"{t},{r},{t == r}"),
    ],
)
def test_no_command_is_offered_on_agreement_alone(errshape_cli, header, row):
    status, printed = errshape_cli("inspect", save(header, row))
    assert (status, "errshape inspect" in printed) == (2, False)


def test_no_command_is_offered_that_would_be_refused_too(errshape_cli):
    name = save("truth,pick.keys,pick.corr", lambda at, t, r: f"{t},{r},{t == r or at == 4}")
    status, printed = errshape_cli("inspect", name)
    assert (status, "errshape inspect" in printed) == (2, False)
    assert "With --response pick.keys, this would remain" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--extract", "truth=fil:_(.+)_"], "no column 'fil' for --extract"),
        (["--correct", "response"], "no column for --response"),
    ],
)
def test_a_misnamed_column_is_the_only_cause_given(errshape_cli, options, cause):
    name = save("file,response", lambda at, t, r: f"v{at}_{t}_.wav,{r}")
    status, printed = errshape_cli("inspect", name, *options)
    assert (status, cause in printed, "would remain" in printed) == (2, True, False)


def test_inspect_shows_the_design_and_writes_nothing(errshape_cli):
    name = save("truth,response,condition", lambda at, t, r: f"{t},{r},dim")
    status, printed = errshape_cli("inspect", name)
    assert status == 0
    supports, lacks = printed.split("They do not support:")
    for words in (
        "truth in 'truth'",
        "(3): 'ash', 'elm', 'oak'",
        "'dim'",
        "First rows",
        "cost fit",
    ):
        assert words in supports
    assert "there is only one system" in lacks
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.slow
def test_inspect_loads_nothing_that_only_analyses_need():
    name = save("truth,response", lambda at, t, r: f"{t},{r}")
    code = (
        f"import sys; from errshape.cli import main; main(['inspect', {name!r}]);"
        "sys.exit(len({'numba', 'scipy', 'matplotlib', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("without", [[], ["image"], ["image", "subject"]])
def test_what_inspect_promises_is_what_analyze_gives(without):
    trials = errshape.read_trials(
        simulated_trials(subjects=2, conditions=["one"]).drop(columns=without)
    )
    support = supported(trials, split_blocks(trials), "humans")
    tables = errshape.analyze(trials, draws=19, jobs=1).tables
    scored = set(tables["consistency"].dropna(subset="value").query("system != 'humans'")["metric"])
    given = {
        "accuracy against other systems": len(tables["comparisons"]) > 0,
        "likeness of classes and answers": not tables["profile"]
        .query("measure == 'bias_likeness' and reason in ['', 'no_pattern']")
        .empty,
        "object-level consistency": "O2" in scored,
        "likeness image by image": "error_consistency" in scored,
    }
    assert {name: "" in support[name].values() for name in given} == given


@pytest.mark.parametrize(("name", "used"), [("gorilla.csv", 24), ("psychopy.csv", 16)])
def test_the_offered_command_leaves_out_screens_and_practice(errshape_cli, data, name, used):
    printed = follow(errshape_cli, "inspect", data / "lab-files" / name)
    assert f"{used} used" in printed


def test_no_one_mapping_is_offered_for_counterbalanced_keys(errshape_cli):
    def row(at, truth, _):
        swapped = at % 5 == 0 and {"ash": "elm", "elm": "ash"}.get(truth)
        return f"{'b' if at % 5 == 0 else 'a'},{truth},{KEYS[swapped or truth]},1"

    status, printed = errshape_cli("inspect", save("subject,stimulus,response,correct", row))
    assert (status, "errshape inspect" in printed) == (2, False)


def test_two_sources_of_truth_are_refused(errshape_cli):
    Path("key.csv").write_text("truth\nash\nelm\n")
    name = save("response,correct", lambda at, t, r: f"{at % 2},{int(t == r)}")
    status, printed = errshape_cli("inspect", name, "--correct", "correct", "--key", "key.csv")
    assert (status, "both give the truth" in printed) == (2, True)
