import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from errshape.errors import InputError
from errshape.stats import benjamini_hochberg, group_tests, proportion_test, two_sample_test


def test_welch_agrees_with_scipy():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, 12), rng.normal(0, 1, 40)
    ours, theirs = two_sample_test(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert (ours.t, ours.dof, ours.welch_p) == pytest.approx(
        (theirs.statistic, theirs.df, theirs.pvalue)
    )
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))
    assert ours.se == pytest.approx(stats.sem(first))


def test_effect_sizes_follow_their_definitions():
    first, second = np.array([1.0, 2, 2, 5]), np.array([0.0, 2, 3])
    found = two_sample_test(first, second)
    assert found.rank_biserial == pytest.approx(np.sign(first[:, None] - second).mean())
    pooled = math.sqrt((3 * first.var(ddof=1) + 2 * second.var(ddof=1)) / 5)
    exact = math.gamma(2.5) / math.sqrt(2.5) / math.gamma(2)
    assert found.hedges_g == pytest.approx(exact * (2.5 - 5 / 3) / pooled, rel=2e-3)


def test_separated_small_samples_get_the_exact_p():
    assert two_sample_test([4, 5, 6], [1, 2, 3]).p == pytest.approx(2 / math.comb(6, 3))


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ([], [1, 2], "fewer than two"),
        ([1, np.nan], [1, 2], "fewer than two"),
        ([0.1] * 3, [0.1] * 7, "all values are equal"),
        ([0.1] * 3, [0.7] * 7, "neither side varies"),
    ],
)
def test_an_undefined_test_says_why(first, second, reason):
    found = two_sample_test(first, second)
    assert math.isnan(found.welch_p)
    assert reason in found.note


@pytest.mark.parametrize("sample", [["a", "b"], [[1, 2], [3, 4]], [1, np.inf]])
def test_a_bad_sample_is_refused(sample):
    with pytest.raises(InputError):
        two_sample_test(sample, [1, 2])


def test_groups_are_corrected_within_each_measure():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"kind": np.repeat(["b", "ref", "a"], 9), "x": rng.normal(size=27)})
    table["y"] = table["x"] ** 2 + 5 * (table["kind"] == "a")
    found = group_tests(table, ["x", "y"], reference="ref", by="kind")
    assert list(found["group"]) == ["b", "a", "b", "a"]
    assert found["p"][3] == two_sample_test(table["y"][18:], table["y"][9:18]).p
    for _, family in found.groupby("measure"):
        assert list(family["q"]) == list(stats.false_discovery_control(family["p"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measures": "z"}, "no column 'z'.*'group', 'x', 'text'"),
        ({"measures": "text"}, "'text' must hold numbers"),
        ({"reference": "c"}, "'c' is not among the groups: 'a', 'b'"),
    ],
)
def test_a_wrong_call_names_what_there_is(change, message):
    table = pd.DataFrame({"group": ["a", "b"], "x": [1, 2], "text": ["p", "q"]})
    with pytest.raises(InputError, match=message):
        group_tests(table, **{"measures": "x", "reference": "a"} | change)


def test_the_papers_table_3_follows_from_its_own_counts():
    broad = [34, 42, 52, 40, 52, 49, 49, 47, 49, 49, 49, 46, 54, 50, 49]
    sinks = [26, 35, 38, 31, 27, 29, 30, 26, 31, 32, 25, 24, 31, 45, 38]
    q = benjamini_hochberg(
        [proportion_test(pair, (60, 60)) for pair in zip(broad, sinks, strict=True)]
    )
    published = {0: 0.232, 1: 0.271, 2: 0.009, 3: 0.172, 8: 0.002, 9: 0.003, 13: 0.369, 14: 0.056}
    assert {row: round(q[row], 3) for row in published} == published
    assert (q < 0.05).sum() == 10


def test_proportions_that_cannot_differ_have_no_p():
    assert math.isnan(proportion_test((5, 9), (5, 9)))
    assert math.isnan(proportion_test((0, 3), (0, 9)))
    with pytest.raises(InputError):
        proportion_test((6, 3), (5, 9))
