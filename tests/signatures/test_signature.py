"""Signatures from many-class trials, and the forms that inputs take."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from errshape.data import Confusion
from errshape.errors import InputError
from errshape.signatures import signature
from tests.signatures import observers as sim
from tests.signatures.observers import Observer


def z(right, wrong):
    return ndtri((right + 0.5) / (right + wrong + 1)) if right + wrong else np.nan


def slow_luce(responses, truth):
    """The four signatures of an images x responses table, cell by cell."""
    images, classes = responses.shape
    right, wrong = np.zeros((2, images, classes))
    for i, j in np.ndindex(images, classes):
        if j != truth[i]:
            right[i, j], wrong[i, j] = responses[i, truth[i]], responses[i, j]

    def rate(rows, columns):
        return z(right[rows][..., columns].sum(), wrong[rows][..., columns].sum())

    every, objects = slice(None), range(classes)
    return {
        "O1": [rate(truth == a, every) + rate(every, a) for a in objects],
        "O2": [[rate(truth == a, b) + rate(truth == b, a) for b in objects] for a in objects],
        "I1": [rate(i, every) + rate(every, truth[i]) for i in range(images)],
        "I2": [[rate(i, j) + rate(truth == j, truth[i]) for j in objects] for i in range(images)],
    }


@pytest.mark.parametrize("metric", ["O1", "O2", "I1", "I2"])
def test_many_classes_follow_luces_rule(metric):
    rng = np.random.default_rng(0)
    observer = Observer.random(rng, 5, 4)
    trials = sim.many_class(rng, [observer], 3)
    responses = np.zeros((20, 5))
    np.add.at(responses, (trials["image"].cat.codes, trials["response"].cat.codes), trials["count"])
    expected = slow_luce(responses, observer.truth)[metric]
    found = signature(trials, metric=metric)
    order = [int(row[1:]) for row in found.rows] if metric.startswith("I") else np.s_[:]
    assert_allclose(found, np.array(expected)[order], atol=1e-12, equal_nan=True)


def test_labels_counts_and_matrices_give_one_signature():
    rng = np.random.default_rng(1)
    y_true = rng.choice(list("abcd"), 400)
    y_pred = np.where(rng.random(400) < 0.6, y_true, rng.choice(list("abcd"), 400))
    matrix = Confusion.from_predictions(y_true, y_pred)
    expected = signature(y_true, y_pred, metric="O2")
    frame = pd.DataFrame({"sample": y_true, "choice": y_pred})
    counted = frame.value_counts().reset_index()
    for form in (matrix, matrix.counts, matrix.to_frame(), frame, counted, (y_true, y_pred)):
        assert_allclose(signature(form, metric="O2"), expected, equal_nan=True)
    assert expected.rows == expected.columns == tuple("abcd")
    assert "O2" in repr(expected)
    assert not expected.values.flags.writeable


def test_predict_proba_gives_the_two_way_chances():
    chances = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]])
    found = signature(["a", "b", "c"], chances, metric="I2")
    assert found.values[0, 1] == pytest.approx(ndtri(0.6 / 0.9) - ndtri(0.2 / 0.7))


def test_a_confident_model_is_not_rounded_to_the_cap():
    found = signature(["a", "b"], [[1, 1e-20], [1e-20, 1]], metric="O2")
    assert found.values[0, 1] == pytest.approx(-2 * ndtri(1e-20))


def test_centring_is_within_class_and_condition():
    rng = np.random.default_rng(2)
    observer = Observer.random(rng, 4, 6)
    levels = {"easy": 1.5, "hard": 0.0}
    trials = pd.concat(
        sim.two_choice(rng, [Observer(**vars(observer) | {"skill": skill})], 50).assign(
            condition=name
        )
        for name, skill in levels.items()
    )
    cells = signature(trials, metric="I1c").to_frame()
    assert len(cells) == 48
    assert_allclose(cells.groupby(["condition", "truth"])["value"].mean(), 0, atol=1e-12)
    plain = signature(trials, metric="I1").to_frame().groupby("condition")["value"].mean()
    assert plain["easy"] > plain["hard"] + 1


def test_unanswered_trials_are_absent_from_d_prime():
    trials = pd.DataFrame(
        {"image": list("ppqqrrss"), "truth": list("aaaabbbb"), "response": list("aaabbabb")}
    )
    more = pd.concat([trials, pd.DataFrame({"image": ["p"] * 2, "truth": "a", "response": None})])
    assert_allclose(signature(more, metric="I1"), signature(trials, metric="I1"))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.eye(3),), {"metric": "I3"}, "no metric 'I3'"),
        ((np.eye(3),), {"convention": "mine"}, "no convention"),
        ((np.eye(3), "O2"), {}, "by keyword"),
        ((np.eye(3),), {"metric": "I1"}, "name no images"),
        ((np.eye(3) * 0.5,), {}, "not whole trials"),
        (([0, 1], [0, 1, 1]), {}, "2 labels and y_pred 3"),
        (([0, 1, 0, 1], [0, 1, 1, 1]), {"metric": "I2c"}, "one response an image"),
        (([0, 1], [[2, -1], [0, 1]]), {}, "logits"),
        (([0, 1], np.ones((2, 3))), {}, "3 columns of probabilities for 2"),
        ((pd.DataFrame({"x": ["a"], "y": ["b"]}),), {}, "(?s)no column for `truth=`.*read_trials"),
        ((pd.DataFrame({"truth": [0, 1], "response": 0, "system": ["m", "n"]}),), {}, "system="),
    ],
)
def test_bad_calls_name_the_remedy(arguments, options, message):
    with pytest.raises(InputError, match=message):
        signature(*arguments, **options)


def test_frames_take_the_usual_column_names():
    rng = np.random.default_rng(0)
    trials = sim.two_choice(rng, [sim.Observer.random(rng, 4, 3)], 30)
    names = {"truth": "sample_obj", "response": "Choice", "distractor": "dist_obj"}
    renamed = trials.rename(columns=names | {"image": "stimulus_id", "count": "Count"})
    expected = signature(trials, metric="I2").values
    np.testing.assert_array_equal(signature(renamed, metric="I2").values, expected)
    with pytest.raises(InputError, match="response could be any of"):
        signature(renamed.assign(prediction="c0"))


def test_a_class_is_not_taken_for_a_column_of_its_name():
    table = pd.DataFrame({"image": [1, 2], "label": ["m", "n"], "m": [0.8, 0.3], "n": [0.2, 0.7]})
    assert signature(table).values == pytest.approx(0.8416 + 0.5244, abs=1e-3)
