import numpy as np
import pandas as pd
import pytest

from errshape.study.paper_tests import run_paper_tests
from errshape.study.settings import Settings
from errshape.study.step import Findings, Study


def associated(table, reference):
    return run_paper_tests(
        Study(
            [], Settings(reference=reference, paper_tests=True), found=Findings({"blocks": table})
        )
    )


def blocks(systems, conditions):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [("e", str(level), name, group) for level in range(conditions) for name, group in systems],
        columns=["experiment", "condition", "system", "group"],
    )
    for name in ["asymmetry", "breadth", "strength", "mean_diagonal", "slope", "curvature"]:
        table[name] = rng.random(len(table))
    table["auc"] = -2 * table["asymmetry"] + 0.01 * rng.random(len(table))
    return table.assign(collapsed=pd.array([False] * len(table), "boolean"))


def test_groups_are_compared_with_the_references_group():
    table = blocks([("ann", "people"), ("a", "nets"), ("b", "nets")], 8)
    table.loc[1, ["collapsed", "auc"]] = True, 100
    found = associated(table, "ann")
    assert not found.omitted
    tests, rho, fits = (found.tables[n] for n in ["group_tests", "correlations", "regressions"])
    assert set(zip(tests["group"], tests["reference"], tests["n"], strict=True)) == {
        ("nets", "people", 16)
    }
    assert tests["method"].str.startswith("unmatched").all()
    assert list(rho.query("outcome == 'auc'")["n"]) == [8, 15]
    slopes = fits.query("outcome == 'auc' and term == 'slope'")
    assert list(slopes["estimate"]) == pytest.approx([-2] * 6, abs=0.05)


@pytest.mark.parametrize(
    ("systems", "conditions", "reference", "given"),
    [
        ("a", 1, None, []),
        ("abc", 4, "a", []),
        ("a", 6, "a", ["correlations"]),
        ("abc", 6, None, ["correlations", "regressions"]),
    ],
)
def test_what_the_design_lacks_is_omitted(systems, conditions, reference, given):
    full = associated(blocks(["aa", "bb", "cc"], 6), "a")
    table = blocks([name * 2 for name in systems], conditions)
    found = associated(table, reference)
    assert [name for name, rows in found.tables.items() if len(rows)] == given
    assert len(found.omitted) == 3 - len(given)
    for name, rows in found.tables.items():
        assert list(rows) == list(full.tables[name])


def test_blocks_without_measures_raise_nothing():
    table = blocks(["aa", "bb"], 6).assign(asymmetry=np.nan, auc=np.nan, curvature=np.nan)
    table["collapsed"] = pd.array([None] * 12, "boolean")
    assert len(associated(table, "a").omitted) == 3


def test_they_are_left_out_unless_asked_for():
    found = run_paper_tests(Study([], found=Findings({"blocks": blocks(["aa", "bb"], 6)})))
    assert not found.tables and not found.omitted
