"""Error consistency and shape bias."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from errshape.errors import InputError
from errshape.signatures import error_consistency, shape_bias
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


def test_pairs_are_averaged_within_conditions():
    rng = np.random.default_rng(1)
    people = Observer.random(rng, 4, 20)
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


def test_observers_who_never_err_have_no_kappa():
    found = error_consistency([True] * 40, [True] * 40)
    assert np.isnan(found.value)
    assert found.observed == 1
    assert "always right" in found.note


def test_too_little_overlap_gives_a_reason_and_no_number():
    def trials(images):
        return pd.DataFrame({"image": images, "truth": images % 2, "response": images // 2 % 2})

    found = error_consistency(trials(np.arange(100)), trials(np.arange(90, 200)))
    assert found.shared_images == 10
    assert np.isnan([found.value, found.observed, found.accuracy_difference]).all()
    assert "too few shared images: 10" in found.note


def test_probabilities_answer_the_references_two_way_questions():
    model = Observer.random(np.random.default_rng(2), 5, 10)
    model = Observer(**vars(model) | {"skill": 0.2})
    counts = sim.exact_two_choice([model])
    likelier = counts[counts["count"] > sim.EXACT / 2].drop(columns="count")
    assert error_consistency(sim.probabilities(model), likelier).value == pytest.approx(1)


def test_bare_labels_are_not_taken_for_right_and_wrong():
    with pytest.raises(InputError, match="y_true, y_pred"):
        error_consistency([0, 1, 2], [0, 1, 1])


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
