"""The paper's statistics on a user's blocks, where the design has enough of them."""

import numpy as np
import pandas as pd

from errshape.data import CONDITION_KEYS
from errshape.stats.correlations import spearman_by_group
from errshape.stats.regressions import MODELS, regress_by_group
from errshape.stats.two_samples import group_tests
from errshape.study.step import Findings, Omission, Study

FEWEST_BLOCKS = 5
"""With fewer blocks in a group, no rank correlation can reach p < 0.05."""

MEASURES = ["asymmetry", "breadth", "strength", "mean_diagonal"]
SIGNATURES = ["auc", "slope", "log_curvature"]

_METHODS = {
    "group_tests": "unmatched: all of each group's blocks, whatever their conditions and trial "
    "counts, taken as independent",
    "correlations": "over a group's blocks, taken as independent; not adjusted for accuracy",
    "regressions": "within conditions; blocks taken as independent, at their own trial counts",
}


def run_paper_tests(study: Study) -> Findings:
    """With ``paper_tests``: group tests, rank correlations and regressions over the blocks.

    These are the paper's tests. They take blocks as independent and do not equalise trial
    counts, and each row's ``method`` says so: ``comparisons`` holds the fair tests.
    """
    if not study.settings.paper_tests:
        return Findings()
    table = study.found.tables["blocks"].reset_index(drop=True)
    home = table["group"][table["system"] == study.settings.reference]
    reference = home.iloc[0] if len(home) else None
    measured, fitted = (
        _in_large_groups(table, "asymmetry"),
        _in_large_groups(with_frontiers(table), "auc"),
    )
    shared = fitted[fitted.duplicated(CONDITION_KEYS, keep=False)]
    shared = _in_large_groups(shared, "auc")
    found, omitted = {}, []

    if reference in set(measured["group"]) and measured["group"].nunique() > 1:
        found["group_tests"] = group_tests(measured, MEASURES, reference=home.iloc[0])
    else:
        reason = f"they need a reference and another group, with {FEWEST_BLOCKS} blocks each"
        omitted.append(Omission("unmatched tests between groups", reason))

    if len(fitted):
        found["correlations"] = spearman_by_group(fitted, SIGNATURES)
    else:
        reason = f"they need a group with {FEWEST_BLOCKS} fitted blocks that did not collapse"
        omitted.append(Omission("correlations of asymmetry with the signatures", reason))

    if len(shared):
        found["regressions"] = all_regressions(
            shared, reference if reference in set(shared["group"]) else None
        )
    else:
        reason = (
            f"they need a group with {FEWEST_BLOCKS} fitted blocks, "
            "each in a condition that another system also saw"
        )
        omitted.append(Omission("regressions of the signatures on asymmetry", reason))

    tables = {name: table.assign(method=_METHODS[name]) for name, table in found.items()}
    return Findings(tables, omitted)


def with_frontiers(table: pd.DataFrame) -> pd.DataFrame:
    """The blocks that enter frontier statistics, with the curvature on the paper's log scale."""
    usable = table[table["collapsed"].eq(False) & table["asymmetry"].notna()]
    return usable.assign(log_curvature=np.log10(usable["curvature"].astype(float) + 1))


def all_regressions(table: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    """Each of the three models, for each signature."""
    fits = [regress_by_group(table, SIGNATURES, model=name, reference=reference) for name in MODELS]
    return pd.concat(fits, ignore_index=True)


def _in_large_groups(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    table = table[table[measure].notna()]
    return table[table.groupby("group")["group"].transform("size") >= FEWEST_BLOCKS]
