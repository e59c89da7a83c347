"""`asymmetry_test` against slow, obvious implementations, and on awkward input."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from errshape.asymmetries import asymmetry, asymmetry_test
from errshape.asymmetries.pairs import fisher_exact
from errshape.errors import InputError
from tests.worlds import Design, symmetric, with_sink

COUNTS = np.array([[30, 18, 2, 0], [1, 48, 1, 0], [2, 16, 29, 3], [0, 9, 4, 37]])


def obvious_measures(table):
    """Corrected asymmetry and sink strength, with variances image by image."""
    size = table["truth"].nunique()
    rates, variance = np.zeros((2, size, size))
    for row, trials in table.groupby("truth"):
        counts = pd.crosstab(trials["image"], trials["response"])
        counts = counts.reindex(columns=range(size), fill_value=0).to_numpy()
        rates[row] = counts.sum(axis=0) / counts.sum()
        residuals = counts - counts.sum(axis=1, keepdims=True) * rates[row]
        variance[row] = (residuals**2).sum(axis=0) / counts.sum() ** 2 / (1 - 1 / len(counts))
    wrong = ~np.eye(size, dtype=bool)
    gaps = ((rates - rates.T) ** 2 - variance - variance.T)[wrong].sum()
    sink = np.mean((rates.sum(axis=0) - 1) ** 2 - variance.sum(axis=0))
    return np.sqrt(gaps / (rates**2 - variance)[wrong].sum()), np.sqrt(sink)


@pytest.mark.parametrize("subjects", [1, 5])
def test_corrected_measures_follow_their_formulas(subjects):
    design = Design(30, subjects=subjects, unequal=True, favourites=True)
    table = design.trials(with_sink(symmetric(6), 0.3), np.random.default_rng(0))
    table = table.sample(frac=0.8, random_state=0)
    test = asymmetry_test(table["truth"], table["response"], images=table["image"])
    assert test.unit == ("trial" if subjects == 1 else "image")
    assert (test.asymmetry_corrected, test.sink_strength) == pytest.approx(obvious_measures(table))
    assert test.asymmetry_corrected_low < test.asymmetry_corrected < test.asymmetry_corrected_high
    assert test.sink_strength_low < test.sink_strength < test.sink_strength_high


@pytest.mark.parametrize("diagonal", [[16, 15, 16], [8, 30, 70]])
def test_the_null_matches_an_enumeration(diagonal):
    counts = np.array([[0, 3, 1], [1, 0, 4], [2, 2, 0]]) + np.diag(diagonal)
    totals, pairs = counts.sum(axis=1), [(0, 1), (0, 2), (1, 2)]
    errors = [counts[i, j] + counts[j, i] for i, j in pairs]
    indices, chances = [], []
    for split in itertools.product(*(range(total + 1) for total in errors)):
        rates, chance = np.zeros((3, 3)), 1
        for (i, j), total, forward in zip(pairs, errors, split, strict=True):
            rates[i, j], rates[j, i] = forward / totals[i], (total - forward) / totals[j]
            chance *= stats.binom.pmf(forward, total, totals[i] / (totals[i] + totals[j]))
        indices.append(np.linalg.norm(rates - rates.T) / np.linalg.norm(rates))
        chances.append(chance)
    test = asymmetry_test(counts, draws=200_000)
    assert test.asymmetry == asymmetry(counts).asymmetry
    assert test.asymmetry_null == pytest.approx(np.dot(indices, chances), abs=0.003)
    as_large = np.array(indices) >= test.asymmetry - 1e-9
    assert test.asymmetry_p == pytest.approx(np.dot(as_large, chances), abs=0.005)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_the_null_is_binomial_for_few_and_many_errors_with_any_generator(bits):
    counts = np.array([[30, 1, 9, 60], [0, 55, 15, 30], [7, 2, 90, 1], [40, 34, 1, 25]])
    errors = np.triu(counts + counts.T, 1)
    forward = np.random.default_rng(0).binomial(errors, 0.5, (20_000, 4, 4))
    drawn = forward + (errors - forward).swapaxes(1, 2)
    index = np.linalg.norm(drawn - drawn.swapaxes(1, 2), axis=(1, 2))
    expected = np.mean(index / np.linalg.norm(drawn, axis=(1, 2)))
    test = asymmetry_test(counts, draws=20_000, rng=np.random.Generator(bits(1)))
    assert test.asymmetry_null == pytest.approx(expected, abs=0.003)


def test_pairs_get_fishers_test_with_the_higher_rate_first():
    counts = np.array([[900, 60, 40], [4, 6, 0], [0, 0, 50]])
    pairs = asymmetry_test(counts).pairs
    assert pairs[["truth", "response", "forward", "backward"]].to_numpy().tolist() == [
        ["1", "0", 4, 60],
        ["0", "2", 40, 0],
    ]
    expected = [
        stats.fisher_exact(table).pvalue for table in ([[4, 6], [60, 940]], [[40, 960], [0, 50]])
    ]
    np.testing.assert_allclose(pairs["p"], expected)
    np.testing.assert_allclose(pairs["q"], stats.false_discovery_control(expected))


def test_fishers_test_agrees_with_scipy_at_every_size():
    rng = np.random.default_rng(0)
    totals = np.hstack([rng.integers(1, 60, (2, 100)), rng.integers(200_000, 300_000, (2, 5))])
    counts = rng.binomial(totals, 0.3)
    tables = np.stack([counts.T, (totals - counts).T], axis=-1)
    expected = np.array([stats.fisher_exact(table).pvalue for table in tables])
    found = fisher_exact(counts.astype(float), totals.astype(float))
    np.testing.assert_allclose(found[:100], expected[:100], rtol=1e-9)
    np.testing.assert_allclose(found[100:], expected[100:], atol=0.005)


def test_between_equal_rows_a_sink_gets_the_sign_test():
    sinks = asymmetry_test(COUNTS).sinks
    assert sinks[["response", "off_list"]].to_numpy().tolist() == [["1", False]]
    assert sinks["excess"][0] == pytest.approx(41 / 50)
    assert sinks["p"][0] == pytest.approx(stats.binomtest(43, 45, alternative="greater").pvalue)


def test_independent_trials_get_the_exact_binomial_interval():
    test = asymmetry_test(COUNTS)
    assert (test.accuracy_low, test.accuracy_high) == pytest.approx(
        stats.binomtest(144, 200).proportion_ci()
    )


def test_showing_each_image_again_adds_no_evidence():
    once = Design(40).trials(with_sink(symmetric(6), 0.08), np.random.default_rng(1))
    again = pd.concat([once] * 10)
    first, second = (
        asymmetry_test(t["truth"], t["response"], images=t["image"]) for t in (once, again)
    )
    for name in ("asymmetry_corrected", "sink_strength", "sink_strength_high"):
        assert getattr(second, name) == pytest.approx(getattr(first, name))
    assert second.accuracy_low == pytest.approx(first.accuracy_low, abs=0.002)
    assert second.asymmetry_null == pytest.approx(first.asymmetry_null, abs=0.04)
    assert second.pairs["p"].min() == pytest.approx(first.pairs["p"].min(), rel=0.5)
    assert asymmetry_test(again["truth"], again["response"]).pairs["p"].min() < 1e-6


def test_one_stimulus_a_class_is_tested_by_trial():
    truth, response = (np.repeat(axis.ravel(), COUNTS.ravel()) for axis in np.indices((4, 4)))
    test = asymmetry_test(truth, response, images=truth)
    assert test.to_dict() == pytest.approx(asymmetry_test(COUNTS).to_dict() | {"note": test.note})
    assert "one image" in test.note


def test_subjects_who_differ_widen_the_intervals():
    table = Design(100, 5, leanings=True).trials(symmetric(6), np.random.default_rng(0))
    pooled, crossed = (
        asymmetry_test(table["truth"], table["response"], images=table["image"], subjects=subjects)
        for subjects in (None, table["subject"])
    )
    assert crossed.sink_strength == pooled.sink_strength
    assert crossed.accuracy_low < pooled.accuracy_low
    assert crossed.sink_strength_high > pooled.sink_strength_high


def test_only_the_monte_carlo_values_depend_on_the_seed_or_the_order_of_classes():
    order = [2, 0, 3, 1]
    first, second = asymmetry_test(COUNTS), asymmetry_test(COUNTS[np.ix_(order, order)], rng=5)
    assert first.to_dict() == asymmetry_test(COUNTS).to_dict()
    moved = {"asymmetry_null": second.asymmetry_null, "top_sink": "3"}
    assert second.to_dict() == pytest.approx(first.to_dict() | moved)
    assert first.asymmetry_null != second.asymmetry_null


@pytest.mark.parametrize(
    ("counts", "undefined", "reason"),
    [
        (np.eye(3) * 20, "asymmetry_p", "no errors"),
        ([[9, 1, 0], [0, 9, 1], [0, 0, 10]], "asymmetry_corrected", "too few errors"),
        ([[0, 1], [0, 1]], "sink_strength", "one trial a class"),
        ([[9.7, 0.3], [0.2, 9.8]], "asymmetry_null", "round to none"),
    ],
)
def test_what_is_undefined_has_its_reason(counts, undefined, reason):
    test = asymmetry_test(counts)
    assert np.isnan(getattr(test, undefined))
    assert reason in test.note


def test_a_collapsed_system():
    test = asymmetry_test([[0, 20, 0], [0, 20, 0], [0, 20, 0]])
    assert (test.asymmetry_corrected, test.sink_strength) == pytest.approx((2**0.5, 2**0.5))
    assert test.sink_strength_low < test.sink_strength
    assert (test.top_sink, test.asymmetry_p) == ("1", 0.001)


def test_a_billion_trials_are_never_expanded():
    test = asymmetry_test(COUNTS * 1e7)
    assert test.asymmetry_corrected == pytest.approx(test.asymmetry)
    assert test.asymmetry_null < 0.001


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: asymmetry_test(COUNTS / 50), "proportions"),
        (lambda: asymmetry_test(COUNTS, images=[1, 2, 3, 4]), "y_true, y_pred"),
        (lambda: asymmetry_test([0, 1], [0, 1], subjects=[1]), "each of 2 trials"),
        (lambda: asymmetry_test(COUNTS, draws=0), "at least 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_one_matrix_does_not_load_scipy_stats():
    code = (
        "import sys, errshape.asymmetries as a, errshape.study.likenesses;"
        "a.asymmetry_test([[5, 3], [1, 7]]).pairs; sys.exit('scipy.stats' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
