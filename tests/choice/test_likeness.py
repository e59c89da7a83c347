import numpy as np
import pandas as pd
import pytest

from benchmarks import calibration_choice as calibration
from errshape import InputError, choice_likeness, profile, read_trials
from tests.choice_worlds import biases, luce, similarities
from tests.worlds import Design, with_sink


@pytest.mark.parametrize("rows", [calibration.EQUAL, calibration.UNEQUAL], ids=["equal", "unequal"])
def test_similarity_and_bias_are_told_apart(rows):
    same, no_bias, no_similarity, same_bias = calibration.recovered(rows, (0.55, 0.7), 25).values()
    assert same >= 0.9 and same_bias >= 0.75
    assert abs(no_similarity) < 0.1 and abs(no_bias) < 0.15


@pytest.mark.parametrize("design", ["5,000 trials", "500 down to 10 trials"])
def test_unrelated_systems_are_rarely_alike(design):
    alarms = list(calibration.unrelated(design, calibration.sparse_system, 40).values())
    assert max(alarms[:2]) <= 15


def test_the_luck_of_shared_images_is_no_likeness():
    rng, even = np.random.default_rng(0), 0.5 * np.eye(16) + 0.5 / 16
    design = Design(20, subjects=10, favourites=True)
    found = [
        choice_likeness(design.trials(even, rng, seed), design.trials(even, rng, seed))
        for seed in range(6)
    ]
    assert not any(each.similarity_likeness_low > 0 for each in found)


def test_the_order_of_rows_changes_nothing():
    rng = np.random.default_rng(1)
    sides = [Design(60, 3).trials(calibration.luce_system(rng, 8), rng) for _ in range(2)]
    for kept in (["truth", "response"], list(sides[0])):
        shuffled = [side[kept].sample(frac=1, random_state=0) for side in sides]
        ordered = choice_likeness(*(side[kept] for side in sides))
        assert choice_likeness(*shuffled).to_dict() == pytest.approx(ordered.to_dict())


def test_subjects_with_leanings_of_their_own_lower_the_ceiling_of_bias_alone():
    rng = np.random.default_rng(2)
    similarity, common = similarities(rng, 12), biases(rng, 12, 0.3)
    people = pd.concat(
        Design(150).trials(luce(similarity, common * biases(rng, 12)), rng).assign(subject=n)
        for n in range(4)
    )
    found = choice_likeness(
        rng.multinomial(200, luce(similarity, common)), people.drop(columns="image")
    )
    assert found.similarity_likeness_ceiling > 0.95 > 0.9 > found.bias_likeness_ceiling


@pytest.mark.parametrize(
    "system", [np.eye(8), with_sink(np.eye(8), 1)], ids=["perfect", "constant"]
)
def test_a_system_without_a_pattern_has_no_likeness_of_similarity(system):
    rng = np.random.default_rng(3)
    found = choice_likeness(system * 300, rng.multinomial(300, calibration.luce_system(rng, 8)))
    assert np.isnan(found.similarity_likeness) and "similarity_likeness" in found.note


def test_sides_without_a_common_condition_are_refused():
    trials = Design(5).trials(with_sink(np.eye(4) * 0.6 + 0.1), np.random.default_rng(0))
    with pytest.raises(InputError, match="both saw"):
        choice_likeness(trials.assign(condition="a"), trials.assign(condition="b"))


def test_the_zoo_confuses_the_pairs_that_people_do(zoo_trials):
    fewer = zoo_trials.select(
        lambda rows: ~rows["experiment"].str.contains("eidolon").to_numpy(bool)
    )
    found = [
        profile(each).table.query("measure == 'similarity_likeness'")["value"].to_numpy()
        for each in (zoo_trials, fewer)
    ]
    assert len(found[0]) == 9 and min(found[0]) > 0.6
    assert np.abs(np.subtract(*found)).max() <= 0.15


def test_an_accurate_reference_is_compared_with_systems_that_err_far_more(data):
    trials = read_trials(sorted((data / "series").glob("Miller*")))
    names = ["Miller-06db", "Miller--06db", "Miller--12db"]
    found = [choice_likeness(trials, "Miller-12db", system=name) for name in names]
    values = [each.similarity_likeness for each in found]
    assert values[0] > values[1] > values[2] > 0.5
    assert min(each.similarity_likeness_low for each in found) > 0
