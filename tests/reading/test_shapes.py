"""Tables without a header, nested JSON, label vectors, and telling subjects and systems apart."""

import json

import numpy as np
import pytest

from errshape.reading import options
from tests.reading.checks import cells, read, refusal, total, workbook

ROWS = [["p1", "ash", "ash"], ["p1", "ash", "elm"], ["p2", "elm", "elm"], ["p2", "elm", "elm"]]
COUNTS = {("ash", "ash"): 1, ("ash", "elm"): 1, ("elm", "elm"): 2}
RECORDS = [{"truth": truth, "response": said} for _, truth, said in ROWS]


def test_a_table_without_a_header_has_numbered_columns(write, tmp_path):
    text = "".join(",".join(row) + "\n" for row in ROWS)
    for path in (
        write(text),
        write(text.replace(",", " "), "a.txt"),
        workbook(tmp_path / "a.xlsx", s=ROWS),
    ):
        assert cells(read(path, no_header=True, truth="2", response="column3")) == COUNTS
        assert "'column1', 'column2'" in refusal(path, no_header=True)
    long = write(text + "p2,elm,elm,a,b\n" * 60 + "p2,elm,elm,a,b,c\n")
    assert "Line 65 " in refusal(long, no_header=True, truth="2", response="3")


def test_a_row_that_equals_the_header_is_dropped_only_if_it_can_be_no_trial(write):
    assert total(read(write("truth,response\na,a\ntruth,response\nb,b\n")), "not_a_trial") == 1
    assert total(read(write("0,1\n0,1\n1,1\n1,1\n"), truth="0", response="1"), "rows") == 3
    assert "--no-header" in refusal(write("a,b\na,a\na,b\nb,b\n"), truth="a", response="b")


@pytest.mark.parametrize("text", ["id,age,score\n1,24,7\n2,31,9\n3,28,4\n", "a,b\n1,5\n6,3\n"])
def test_a_square_under_a_header_needs_evidence_that_it_is_a_matrix(write, tmp_path, text):
    path, labels = write(text), text.partition("\n")[0]
    assert "--rows" in refusal(path)
    assert "--rows" in refusal(tmp_path)
    assert cells(read(path, rows="truth")) == cells(read(path, labels=labels))


def test_nested_json_has_dotted_columns(write):
    items = [{"data": {"gold": t}, "by": [{"said": [r]}, {"said": [t]}]} for _, t, r in ROWS]
    path = write(json.dumps(items), "a.json")
    assert cells(read(path, truth="data.gold", response="by.0.said")) == COUNTS
    assert read(path, truth="data.gold", response="by.*.said").systems == ("by.0.said", "by.1.said")


def test_labels_and_scores_are_joined_to_a_key_row_by_row(write, tmp_path):
    np.save(key := tmp_path / "truth.npy", [row[1] for row in ROWS])
    labels = write(json.dumps([row[2] for row in ROWS]), "a.json")
    np.save(scores := tmp_path / "b.npy", [[2.5, -1], [0.1, 0.2], [-3, -2], [0, 1]])
    assert cells(read(labels, key=key)) == cells(read(scores, key=key, labels="ash,elm")) == COUNTS
    assert "--key" in refusal(scores)


def test_a_key_takes_the_sheet_only_if_it_has_one_of_that_name(tmp_path):
    answers = workbook(tmp_path / "a.xlsx", x=[["n"]], y=[["response"], *(r[2:] for r in ROWS)])
    truths = [["truth"], *(row[1:2] for row in ROWS)]
    for sheets in ({"x": truths[:2], "y": truths}, {"only": truths}):
        assert (
            cells(read(answers, key=workbook(tmp_path / "k.xlsx", **sheets), sheet="y")) == COUNTS
        )


def test_one_truth_for_every_row(write):
    path = write("response\nash\nash\nelm\n")
    assert cells(read(path, true_class="ash")) == {("ash", "ash"): 2, ("ash", "elm"): 1}
    assert "both give the truth" in refusal(path, true_class="ash", truth="response2")


@pytest.mark.parametrize(
    ("name", "values", "subjects", "is_said"),
    [
        ("subject_nr", [0, 1, 0], 3, False),
        ("subject_nr", [4, 5, 6], 3, False),
        ("subject", [4, 5, 4], 2, True),
    ],
)
def test_results_are_merged_only_by_a_subject_s_name_and_that_is_said(
    write, name, values, subjects, is_said
):
    runs = (json.dumps([record | {name: value} for record in RECORDS]) * 2 for value in values)
    trials = read(write("\n".join(runs), "results.txt"))
    assert (trials.table["subject"].nunique(), bool(trials.notes)) == (subjects, is_said)


def test_each_workflow_and_each_of_its_configurations_is_a_system(write):
    rows = (f"{w},{c},{n},{t},{r}" for w in "ab" for c in "12" for n, (_, t, r) in enumerate(ROWS))
    path = write("\n".join(["wflow_id,.config,.row,truth,.pred_class", *rows]))
    assert read(path).systems == ("a 1", "a 2", "b 1", "b 2")


def test_an_item_may_have_another_truth_only_in_another_condition(write):
    text = "condition,image,truth,response\nx,i,a,a\nx,j,b,b\ny,j,a,a\ny,i,b,b\n"
    assert not read(write(text)).notes
    assert "more than one truth: 'i', 'j'" in read(write(text), condition="").notes[0]


def test_a_pattern_that_backtracks_ends(write, monkeypatch):
    path = write(f"truth,text\nA,The answer is A.\nA,It is A.\nB,{'a' * 80}B. No!\n")
    assert total(read(path, extract=r"response=text:^(?:\w+ ?)+([AB])\.$"), "unanswered") == 1
    monkeypatch.setattr(options, "MATCH_SECONDS", 0.05)
    assert "takes over" in refusal(path, extract=r"response=text:^(?:a|aa)+([AB])\.$")


def test_pooled_files_that_name_one_subject_are_pointed_out(write, tmp_path):
    for at in range(3):
        write(f"subject_nr,truth,response\n{at % 2},a,a\n{at % 2},b,b\n" + "\n" * at, f"{at}.csv")
    assert "the subject '0'" in read(tmp_path, name="humans=*").notes[0]
    assert read(tmp_path, name="humans=*", subject="").table["subject"].nunique() == 3
