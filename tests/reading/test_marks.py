"""A table's own marks of right and wrong: the check against them, and the advice from them."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from errshape.errors import InputError
from errshape.reading import read_trials
from tests.reading.checks import cells, read, refusal, total

LOG = "truth,response,{}\na,a,1\na,b,0\nb,b,1\nb,b,0\n"


@pytest.mark.parametrize("name", ["correct", "Is Correct", "acc", "exact_match", "response.corr"])
def test_a_reading_that_differs_from_the_marks_is_refused_with_its_rows(write, name):
    path = write(LOG.format(name))
    message = refusal(path)
    assert "marks 2 of 4 rows as right, but as it is read, 3 are" in message
    assert "Line 5 has the truth 'b'" in message
    assert total(read(path, correct=""), "used") == 4


def test_marks_of_another_name_are_checked_when_named(write):
    path = write(LOG.format("score"))
    assert total(read(path), "used") == 4
    assert "Line 5" in refusal(path, truth="truth", correct="score")


@pytest.mark.parametrize(
    "text",
    [
        "truth,response,correct\n1,1,1\n0,1,0\n0,0,0\n1,0,1\n",  # The right answer.
        "truth,response,acc\na,a,100\na,b,50\nb,b,67\nb,b,75\n",  # A running percentage.
        LOG.format("other.corr"),
    ],
)
def test_columns_that_are_no_marks_of_this_response_are_left_alone(write, text):
    assert total(read(write(text)), "used") == 4


def test_rows_that_are_left_out_are_not_checked(write):
    assert len(read(write(LOG.format("correct")), where="truth=a").table) == 2
    path = write(LOG.format("correct").replace("truth", "actual"))
    assert len(read(path, where="truth=a").table) == 2


def test_files_read_together_are_each_checked(write, tmp_path):
    rows = "truth,response,correct\n" + "a,a,1\nb,a,0\nb,b,1\n" * 2
    write(rows, "p1.csv"), write(rows.replace("b,a,0", "b,a,1"), "p2.csv")
    write(rows.replace("b,a,0", "b,a,late"), "p3.csv")
    assert "p2.csv: Its column 'correct'" in refusal(tmp_path)


@pytest.mark.parametrize(("truth", "key"), [("", ""), ("None", ""), ("", "None"), ("stop", "NA")])
def test_giving_no_key_can_be_right(write, truth, key):
    rows = ["go,go,1"] * 3 + [f"go,{key},0", f"{truth},go,0", *[f"{truth},{key},1"] * 2, ",,"]
    trials = read(write("\n".join(["truth,response,correct", *rows])))
    name = truth or "none"
    assert cells(trials) == {("go", "go"): 3, ("go", name): 1, (name, "go"): 1, (name, name): 2}


def test_no_key_is_named_by_hand_where_there_are_no_marks(write):
    path = write("truth,response\ngo,go\ngo,\nstop,\nstop,go\nstop,\n")
    assert cells(read(path, recode="response:=stop"))["stop", "stop"] == 2


def test_advice_is_data_and_survives_a_worker(write):
    with pytest.raises(InputError) as caught:
        read_trials(write("truth,response,correct\na,f,1\na,j,0\nb,j,1\n"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.advice == {"recode": "f=a,j=b"}
    assert str(error) == f"{error.message} Try `recode='f=a,j=b'`."


def simulated_log(rng):
    """A log at any accuracy, among columns that agree with its truth or its responses."""
    size, classes = rng.integers(6, 80), rng.integers(2, 5)
    truth = rng.integers(classes, size=size)
    error = (truth + rng.integers(1, classes, size=size)) % classes
    said = np.where(rng.random(size) < rng.choice([0.2, 0.5, 0.8, 1]), truth, error)
    right, late = said == truth, rng.random(size) < rng.choice([0, 0.1])
    right &= ~late
    words = rng.permutation([["0", "1", "2", "3"], ["ash", "elm", "oak", "yew"]][rng.integers(2)])
    keys = [words, words, rng.permutation(words), np.array(list("fjkd"))][rng.integers(4)]
    if set(truth[right]) != {*truth, *said}:  # Nothing could show which key is that class's.
        keys = words
    names = [
        (["corrAns", "side"], ["pick.keys"], ["pick.corr"]),
        (["Probe.CRESP", "Side"], ["Probe.RESP"], ["Probe.ACC"]),
        (["truth", "shown", "odd one"], ["response", "pressed", "b"], ["correct", "acc"]),
    ][rng.integers(3)]
    shown, given, mark = map(rng.choice, names)
    columns = {shown: words[truth], given: np.where(late, "", keys[said])}
    if rng.random() < 0.8:
        columns[mark] = right.astype(int)
    else:  # Without marks, nothing could show that keys named as the classes are swapped.
        columns[given] = np.where(late, "", words[said])

    def mostly(values):
        return words[np.where(rng.random(size) < 0.8, values, rng.integers(classes, size=size))]

    distractors = {
        "cue": mostly(truth),
        "target_side": mostly(truth),
        "first_response": mostly(said),
        "previous": words[np.roll(truth, 1)],
        "reward": right.astype(int),
        "feedback": np.where(right, columns[given], words[truth - 1]) if classes > 2 else right,
        "block": np.arange(size) * 2 // size,
        "intro.keys": np.full(size, "space"),
        "rt": rng.random(size).round(3),
    }
    columns |= {name: cells for name, cells in distractors.items() if rng.random() < 0.5}
    frame = pd.DataFrame(columns)[rng.permutation(list(columns))]
    return frame, truth, np.where(late, -1, said)


def test_any_advice_gives_the_true_counts():
    """Up to the classes' names, which ``correct`` takes from the keys."""
    rng, followed = np.random.default_rng(0), 0
    for _ in range(120):
        frame, truth, said = simulated_log(rng)
        options, trials = {}, None
        for _ in range(4):
            try:
                trials = read_trials(frame, **options)
                break
            except InputError as error:
                if not error.advice:
                    break
                options |= error.advice
        if trials is None or not options:
            continue
        followed += 1
        table = trials.table.astype({"truth": object, "response": object})
        known = said >= 0 if "correct" in options else np.ones(len(said), bool)
        assert len(table) == known.sum(), (options, frame)
        names = dict(zip(truth[known], table["truth"], strict=True))
        assert len(set(names.values())) == len(names), (options, frame)
        expected = Counter(
            (names[t], names.get(s, "other") if s >= 0 else "")
            for t, s in zip(truth[known], said[known], strict=True)
        )
        found = Counter()
        for (t, s), count in cells(trials).items():
            found[t, s if not s or s in names.values() else "other"] += count
        assert found == expected, (options, frame)
    assert followed > 25


def test_a_row_of_totals_or_a_late_trial_does_not_switch_the_marks_off(write):
    rows = "corrAns,k.keys,k.corr\na,,\n" + "a,a,1\nb,a,0\nb,b,1\n" * 7 + "a,,late\n,,14\n"
    trials = read(write(rows), response="k.keys")
    assert (total(trials, "used"), total(trials, "unanswered")) == (21, 1)
    assert "marks 14 of 21" in refusal(write(rows.replace("b,a,0", "b,b,0", 1)), response="k.keys")
