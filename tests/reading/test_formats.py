"""What particular programs write."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io

from tests.reading.checks import cells, read, refusal, total

COUNTS, CLASSES = np.array([[5, 1], [2, 4]]), ["ash", "elm"]
CLEAN = {("ash", "ash"): 5, ("ash", "elm"): 1, ("elm", "ash"): 2, ("elm", "elm"): 4}
PAIRS = [pair for pair, times in CLEAN.items() for _ in range(times)]
TRUTH, RESPONSE = map(list, zip(*PAIRS, strict=True))
RECORDS = [{"correct_response": truth, "response": response} for truth, response in PAIRS]


def test_a_list_of_one_is_its_element(write):
    frame = pd.DataFrame({"truth": TRUTH, "response": [[name] for name in RESPONSE]})
    assert cells(read(frame)) == cells(read(write(frame.to_csv(index=False)))) == CLEAN
    trials = read(write("truth,response\n[p],[p]\n[b],[p]\n[b],[]\n"))
    assert cells(trials) == {("[p]", "[p]"): 1, ("[b]", "[p]"): 1, ("[b]", ""): 1}


@pytest.mark.parametrize("wrap", [lambda run: run, lambda run: {"data": run, "context": {}}])
def test_jatos_results_are_subjects(write, wrap):
    text = "".join(f"Agreed.\n{json.dumps(wrap(RECORDS[at::2]))}\n" for at in (0, 1))
    trials = read(write(text, "results.txt"))
    assert cells(trials) == CLEAN
    assert (trials.table["subject"].nunique(), total(trials, "not_a_trial")) == (2, 2)
    cut = read(write(text[:-20], "results.txt"))
    assert (len(cut.table), "from line 4" in cut.notes[0]) == (len(RECORDS[::2]), True)
    assert "not valid JSON" in refusal(write(text[:60], "results.txt"))


@pytest.mark.parametrize(
    "variables",
    [
        {"cm": COUNTS, "order": np.array(CLASSES, object), "accuracy": 0.75},
        {"results": {"cm": COUNTS, "order": np.array(CLASSES, object)}},
        {"truth": np.array(TRUTH, object), "response": np.array(RESPONSE, object)},
        {"trials": np.array(PAIRS, [("truth", object), ("response", object)])},
    ],
)
def test_matlab(tmp_path, variables):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert cells(read(tmp_path / "a.mat")) == cells(read(tmp_path)) == CLEAN


def test_matlab_files_with_several_matrices_or_numbered_columns(tmp_path, write):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"cm": COUNTS, "cost": np.eye(2)})
    assert "'cm', 'cost'. Choose one with --sheet" in refusal(path)
    assert cells(read(path, sheet="cm", labels=CLASSES)) == CLEAN
    scipy.io.savemat(path, {"data": [[at, *map(CLASSES.index, p)] for at, p in enumerate(PAIRS)]})
    assert cells(read(path, truth="column2", response="column3", recode="0=ash,1=elm")) == CLEAN
    write(pd.DataFrame(RECORDS).to_csv())
    assert [source.layout for source in read(tmp_path).sources] == ["skipped", "trials"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps({"classes": CLASSES, "cm": COUNTS.tolist(), "recall": [0.8, 0.7]})),
        ("a.json", pd.DataFrame(COUNTS, CLASSES, CLASSES).to_json(orient="split")),
        ("a.csv", ",said.ash,said.elm\nash,5,1\nelm,2,4\n"),
        ("a.csv", ",true class ash,true class elm\nash,5,2\nelm,1,4\n"),
        ("a.csv", ",ash,elm,oak\nash,5,1,0\nelm,2,4,0\noak,NaN,NaN,NaN\n"),
    ],
)
def test_a_matrix_with_its_labels(write, name, text):
    assert cells(read(write(text, name))) == CLEAN


@pytest.mark.parametrize("text", [f"Epoch 3\n{COUNTS}\nacc 0.75", repr(COUNTS), str(COUNTS * 1.0)])
def test_a_printed_matrix(write, text):
    assert cells(read(write(text, "log.txt"), labels=CLASSES)) == CLEAN


def test_an_array_may_have_a_class_without_trials():
    shares = np.array([[0.8, 0.2, 0], [0.3, 0.7, 0], [np.nan] * 3])
    assert cells(read(shares, trials_per_class=10))["1", "0"] == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", str(np.eye(40, dtype=int)), "shortened"),
        ("a.txt", f"{COUNTS}\n{COUNTS}", "second matrix on line 3"),
        ("a.txt", "*** Header Start ***\nSubject: 1\n".encode("utf-16"), "E-DataAid"),
        ("a.sav", b"$FL2\0\0", "an SPSS file"),
        ("a.xls", b"\xd0\xcf\x11\xe0\0", "save it as .xlsx"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400), "'-v7'"),
    ],
    ids=range(6),
)
def test_what_is_not_read_is_named(write, name, content, cause):
    assert cause in refusal(write(content, name))


def test_a_refusal_is_short_whatever_the_cells_hold(write):
    header = ",".join(f"{at}{'x' * 600}" for at in range(60))
    assert len(refusal(write(f"{header}\n{header}\n"))) < 1000
    pages = "".join(f"<p>{at}{'x' * 3000}</p>,{'y' * 3000}{at}\n" for at in range(12))
    assert len(refusal(write(f"stimulus,response\n{pages}"))) < 1500


def test_gorilla():
    columns = ["Participant Private ID", "Response Type", "Response", "Spreadsheet: answer"]
    rows = [
        (7 + at % 2, kind, given, truth)
        for at, (truth, response) in enumerate(PAIRS)
        for kind, given in (("continue", ""), ("response", response))
    ]
    trials = read(pd.DataFrame(rows, columns=columns))
    assert cells(trials) == CLEAN
    assert (set(trials.table["subject"]), total(trials, "not_a_trial")) == ({"7", "8"}, 12)


def test_tidymodels():
    ash = [0.9 if name == "ash" else 0.2 for name in RESPONSE]
    columns = {".pred_class": RESPONSE, ".pred_ash": ash, ".pred_elm": 1 - np.array(ash)}
    frame = pd.DataFrame(columns | {".row": range(12), "tree": TRUTH, ".config": "Model1"})
    trials = read({"forest": frame}, truth="tree")
    assert cells(trials) == CLEAN
    assert trials.probabilities[0].labels == ("ash", "elm")
    tuned = pd.concat([frame, frame.assign(**{".config": "Model2"})])
    assert read(tuned, truth="tree").systems == ("Model1", "Model2")


def test_lm_evaluation_harness_with_choices(write):
    scores = {"ash": [["-0.1", "True"], ["-3", "False"]], "elm": [["-9", "False"], ["-2", "False"]]}
    samples = (
        {"doc_id": at, "target": CLASSES.index(t), "filtered_resps": scores[r], "filter": "none"}
        for at, (t, r) in enumerate(PAIRS)
    )
    trials = read(write("\n".join(map(json.dumps, samples)), "a.jsonl"), recode="0=ash,1=elm")
    assert cells(trials) == CLEAN
    assert (trials.table["image"].nunique(), set(trials.table["condition"])) == (12, {""})


def test_a_pattern_that_no_shell_expanded(write, tmp_path):
    for name in ("a.csv", "b.csv", "c.tsv"):
        write(pd.DataFrame(RECORDS).to_csv(), name)
    assert read(str(tmp_path / "*.csv")).systems == ("a", "b")
