import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from errshape.stats.ranking import COLUMNS, rank_systems


def ranked(scores):
    covariance = scores.cov() / len(scores)
    return rank_systems(scores.mean(), covariance, measure="score", dof=len(scores) - 1)


def test_two_systems_get_the_paired_t_test():
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.normal(size=(12, 1)) + rng.normal([0, 0.3], 0.3, (12, 2)))
    table = ranked(scores.set_axis(["a", "b"], axis=1))
    assert list(table["system"]) == ["b", "a"]
    assert table["p_against_best"][1] == pytest.approx(ttest_rel(scores[0], scores[1]).pvalue)


def test_equal_systems_are_rarely_set_apart_although_the_best_is_picked():
    rng = np.random.default_rng(1)
    tables = [ranked(pd.DataFrame(rng.normal(size=(20, 8)))) for _ in range(200)]
    assert np.mean([not table["tied_with_best"].all() for table in tables]) <= 0.07


def test_undefined_values_and_unknown_noise():
    values = pd.Series({"none": np.nan, "a": 0.9, "copy": 0.9, "unsure": 0.1})
    noise = pd.DataFrame(1e-4, index=["a", "copy"], columns=["a", "copy"])
    table = rank_systems(values, noise, measure="m").set_index("system")
    assert table["rank"].fillna(0).to_dict() == {"a": 1, "copy": 1, "unsure": 3, "none": 0}
    assert list(table["tied_with_best"]) == [True, True, True, False]
    assert table["note"]["unsure"] and table["note"]["none"]


def test_no_systems():
    table = rank_systems(pd.Series(dtype=float), pd.DataFrame(), measure="m")
    assert table.empty and list(table) == list(COLUMNS)
