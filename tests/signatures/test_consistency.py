"""Noise-adjusted consistency on simulated observers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from errshape.errors import InputError
from errshape.signatures import consistencies, consistency, signature, splitting
from errshape.signatures.named_systems import one_system
from tests.signatures import observers as sim
from tests.signatures.observers import Observer


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 8, 15)
    return people, people.alike(rng, 0.8, 0.6)


@pytest.mark.parametrize(("metric", "counts"), [("I1c", (8, 20, 60)), ("O2", (4, 10, 30))])
def test_the_adjusted_value_is_unbiased_where_the_raw_one_is_not(pair, metric, counts):
    pair = [replace(each, skill=0.4) for each in pair]
    exact = [np.ravel(signature(sim.exact_two_choice([each]), metric=metric)) for each in pair]
    truth = pd.DataFrame(exact).T.corr().iloc[0, 1]
    rng, raws = np.random.default_rng(1), []
    for trials in counts:
        samples = ([sim.two_choice(rng, [each], trials) for each in pair] for _ in range(15))
        found = [consistency(*s, metric=metric, splits=8, interval=False, rng=rng) for s in samples]
        assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.04)
        raws.append(np.mean([each.raw for each in found]))
    assert raws[0] < raws[1] < raws[2] < truth - 0.03
    assert raws[0] < truth - 0.15


def test_halves_are_exact_and_uniform():
    count = np.array([1, 2, 5, 70, 1])
    first = splitting.shuffled(count, 3000, np.random.default_rng(0))
    assert_array_equal(first.sum(axis=0), 39)
    assert (first >= 0).all() and (first <= count[:, None]).all()
    share, total = 39 / 79, 79
    assert_allclose(first.mean(axis=1) / count, share, atol=0.03)
    hypergeometric = count * share * (1 - share) * (total - count) / (total - 1)
    assert_allclose(first.var(axis=1), hypergeometric, rtol=0.1)


def test_many_class_halves_are_even_within_each_image(pair):
    rng = np.random.default_rng(2)
    coded, name = one_system(sim.many_class(rng, [pair[0]], 5), None, None)
    choices = coded.decisions[name].in_order()
    first = splitting.within_items(choices, 200, rng)
    assert set(np.bincount(choices.item, first[:, 0])) == {2, 3}
    assert_allclose(first.mean(axis=1) / choices.count, 0.5, atol=0.15)


def test_a_seed_fixes_the_answer_whatever_the_order_of_the_rows(pair):
    rng = np.random.default_rng(3)
    sides = [sim.two_choice(rng, each.subjects(rng, 3, 0.2), 30) for each in pair]
    shuffled = [sim.one_row_a_trial(side).sample(frac=1, random_state=1) for side in sides]
    one, other = (consistency(*each, metric="I1c") for each in (sides, shuffled))
    assert one.value == other.value
    assert one.low < one.value < one.high
    assert consistency(*sides, metric="I1c", rng=1).value != one.value


def test_a_low_reliability_gives_a_reason_and_still_shows_the_terms(pair):
    rng = np.random.default_rng(4)
    flat = Observer(*(0 * effects for effects in list(vars(pair[0]).values())[:4]))
    found = consistency(
        *(sim.two_choice(rng, [each], 30) for each in (flat, pair[0])), metric="I1c"
    )
    assert np.isnan([found.value, found.low, found.high]).all()
    assert "reliability of 'system'" in found.note
    assert found.reliability < 0.2 < found.reference_reliability
    assert np.isfinite(found.raw)


def test_distortion_level_does_not_pass_for_image_difficulty(pair):
    rng = np.random.default_rng(5)
    people = Observer.random(rng, 8, 40)
    sides = [
        pd.concat(
            sim.many_class(rng, [replace(each, skill=skill)], 20).assign(condition=str(skill))
            for skill in (-0.3, 1.2)
        )
        for each in (people, people.alike(rng, 0, 0))
    ]
    assert abs(consistency(*sides, metric="I1c").value) < 0.15


def test_hard_labels_get_the_object_level_alone(pair):
    rng = np.random.default_rng(6)
    network, people = sim.many_class(rng, [pair[1]]), sim.many_class(rng, [pair[0]] * 30)
    table = consistencies(network, people).set_index("metric")
    assert_allclose(table.loc[["O1", "O2"], "reliability"], 1)
    assert table.loc["I1":"I2c", "value"].isna().all()
    assert table.loc["I1":"I2c", "note"].str.contains("one response an image").all()


@pytest.mark.parametrize(
    ("shared", "others", "given"), [(20, 0, True), (20, 4, False), (32, 40, True), (32, 200, False)]
)
def test_image_level_needs_enough_shared_images(shared, others, given):
    rng = np.random.default_rng(7)
    people = Observer.random(rng, 4, (shared + others) // 4)
    sides = [sim.many_class(rng, [people], 200) for _ in range(2)]
    number = sides[0]["image"].cat.codes
    own = number % (len(people.images) // 4) >= shared // 4
    sides[0]["image"] = sides[0]["image"].astype(str) + np.where(own, "x", "")
    found = consistency(*sides, metric="I1c")
    assert found.shared_images == shared
    assert np.isfinite(found.value) == given
    assert ("too few shared images" in found.note) != given
    assert np.isfinite(consistency(*sides, metric="O2").raw)


def test_pairs_with_the_same_truth_answer_the_same_images(pair):
    chances = [each.many_way for each in pair]
    truth = pair[0].truth
    found = consistency((truth, chances[0]), (truth, chances[1]), metric="I2c")
    exact = pd.DataFrame([np.ravel(signature(truth, each, metric="I2c")) for each in chances])
    assert found.value == pytest.approx(exact.T.corr().iloc[0, 1])
    with pytest.raises(InputError, match="same y_true"):
        consistency((truth, chances[0]), (truth[::-1], chances[1]))


def test_matrices_with_billions_of_counts_are_not_expanded():
    counts = np.array([[80, 15, 4, 1], [12, 70, 16, 2], [3, 20, 70, 7], [1, 1, 5, 93]]) * 10**8
    assert consistency(counts, counts * 3).value == pytest.approx(1, abs=1e-4)


def test_a_signature_that_does_not_vary_has_no_consistency():
    found = consistency((np.arange(40) % 4,) * 2, (np.arange(40) % 4,) * 2)
    assert np.isnan(found.value)
    assert "does not vary" in found.note


def test_halves_of_the_wrong_length_are_refused():
    with pytest.raises(InputError, match="each of its 4 trials"):
        consistency(np.eye(4), np.eye(4), halves=([0, 1], None))


@pytest.mark.parametrize(("subjects", "repeats"), [(5, 1), (6, 1), (1, 5)])
def test_two_pools_of_one_population_are_not_more_than_alike(subjects, repeats):
    # Subjects differ by class, and five answers make unequal halves.
    rng = np.random.default_rng(0)
    people = Observer.random(rng, 10, 400)
    people = replace(people, images=1.5 * people.images, cells=2 * people.cells)

    def pool():
        members = [people.subjects(rng, 1, 1)[0].on_images_of(people) for _ in range(subjects)]
        return sim.many_class(rng, members if subjects > 1 else [people], repeats)

    table = consistencies(pool(), pool(), metrics=["I1c", "I2c"], splits=4)
    assert table["value"].tolist() == pytest.approx([1, 1], abs=0.05)


def test_systems_without_a_class_in_common_say_so():
    labels = np.arange(200) % 5
    found = consistency((labels, labels), (labels + 5, labels + 5), metric="O1")
    assert found.note == "the two have no class in common"


def test_two_sets_of_seeds_with_probabilities_are_not_more_than_alike():
    rng = np.random.default_rng(0)
    model = Observer.random(rng, 10, 40)

    def seeds():
        tables = [sim.probabilities(seed) for seed in model.subjects(rng, 5, 1)]
        return pd.concat(table.assign(subject=n) for n, table in enumerate(tables))

    table = consistencies(seeds(), seeds(), metrics=["I1c", "I2c"], splits=4)
    assert table["value"].tolist() == pytest.approx([1, 1], abs=0.05)
