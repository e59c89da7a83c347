"""A case for each term of an interval, in which the interval would be wrong without it."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from errshape import asymmetry_test
from errshape.asymmetries.accuracy import block_accuracies
from errshape.asymmetries.assessment import assess
from errshape.study import auc_refits
from errshape.uncertainty import IMAGES, Deviations, Estimate, Sample
from errshape.uncertainty.ranking import noise_of_differences
from tests.worlds import as_block, symmetric, with_sink

CHANNEL = with_sink(symmetric(4))


def answers(right):
    """Trials of two classes from whether each subject (row) got each image (column) right."""
    subject, image = np.indices(right.shape).reshape(2, -1)
    truth = image % 2
    response = np.where(right.ravel(), truth, 1 - truth)
    return pd.DataFrame({"truth": truth, "response": response, "image": image, "subject": subject})


def accuracy(table, *key, **options):
    return block_accuracies(Sample.of(as_block(table, *key, **options))).estimates()[0]


def judged(table, *known):
    return asymmetry_test(table["truth"], table["response"], **{f"{k}s": table[k] for k in known})


def by_skill(skills, images=400, seed=0):
    return np.random.default_rng(seed).random((len(skills), images)) < np.c_[skills]


def test_images_and_subjects_count_once_each():
    right = by_skill([0.5, 0.6, 0.7, 0.9])
    by_image, by_subject, by_trial = (
        stats.sem(each) ** 2 for each in (right.mean(axis=0), right.mean(axis=1), right.ravel())
    )
    found = accuracy(answers(right), "a")
    assert found.variance == pytest.approx(by_image + by_subject - by_trial, rel=1e-3)
    assert found.dof == pytest.approx(3, abs=0.1)


def test_few_subjects_who_happen_to_agree_are_not_trusted():
    right = by_skill([0.7])[0]
    assert accuracy(answers(np.array([right, np.r_[~right[:1], right[:0:-1]]])), "a").dof < 3


def test_a_name_in_two_pools_may_be_one_person():
    right = by_skill([0.4, 0.5, 0.6, 0.8, 0.9])
    first, second = accuracy(answers(right), "a"), answers(right).query("subject != 2")
    same, apart = (first + accuracy(second, "b", images=1, subjects=n) for n in (0, 1))
    assert same.variance > 1.8 * apart.variance
    assert same.dof < 4.5 and apart.dof > 5.5


def test_kinds_of_noise_weigh_their_degrees_of_freedom_by_their_shares():
    found = Estimate(0, {IMAGES: Deviations.of_variance(1)}).allowing(("subjects", ""), 1, dof=3)
    assert found.dof == pytest.approx(6)


def test_all_differences_at_once_are_those_taken_one_by_one():
    tables = [answers(by_skill([0.5, 0.6, 0.8], 40 + 10 * n, n)) for n in range(3)]
    each = [accuracy(table, str(n), subjects=n // 2) for n, table in enumerate(tables)]
    each.append(each[0] + each[1])
    variance, dof = noise_of_differences(each)
    for a, b in zip(*np.triu_indices(4, 1), strict=True):
        gap = each[a] - each[b]
        assert (variance[a, b], dof[a, b]) == pytest.approx((gap.variance, gap.dof))


def test_accuracy_with_few_subjects_is_about_their_t_interval():
    right = by_skill([0.45, 0.5, 0.55, 0.6], 4000)
    found = judged(answers(right), "image", "subject")
    expected = stats.ttest_1samp(right.mean(axis=1), 0).confidence_interval()
    assert (found.accuracy_low, found.accuracy_high) == pytest.approx(expected, abs=0.01)


def test_a_perfect_accuracy_counts_images_and_not_their_repeats():
    found = judged(answers(np.ones((30, 10), bool)), "image")
    assert found.accuracy_low == pytest.approx(0.025 ** (1 / 10))


def test_errors_that_all_go_one_way_leave_room_for_a_few_the_other_way():
    found = asymmetry_test([[480, 20], [0, 500]])
    assert found.asymmetry_corrected == pytest.approx(math.sqrt(2))
    assert found.asymmetry_corrected_low < 1.3


def test_the_corrected_asymmetry_is_unsure_where_subjects_lean_opposite_ways():
    rng, truth = np.random.default_rng(0), np.arange(4000) % 2
    rates = [(0.3, 0.1), (0.1, 0.2), (0.35, 0.1), (0.2, 0.2), (0.3, 0.05), (0.3, 0.2)]
    wrong = rng.random((6, 4000)) < np.array(rates)[:, truth]
    found = [judged(answers(~wrong), *known) for known in ([], ["subject"])]
    alone, population = (x.asymmetry_corrected_high - x.asymmetry_corrected_low for x in found)
    assert population > 5 * alone


def test_a_strong_sink_has_the_interval_of_its_own_excess():
    counts = 700 * np.eye(20) + 300 * np.eye(20)[0]
    found = asymmetry_test(counts)
    # The strength is the share of answers that the sink draws, times the root of 19.
    error = math.sqrt(0.3 * 0.7 / 19_000) * math.sqrt(19)
    assert found.sink_strength_high - found.sink_strength == pytest.approx(1.96 * error, rel=0.05)


def test_no_errors_do_not_prove_that_there_is_no_sink():
    assert 0.05 < asymmetry_test(20 * np.eye(4)).sink_strength_high < 0.2


def test_a_sink_strength_of_zero_is_as_unsure_as_the_excess_of_one_class():
    found = asymmetry_test(np.full((4, 4), 1000) + 5000 * np.eye(4))
    noise = math.sqrt((3 * 1 * 8 + 6 * 3) / 81 / 9000)
    assert found.sink_strength == 0 and found.sink_strength_high > noise


def test_an_off_list_sink_brings_its_own_noise():
    table = pd.DataFrame({"truth": np.arange(400) % 2, "image": np.arange(400), "subject": 0})
    block = as_block(table.assign(response=np.where(table.index < 200, 2, table["truth"])), "a")
    sample = Sample.from_codes(
        ("a", "b", "other"), block.truth, block.response, block.count, block.image, block.subject
    )
    found = assess(sample, np.array([2]), draws=1, rngs=[np.random.default_rng(0)]).columns
    error = math.sqrt(2 * 0.25 / 200)
    assert found["sink_strength_low"] == pytest.approx((1 - 1.97 * error) / math.sqrt(2), abs=0.002)


def test_the_leanings_of_a_pool_are_not_taken_for_a_sink_of_the_population():
    truth = np.arange(2000) % 40
    # Each of ten subjects sends a fifth of the answers to a class of their own.
    responses = [np.where(np.arange(2000) < 400, n, truth) for n in range(10)]
    people = pd.concat(
        pd.DataFrame({"truth": truth, "response": own, "subject": n})
        for n, own in enumerate(responses)
    )
    found = judged(people, "subject")
    assert found.sink_strength > 0.3 and found.sink_strength_low == 0


def test_the_interval_of_auc_has_its_drift_its_subjects_and_its_few_errors():
    block = as_block(answers(np.arange(40).reshape(4, 10) >= 5), "a")
    values = np.random.default_rng(0).normal([2.3, 2], [0.1, 0.2], (1000, 2))
    found, _ = auc_refits._estimate(block, 2, [values])
    assert found.deviations[IMAGES].variance == pytest.approx(0.1**2 + 0.3**2, rel=0.1)
    assert found.deviations[IMAGES].dof == pytest.approx(5, rel=0.01)
    assert found.variance == pytest.approx(0.1**2 + 0.3**2 + 0.2**2 * 4 / 3, rel=0.1)
