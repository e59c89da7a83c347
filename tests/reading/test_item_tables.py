"""Tables of marks, and tables with a column for each item."""

import pandas as pd
import pytest

from errshape.reading import read_trials
from tests.reading.checks import cells, refusal, total

BOARD = pd.DataFrame(
    [[1, 1, 0, 0, None], [1, 0, 0, 1, 1]],
    pd.Index(["big", "small"], name="model"),
    pd.Index([f"q{at}" for at in range(5)], name="question_id"),
)
LONG = BOARD.stack().rename("correct").reset_index()
MARKED = {
    (model, question, "right", "right" if mark else "wrong"): 1
    for model, question, mark in LONG.dropna().itertuples(index=False)
}
SURVEY = "age,Q1,Q2,Q9\n20,ash,elm,x\n30,ash,,y\n40,elm,ash,z\n"
KEY = "item,category,answer,hard\nQ1,leaf,ash,no\nQ2,bark,elm,yes\n"


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LONG, {}),
        (LONG.rename(columns={"correct": "ok"}).assign(prompt="?"), {"correct": "ok"}),
        (LONG.assign(prompt="?"), {"answers": "marks"}),
        (BOARD, {}),
        (BOARD.rename_axis(index=None), {"answers": "marks"}),
        (BOARD.assign(open_weights=1), {"item": "q*"}),
        (BOARD.T, {"answers": "marks"}),
        (BOARD.T.assign(other=1), {"answers": "marks", "response": ["big", "small"]}),
    ],
)
def test_marks_in_any_shape(write, table, options):
    for given in (table, write(table.to_csv(index="correct" not in table and "ok" not in table))):
        trials = read_trials(given, **options)
        assert (trials.answers, cells(trials, "system", "image")) == ("marks", MARKED)


@pytest.mark.parametrize(
    "table",
    [
        LONG.assign(key_pressed="f"),
        BOARD.rename_axis(index="subject"),
        BOARD.T.assign(y=1),
    ],
)
def test_zeros_and_ones_are_not_guessed_to_be_marks(write, table):
    assert "no column for --truth" in refusal(write(table.to_csv()))


def test_answers_of_zero_and_one_are_compared_with_their_truth():
    table = pd.DataFrame({"item": range(3), "truth": [0, 0, 1], "response": [0, 1, 0]})
    assert cells(read_trials(table, answers="marks")) == {
        ("right", "right"): 1,
        ("right", "wrong"): 2,
    }


def test_a_mark_that_is_neither_is_refused():
    assert "'0.5', which say neither" in refusal(LONG.assign(correct=0.5), correct="correct")


def test_a_scorer_decides_which_texts_are_right():
    table = pd.DataFrame(
        {"qid": [1, 2], "answer": ["Oslo", "Rome"], "pred": ["in Oslo", "Bern"], "correct": [1, 0]}
    )
    assert cells(read_trials(table, answers="text")) == {("Oslo", "Oslo"): 1, ("Rome", "Bern"): 1}


def test_a_survey_with_its_key(write):
    trials = read_trials(write(SURVEY), key=write(KEY, "key.csv"), where="age!=20", keep="*")
    assert cells(trials, "subject", "image", "own:age", "own:category", "own:hard") == {
        ("row 2", "Q1", "30", "leaf", "no", "ash", "ash"): 1,
        ("row 2", "Q2", "30", "bark", "yes", "elm", ""): 1,
        ("row 3", "Q1", "40", "leaf", "no", "ash", "elm"): 1,
        ("row 3", "Q2", "40", "bark", "yes", "elm", "ash"): 1,
    }
    assert (trials.noun, total(trials, "filtered")) == ("item", 2)
    assert "1 of its 4 responses are empty" in trials.notes[0]


def test_a_key_adds_columns_to_a_table_of_trials(write):
    table = write("item,truth,response\nQ1,ash,ash\nQ2,elm,ash\n")
    trials = read_trials(table, key=write("item,hard\nQ2,yes\nQ1,no\n", "key.csv"), keep="hard")
    assert trials.column("hard").tolist() == ["no", "yes"]


def test_qualtrics(data):
    trials = read_trials(data / "misreads/qualtrics.csv", key=data / "misreads/qualtrics-key.csv")
    assert sum(n for (truth, response), n in cells(trials).items() if truth == response) == 9
    assert (len(trials.table), set(trials.table["subject"])) == (12, {"R_1", "R_2", "R_3", "R_4"})
