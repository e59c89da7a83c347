from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas

from errshape.errors import InputError
from errshape.stats import mixed_anova


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(product(["p", "q"], range(8)), columns=["kind", "dose"])
    cells = cells.assign(cell=cells.index, sign=np.where(cells["kind"] == "p", 1, -1))
    cells["y"] = cells["sign"] * cells["dose"] / 4 + rng.normal(size=len(cells))
    rows = cells.loc[cells.index.repeat(6)].reset_index(drop=True)
    return rows.assign(y=rows["y"] + rng.normal(size=len(rows)), centred=rows["dose"] - 3.5)


def test_unequal_cells_agree_with_statsmodels(table):
    table = table.sample(70, random_state=0).sort_index()
    theirs = formulas.mixedlm("y ~ sign * centred", table, groups="cell").fit()
    ours = mixed_anova(table, "y", ["kind", "dose"])
    assert list(ours["term"]) == ["kind", "dose", "kind:dose"]
    assert list(ours["estimate"]) == pytest.approx(list(theirs.fe_params[1:]), rel=1e-3)
    assert list(ours["F"]) == pytest.approx(list(theirs.tvalues[1:4] ** 2), rel=1e-2)


def test_equal_cells_give_the_regression_on_cell_means(table):
    means = table.groupby("cell")[["y", "sign", "centred"]].mean()
    theirs = formulas.ols("y ~ sign * centred", means).fit()
    ours = mixed_anova(table, "y", ["kind", "dose"])
    assert list(ours["p"]) == pytest.approx(list(theirs.pvalues[1:]), rel=1e-4)


def test_what_the_design_cannot_support_says_why(table):
    single = mixed_anova(table.drop_duplicates("cell"), "y", ["kind", "dose"])
    assert set(single["note"]) == {"the outcome does not vary within cells"}
    saturated = mixed_anova(table[table["dose"] < 2], "y", ["kind", "dose"])
    assert set(saturated["note"]) == {"too few cells for the model's terms"}
    assert list(mixed_anova(table[table["kind"] == "p"], "y", ["kind", "dose"])["term"]) == ["dose"]
    with pytest.raises(InputError, match="two levels"):
        mixed_anova(table.astype({"dose": str}), "y", ["dose"])
