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


@pytest.mark.parametrize(("systems", "runs"), [(2, 600), (5, 240), (25, 50)])
def test_each_of_equal_systems_is_set_apart_once_in_forty(systems, runs):
    rng = np.random.default_rng(1)
    scale = np.geomspace(0.5, 2, systems)
    tables = [ranked(pd.DataFrame(rng.normal(0, scale, (20, systems)))) for _ in range(runs)]
    assert 0.012 < np.mean([~table["tied_with_best"] for table in tables]) < 0.035


def test_p_is_twice_the_chance_that_any_rival_leads_so_clearly():
    factors = np.random.default_rng(0).normal(size=(5, 7))
    covariance, values = factors @ factors.T, np.array([5.0, 4, 3, 2, 0])
    table = rank_systems(pd.Series(values), pd.DataFrame(covariance), measure="m")
    leads = np.column_stack([np.eye(4), -np.ones(4)])
    leads /= np.sqrt(np.diag(leads @ covariance @ leads.T))[:, None]
    equal = np.random.default_rng(1).normal(size=(500_000, 7)) @ factors.T
    expected = 2 * np.mean((equal @ leads.T).max(axis=1) >= (leads @ values).max())
    assert table["p_against_best"].iloc[-1] == pytest.approx(expected, rel=0.04)


def test_copies_of_a_rival_count_once():
    scores = pd.DataFrame(np.random.default_rng(0).normal([1, 0], 1, (20, 2)))
    copied = ranked(scores[[0, 0, 0, 1]].set_axis(list("abcd"), axis=1))["p_against_best"]
    assert copied.iloc[-1] == pytest.approx(ranked(scores)["p_against_best"].iloc[-1])


def test_a_sure_runner_up_sets_apart_what_an_unsure_leader_cannot():
    values = pd.Series({"unsure": 0.6, "sure": 0.5, "poor": 0.1})
    noise = pd.DataFrame(np.diag([0.03, 0.03, 0.03]) ** 2, values.index, values.index)
    dof = pd.DataFrame(50, values.index, values.index)
    dof.loc["unsure"] = dof["unsure"] = 1
    table = rank_systems(values, noise, measure="m", dof=dof)
    assert list(table["tied_with_best"]) == [True, True, False]
    assert table["low"][0] < table["low"][1]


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
