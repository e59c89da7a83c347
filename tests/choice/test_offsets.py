import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from errshape import InputError, asymmetry_test, debias
from tests.choice_worlds import leaning_network

NAMES = list("abcde")


@pytest.mark.parametrize("sharpness", [1, 30])
def test_the_mean_probabilities_of_equal_classes_become_equal(sharpness):
    values = leaning_network(np.random.default_rng(0), 40)[NAMES].to_numpy() ** sharpness
    values /= values.sum(axis=1, keepdims=True)
    after = debias(values, [3, 3, 3, 3, 0]).apply(values)
    np.testing.assert_allclose(after.mean(axis=0), [0.25] * 4 + [0], atol=1e-4)


@pytest.mark.parametrize("confidence", [0.5, 2, 8])
@pytest.mark.parametrize("lean", [0, 2])
def test_unequal_classes_end_as_an_unbiased_classifier_has_them(confidence, lean):
    """At a confidence of 2 the probabilities are calibrated."""
    rng, shares = np.random.default_rng(0), 0.55 ** np.arange(8)
    truth = rng.choice(8, 6000, p=shares / shares.sum())
    fair = rng.normal(size=(len(truth), 8)) + 2 * np.eye(8)[truth]
    values = softmax(confidence * (fair + lean * np.eye(8)[2]), axis=1)
    best = np.mean(fair.argmax(axis=1) == truth)
    for told, most in [({"truth": truth}, 0.05), ({"source": shares}, 0.4)]:
        after = asymmetry_test(truth, debias(values, **told).apply(values).argmax(axis=1), draws=1)
        assert after.accuracy > best - 0.015 and after.sink_strength < most


def test_a_class_that_the_labels_lack_is_not_ruled_out():
    table = leaning_network(np.random.default_rng(0), 40).query("truth != 'e'")
    assert debias(table).offsets["e"] == 0


def test_a_planted_offset_is_undone():
    values = leaning_network(np.random.default_rng(1), 40)[NAMES].to_numpy()
    planted = np.array([2, -1, 0, 0, -1])
    moved = values * np.exp(planted) / (values @ np.exp(planted))[:, None]
    np.testing.assert_allclose(
        debias(values, "equal").offsets - debias(moved, "equal").offsets, planted, atol=1e-3
    )


def test_a_table_keeps_its_other_columns_and_gets_new_responses():
    table = leaning_network(np.random.default_rng(2), 40).assign(condition=0.25)
    found = debias(table)
    after = found.apply(table[table.columns[::-1]])
    assert list(found.offsets.index) == NAMES and found.offsets.idxmin() == "a"
    pd.testing.assert_frame_equal(after[["truth", "condition"]], table[["truth", "condition"]])
    np.testing.assert_allclose(after[NAMES], found.apply(table[NAMES].to_numpy()))
    before, now = ((each["truth"] == each["response"]).mean() for each in (table, after))
    assert now > before + 0.15


def test_shares_are_matched_by_name():
    table = leaning_network(np.random.default_rng(3), 20)
    named = debias(table, dict(zip(NAMES[::-1], [1, 2, 3, 4, 5], strict=True))).offsets
    np.testing.assert_allclose(named[NAMES], debias(table, [5, 4, 3, 2, 1]).offsets, atol=1e-3)


@pytest.mark.parametrize(
    ("values", "source", "words"),
    [
        ([[2.0, -1.0], [0.3, 0.7]], "equal", "softmax"),
        ([[0.5, np.nan], [0.3, 0.7]], "equal", "Row 0"),
        ([[1.0, 0.0], [1.0, 0.0]], "equal", "zero in every row"),
        ([[0.6, 0.4]], "equal", "a batch"),
        ([0.6, 0.4], "equal", "a row for each image"),
        ([[0.6, 0.4], [0.3, 0.7]], [1, 1, 1], "needs 2 shares"),
        ([[0.6, 0.4], [0.3, 0.7]], None, "favoured or because it is common"),
    ],
)
def test_what_is_no_batch_of_probabilities_is_refused(values, source, words):
    with pytest.raises(InputError, match=words):
        debias(values, source)


@pytest.mark.parametrize(("truth", "words"), [([0], "needs 2 labels"), (["a", "b"], "columns for")])
def test_labels_that_do_not_fit_the_batch_are_refused(truth, words):
    with pytest.raises(InputError, match=words):
        debias([[0.6, 0.4], [0.3, 0.7]], truth=truth)
