"""The functions make of a frame what `read_trials` makes of it, or refuse it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from errshape import (
    InputError,
    analyze,
    attribute_effects,
    consistency,
    error_consistency,
    read_trials,
    signature,
)
from tests.signatures import observers as sim

RNG = np.random.default_rng(0)
OBSERVER = sim.Observer.random(RNG, 4, 15)
CLASSES = ["c0", "c1", "c2", "c3"]
MODEL = sim.probabilities(OBSERVER)
PEOPLE = sim.one_row_a_trial(sim.many_class(RNG, [OBSERVER] * 4, 5)).astype(str)
TWO_CHOICE = sim.two_choice(RNG, [OBSERVER], 100)
MARGINS = pd.crosstab(PEOPLE["truth"], PEOPLE["response"], margins=True)


def upper(frame, *columns):
    return frame.assign(**{name: frame[name].astype(str).str.upper() for name in columns})


@pytest.mark.parametrize(
    ("model", "people"),
    [
        (MODEL.reset_index(names="Unnamed: 0"), PEOPLE),
        (MODEL.assign(seed=1, epoch=90, confidence=MODEL[CLASSES].max(axis=1)), PEOPLE),
        (MODEL.assign(response=MODEL[CLASSES].idxmax(axis=1)), PEOPLE),
        (MODEL.rename(columns={name: f"p_{name}" for name in CLASSES}), PEOPLE),
        (MODEL.assign(**(MODEL[CLASSES] * 100)), PEOPLE),
        (upper(MODEL, "truth"), PEOPLE),
        (MODEL, PEOPLE.replace({"response": {"c0": "C0"}})),
        (MODEL.assign(condition="0.50"), upper(PEOPLE, "truth").assign(condition=0.5)),
        (MODEL.assign(condition="Blur"), PEOPLE.assign(condition="blur")),
    ],
)
def test_frames_give_what_is_read_from_them(model, people):
    trials = read_trials({"system": model, "reference": people})
    assert error_consistency(model, people).value == pytest.approx(
        error_consistency(trials, "reference").value
    )
    assert consistency(model, people, metric="I1").value == pytest.approx(
        consistency(trials, "reference", metric="I1").value, abs=0.01
    )


def test_distractors_and_totals_are_read_as_in_files():
    assert_allclose(signature(upper(TWO_CHOICE, "distractor")), signature(TWO_CHOICE))
    for totals in (MARGINS, MARGINS.stack().reset_index(name="count")):
        assert_allclose(signature(totals), signature(PEOPLE))


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ((np.arange(8) % 4, np.arange(8) % 4 + 1), "run from 0 to 3"),
        ((list("aAbb"), list("aabb")), "differ only in case"),
        ((list("abcd"), list("axyz")), "none of its true classes"),
        (MODEL.assign(c0=MODEL["c0"] + 1), "not to 1"),
        (PEOPLE.assign(n=np.arange(len(PEOPLE))), "'n' may not hold"),
        (MARGINS.iloc[:-1, :-1].stack().reset_index(name="votes"), "'votes' may hold counts"),
        (PEOPLE.assign(distractor="c0"), "a third class"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(trials, message):
    with pytest.raises(InputError, match=message):
        signature(trials)


def test_attributes_must_be_a_frame():
    with pytest.raises(InputError, match="read_csv"):
        attribute_effects(MODEL, PEOPLE, "attributes.csv")


def test_rounding_probabilities_to_zero_leaves_consistency_in_place():
    sharp = MODEL[CLASSES] ** 2
    model = MODEL.assign(**sharp.div(sharp.sum(axis=1), axis=0))
    rounded = model.round(2)
    assert (rounded[CLASSES] == 0).any(axis=None)
    exact, found = (consistency(each, TWO_CHOICE, metric="I2") for each in (model, rounded))
    assert found.value == pytest.approx(exact.value, abs=0.03)
    assert "zero probabilities" in found.note
    assert "zero probabilities" not in exact.note
    rows = analyze({"reference": TWO_CHOICE, "system": rounded}, reference="reference").consistency
    row = rows.set_index(["system", "metric"]).loc["system", "I2"]
    assert row["value"] == pytest.approx(found.value, abs=0.01)
    assert "zero probabilities of 'system'" in row["note"]


def test_a_zero_is_half_of_the_least_probability_except_for_brainscore():
    pair = ["a", "b"], [[1, 0], [0.2, 0.8]]
    assert signature(*pair, metric="O2").values[0, 1] == pytest.approx(ndtri(1 / 1.1) + ndtri(0.8))
    assert signature(*pair, metric="O2", convention="brainscore").values[0, 1] == 5


def test_probabilities_of_0_and_1_alone_are_decisions():
    y_true, y_pred = np.random.default_rng(1).integers(3, size=(2, 60))
    assert_allclose(signature(y_true, np.eye(3)[y_pred]), signature(y_true, y_pred))
