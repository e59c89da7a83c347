"""Error consistency and shape bias."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from benchmarks.calibration_agreement import calibration
from errshape import error_consistency, shape_bias
from errshape.data.plain_labels import marked_trials
from errshape.errors import InputError
from errshape.inputs import as_trials
from tests.crowds import Design
from tests.signatures import observers as sim
from tests.signatures.observers import Observer


def test_two_observers_give_cohens_kappa():
    rng = np.random.default_rng(0)
    ease = rng.random(500)
    one, other = rng.random((2, 500)) < [ease, ease**2]
    found = error_consistency(one, other)
    assert found.value == pytest.approx(cohen_kappa_score(one, other))
    assert found.observed == pytest.approx(np.mean(one == other))
    assert found.accuracy_difference == pytest.approx((one.mean() - other.mean()) ** 2)
    assert found.low < found.value < found.high
    assert np.isnan(found.ceiling)


@pytest.mark.parametrize("accuracy", [0.5, 0.97, 1])
@pytest.mark.parametrize("items", [1, 2, 7, 40, 99, 3000])
def test_arrays_give_what_the_same_trials_give_in_a_table(items, accuracy):
    rng = np.random.default_rng(items)
    truth = rng.choice([2, 10, 11], items, p=[0.7, 0.2, 0.1])
    right = (rng.random(items) + rng.random((2, items))) / 2 < [[accuracy], [0.6]]
    pairs = [(truth, np.where(own, truth, np.roll(truth, 1))) for own in right]
    for sides, code in ((pairs, as_trials), (right, marked_trials)):
        table = code(dict(zip("ab", sides, strict=True)))
        expected = error_consistency(table, "b").to_dict()
        assert error_consistency(*sides).to_dict() == pytest.approx(expected, abs=1e-6, nan_ok=True)


def test_marks_are_not_set_against_labels():
    with pytest.raises(InputError, match="needs another such array"):
        error_consistency([True, False], (["cat", "dog"], ["cat", "cat"]))
    with pytest.raises(InputError, match="differ in length"):
        error_consistency([True, False], [True, False, True])


def test_pairs_are_averaged_within_conditions():
    rng = np.random.default_rng(1)
    people = Observer.random(rng, 4, 50)
    trials = sim.study(
        people=sim.many_class(rng, [people] * 3), nets=sim.many_class(rng, [people] * 2)
    )
    trials["condition"] = trials["image"].cat.codes % 2
    right = trials.assign(right=trials["truth"] == trials["response"]).pivot(
        index=["condition", "image"], columns=["system", "subject"], values="right"
    )
    by_condition = [right.loc[condition].astype(bool) for condition in (0, 1)]

    def mean_kappa(pairs):
        return np.mean([[cohen_kappa_score(t[a], t[b]) for a, b in pairs] for t in by_condition])

    nets, humans = ([c for c in right if c[0] == name] for name in ("nets", "people"))
    found = error_consistency(trials, "people")
    assert found.value == pytest.approx(mean_kappa(list(product(nets, humans))))
    among = [(a, b) for a, b in product(humans, humans) if a < b]
    assert found.ceiling == pytest.approx(mean_kappa(among))
    assert error_consistency(trials, system="people").value == found.ceiling


@pytest.mark.parametrize(("constant", "observed"), [(True, 0.75), (False, 0.25)])
def test_there_is_no_kappa_against_a_constant_side(constant, observed):
    found = error_consistency([constant] * 40, [True, True, True, False] * 10)
    assert np.isnan([found.value, found.low, found.high]).all()
    assert found.observed == pytest.approx(observed)
    assert "always right" in found.note


def perfect(trials, rows):
    return trials.assign(response=trials["response"].mask(rows, trials["truth"]))


def test_a_perfect_network_has_no_kappa_with_a_crowd():
    trials = Design(200, 100, 10).sample(np.random.default_rng(0), 0.9)
    found = error_consistency(perfect(trials, trials["system"] == "network"), "people")
    assert np.isnan(found.value)
    assert found.ceiling > 0.1


@pytest.mark.parametrize("images", [80, 400])
@pytest.mark.parametrize("where", ["subject == 1", "system == 'network' and condition == 0"])
def test_a_side_that_is_perfect_in_places_is_left_out_there(images, where):
    trials = Design(images, 3, images, conditions=2).sample(np.random.default_rng(0), 0.9)
    rows = trials.eval(where)
    found = error_consistency(perfect(trials, rows), "people")
    assert found.value == pytest.approx(error_consistency(trials[~rows], "people").value)
    assert "of the pairs of observers" in found.note


@pytest.mark.parametrize(
    "design",
    [
        "30 people, 10 conditions, 3 trials each",
        "1,000 people, 20 of 1,000 images",
        "4 people, classes of 500 down to 10 images",
    ],
)
def test_thin_cells_and_unequal_classes_neither_shrink_nor_make_kappa(design):
    table = calibration(design, 20).query("shown == 20")
    assert {"unrelated", "alike"} <= set(table.index)
    assert list(table["value"]) == pytest.approx(list(table["target"]), abs=0.025)
    assert table["coverage"].min() >= 0.9
    assert table["width"].max() < 0.25


def test_equal_accuracies_do_not_differ_in_a_crowd():
    trials = Design(500, 500, 6).sample(np.random.default_rng(0), 1)
    trials["subject"] = np.where(trials["subject"], np.arange(len(trials)) % 500, -1)
    assert error_consistency(trials, "people").accuracy_difference < 0.01  # 0.04 from noise alone


def test_a_subject_with_one_trial_and_the_order_of_rows_change_nothing():
    trials = Design(200, 4, 200).sample(np.random.default_rng(0), 0.9)
    found = error_consistency(trials, "people").to_dict()
    shuffled = trials.sample(frac=1, random_state=0)
    assert error_consistency(shuffled, "people").to_dict() == pytest.approx(found)
    more = error_consistency(pd.concat([shuffled, trials.tail(1).assign(subject=9)]), "people")
    # The floor on the variance counts every answer of the pool, that one too.
    ends = {end: pytest.approx(found[end], abs=1e-4) for end in ("low", "high")}
    assert more.to_dict() == {name: pytest.approx(each) for name, each in found.items()} | ends


def test_the_ceiling_has_every_subject():
    trials = Design(100, 80, 100).sample(np.random.default_rng(0), 0.9)
    people = trials[trials["system"] == "people"]
    right = people.assign(right=people["truth"] == people["response"])
    right = right.pivot(index="subject", columns="image", values="right").to_numpy(float)
    p = right.mean(axis=1)
    kappas = 2 * np.cov(right, bias=True) / (p[:, None] + p - 2 * np.outer(p, p))
    exact = kappas[np.triu_indices(80, 1)].mean()
    assert error_consistency(people).value == pytest.approx(exact, abs=0.01)


def test_too_little_overlap_gives_a_reason_and_no_number():
    def trials(images):
        return pd.DataFrame({"image": images, "truth": images % 2, "response": images // 2 % 2})

    found = error_consistency(trials(np.arange(100)), trials(np.arange(90, 200)))
    assert found.shared_images == 10
    assert np.isnan([found.value, found.observed, found.accuracy_difference]).all()
    assert "enough items that both saw" in found.note


def test_probabilities_answer_the_references_two_way_questions():
    model = Observer.random(np.random.default_rng(2), 5, 10)
    model = Observer(**vars(model) | {"skill": 0.2})
    counts = sim.exact_two_choice([model])
    likelier = counts[counts["count"] > sim.EXACT / 2].drop(columns="count")
    assert error_consistency(sim.probabilities(model), likelier).value == pytest.approx(1)


@pytest.mark.parametrize("side", [[0, 1, 2], pd.Series([True, None, False], dtype="boolean")])
def test_bare_labels_and_gaps_are_not_taken_for_right_and_wrong(side):
    with pytest.raises(InputError, match="y_true, y_pred"):
        error_consistency(side, [0, 1, 1])


def test_shape_bias_counts_only_conflicting_cues():
    trials = pd.DataFrame(
        [
            ("cat/cat1-dog2.png", "cat", "cat", 3),
            ("cat/cat1-dog2.png", "cat", "dog", 1),
            ("cat/cat1-dog2.png", "cat", "owl", 5),
            ("cat/cat1-cat2.png", "cat", "cat", 7),
            ("dog/dog1-owl1.png", "dog", None, 2),
            ("owl/photo.png", "owl", "owl", 2),
        ],
        columns=["image", "truth", "response", "count"],
    )
    found = shape_bias(trials)
    assert (found.value, found.shape_responses, found.texture_responses) == (0.75, 3, 1)
    assert "no image is named" in shape_bias(trials.assign(image="photo.png")).note


@pytest.mark.parametrize("y_pred", [[0.2, 0.9, 0.4, 0.6], ["cat", "dog", "cat", "cat"]])
def test_responses_of_another_kind_than_the_classes_are_refused(y_pred):
    with pytest.raises(InputError, match="none of its true classes"):
        error_consistency(([0, 1, 0, 1], y_pred), ([0, 1, 0, 1], [0, 1, 1, 1]))
