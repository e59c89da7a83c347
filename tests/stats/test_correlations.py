import numpy as np
import pandas as pd
import pytest
from scipy import stats

from errshape.stats import spearman_by_group


def table_of(x, y, group="a"):
    return pd.DataFrame({"group": group, "asymmetry": x, "auc": y})


def test_each_group_gets_its_own_correlation():
    x = np.random.default_rng(0).normal(size=(2, 40))
    table = table_of(x[0], x[1] + x[0] * np.tile([1, -1], 20), ["up", "down"] * 20)
    table.loc[0, "auc"] = np.nan
    found = spearman_by_group(table, "auc").set_index("group")
    for name, members in table.dropna().groupby("group"):
        expected = stats.spearmanr(members["asymmetry"], members["auc"])
        assert list(found.loc[name, ["n", "rho", "p"]]) == pytest.approx([len(members), *expected])


@pytest.mark.parametrize(("size", "p"), [(3, 2 / 6), (5, 2 / 120), (8, 2 / 40320)])
def test_a_few_values_in_order_get_the_exact_p(size, p):
    found = spearman_by_group(table_of(range(size), range(size)), "auc")
    assert found["p"][0] == pytest.approx(p)


def test_undefined_correlations_say_why():
    table = table_of([1, 2, 1, 2, 3], [1, 2, 4, 4, 4], list("aabbb"))
    found = spearman_by_group(table, "auc")
    assert found[["rho", "p", "q"]].isna().all(axis=None)
    assert "fewer than three" in found["note"][0]
    assert "does not vary" in found["note"][1]
