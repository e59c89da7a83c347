import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas

from errshape.errors import InputError
from errshape.stats import regress_by_group
from errshape.stats.least_squares import least_squares


def blocks(rng, groups="rab", conditions=12):
    table = pd.DataFrame(
        [("e", str(condition), group) for condition in range(conditions) for group in groups],
        columns=["experiment", "condition", "group"],
    )
    level = np.repeat(rng.normal(0, 3, conditions), len(groups))
    for name in ["asymmetry", "mean_diagonal", "auc"]:
        table[name] = level + rng.normal(size=len(table))
    return table


def terms(table, **options):
    return regress_by_group(table, "auc", reference="r", **options).set_index(["term", "group"])


def test_fixed_effects_equal_an_intercept_for_each_condition():
    table = blocks(np.random.default_rng(0)).drop([3, 10])
    fit = formulas.ols("auc ~ C(condition) + asymmetry * C(group, Treatment('r'))", table).fit()
    ours = terms(table, model="fixed_effects")
    for key, name in [
        (("slope", "r"), "asymmetry"),
        (("difference", "b"), "asymmetry:C(group, Treatment('r'))[T.b]"),
    ]:
        expected = [fit.params[name], fit.bse[name], *fit.conf_int().loc[name], fit.pvalues[name]]
        assert list(ours.loc[key, ["estimate", "se", "low", "high", "p"]]) == pytest.approx(
            expected
        )


@pytest.mark.parametrize(
    ("model", "more"), [("demeaned", ""), ("accuracy_controlled", " + mean_diagonal")]
)
def test_demeaned_models_equal_their_formula_and_pay_for_the_means(model, more):
    table = blocks(np.random.default_rng(1))
    numbers = ["asymmetry", "mean_diagonal", "auc"]
    centred = table.assign(**table[numbers] - table.groupby("condition")[numbers].transform("mean"))
    fit = formulas.ols(f"auc ~ asymmetry * C(group, Treatment('r')){more}", centred).fit()
    name, ours = "asymmetry:C(group, Treatment('r'))[T.a]", terms(table, model=model)
    found, dof = ours.loc["difference", "a"], fit.df_resid - 11
    assert found["estimate"] == pytest.approx(fit.params[name])
    assert (found["dof"], found["se"]) == pytest.approx(
        (dof, fit.bse[name] * np.sqrt(fit.df_resid / dof))
    )
    if more:
        assert ours.loc["accuracy", ""]["estimate"] == pytest.approx(fit.params["mean_diagonal"])


def test_a_slope_that_accuracy_explains_goes_under_its_control():
    table = blocks(np.random.default_rng(2), conditions=100)
    table["asymmetry"] += 2 * table["mean_diagonal"]
    table["auc"] += 3 * table["mean_diagonal"]
    assert (terms(table).loc["slope", "estimate"] > 1).all()
    controlled = terms(table, model="accuracy_controlled")
    assert controlled.loc["slope", "estimate"].abs().max() < 0.2
    assert controlled.loc["accuracy", "estimate"].item() == pytest.approx(3, abs=0.4)


def test_demeaning_two_systems_cannot_compare_their_slopes():
    table = blocks(np.random.default_rng(3), groups="ra")
    found = terms(table).loc["difference", "a"]
    assert np.isnan(found["p"])
    assert "two rows a condition" in found["note"]
    assert terms(table, model="fixed_effects")["p"].notna().all()


def test_a_group_that_shares_no_condition_has_no_slope_and_harms_no_other():
    table = blocks(np.random.default_rng(4))
    apart = blocks(np.random.default_rng(5), groups="z").assign(experiment="other")
    found = terms(pd.concat([table, apart]))
    assert found.loc["slope", "z"]["n"] == 0
    assert "cannot tell" in found.loc["slope", "z"]["note"]
    pd.testing.assert_frame_equal(found.drop(index="z", level="group"), terms(table))


def test_rescaling_the_predictor_changes_no_p():
    table = blocks(np.random.default_rng(6))
    scaled = table.assign(asymmetry=table["asymmetry"] * 1e-12)
    assert list(terms(scaled)["p"]) == pytest.approx(list(terms(table)["p"]))


def test_too_little_data_gives_reasons():
    table = blocks(np.random.default_rng(7), conditions=2)
    assert set(terms(table)["note"]) == {"too few rows for the model's terms"}
    assert terms(table.assign(auc=np.nan))["p"].isna().all()
    exact = least_squares([1, 3, 5, 7], np.vander(range(4), 2), [[1, 0]]).iloc[0]
    assert exact["estimate"] == pytest.approx(2)
    assert np.isnan(exact["p"])
    assert "fits exactly" in exact["note"]


def test_an_unknown_model_is_refused():
    with pytest.raises(InputError, match="'fixed_effects', 'demeaned', 'accuracy_controlled'"):
        terms(blocks(np.random.default_rng(0)), model="mixed")
