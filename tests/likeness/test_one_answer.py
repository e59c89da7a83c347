"""No quantity has two values, two intervals or two p values in one results folder."""

import numpy as np
import pandas as pd
import pytest

from errshape import analyze, compare_groups, profile, read_trials
from tests.laboratory import Laboratory

KEYS, NUMBERS = ["measure", "system", "other", "over"], ["value", "low", "high", "p"]


def statements(results):
    """Every row of every table that says something of two systems, under one set of names."""
    tables, reference = results.tables, results.reference
    yield tables["profile"]
    yield tables["pairwise"]
    yield tables["ranking"].rename(columns={"reference": "other"})
    differences = tables["differences"]
    yield differences[~differences["measure"].isin(tables["ranking"]["measure"])]
    plain = tables["comparisons"].query("not adjusted").drop(columns="value")
    yield plain.rename(columns={"group": "system", "reference": "other", "difference": "value"})
    verdicts = tables["verdicts"]
    about = verdicts["topic"].str.match("closest|matched")
    yield verdicts[about & (verdicts["adjusted"] == "")].assign(other=reference)
    yield verdicts[verdicts["topic"] == "errs_like"]
    if (tests := tables.get("subject_tests")) is not None:
        yield as_statements(tests)
    if results.blocks["experiment"].nunique() == 1:
        yield tables["consistency"].rename(columns={"metric": "measure", "reference": "other"})


def as_statements(tests):
    """Means over subjects are other quantities than means over items, as their table must say."""
    names = {"first": "system", "second": "other", "difference": "value", "method": "over"}
    return tests.query("design == 'unpaired'").drop(columns="system").rename(columns=names)


def check(results, *more, twice=("sink_strength",)):
    rows = pd.concat(each.reindex(columns=KEYS + NUMBERS) for each in [*statements(results), *more])
    rows = (
        rows.dropna(subset="value")
        .astype({"over": object})
        .fillna({"over": ""})
        .reset_index(drop=True)
    )
    symmetric = rows["measure"].isin(results.tables["ranking"]["measure"])
    turned = rows["system"] > rows["other"]
    rows.loc[turned, ["system", "other"]] = rows.loc[turned, ["other", "system"]].to_numpy()
    flipped = turned & ~symmetric
    rows.loc[flipped, NUMBERS[:3]] = -rows.loc[flipped, ["value", "high", "low"]].to_numpy()
    grouped = rows.groupby(KEYS)[NUMBERS]
    said_twice = set(grouped.size().loc[lambda size: size > 1].index.get_level_values("measure"))
    assert said_twice >= {"accuracy", "item_likeness", "error_consistency", "capa", *twice}
    spread = (grouped.max() - grouped.min()).max(axis=1)
    assert spread[spread > 1e-6].index.tolist() == []


@pytest.mark.slow
def test_on_the_zoo(zoo_trials, zoo_results):
    results = zoo_results
    check(results)
    pd.testing.assert_frame_equal(profile(zoo_trials).table, results.profile, atol=1e-5)


def test_on_a_crowd():
    trials = Laboratory((60,) * 8, 200, 0.2).trials(np.random.default_rng(0))
    check(analyze(trials, draws=19, splits=2, jobs=1))


def test_on_kars_two_groups(data, tmp_path):
    kar = read_trials(data / "two-choice" / "kar2021_trials.csv", system="group")
    results = analyze(kar, reference="ASD_Ctrl", draws=19, splits=2, jobs=1, out=tmp_path / "out")
    alone = as_statements(compare_groups(kar, "ASD", "ASD_Ctrl").table)
    check(results, alone, twice=["dprime", "criterion"])

    # Not everyone answered every image as often, so the two means differ.
    table = kar.table.assign(right=lambda t: t["truth"].astype(str) == t["response"].astype(str))
    for unit, found in {"image": results.profile, "subject": alone}.items():
        means = table.groupby(["system", unit], observed=True)["right"].mean()
        gap = means["ASD"].mean() - means["ASD_Ctrl"].mean()
        assert found["value"].iloc[0] == pytest.approx(gap, abs=1e-4)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    headline, _, rest = page.partition("(M = 83.9%")
    assert ("5.4 points" in headline, "5.2 points" in headline) == (True, False)
    assert "These are means over" in rest
