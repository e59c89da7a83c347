"""The table ``profile``: six questions for each pair of systems, with a verdict on each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from errshape.data import Integers
from errshape.likeness.coded import Coded
from errshape.likeness.path import Comparison, compare
from errshape.likeness.sentences import BY_ITEM, DEPENDS, PROFILE_COLUMNS, QUESTIONS
from errshape.likeness.suspects import count_misleading, without_misleading
from errshape.uncertainty import LEVEL, benjamini_hochberg

TEXTS = ["measure", "system", "other", "verdict", "reason", "standing", "versus_subject"]
# Without a reference, so many systems of the most alike pairs are checked without misleading items.
MOST_CHECKED = 100


def profile_table(
    comparisons: Mapping[str, Comparison], reference: str | None, ranking: pd.DataFrame | None
) -> pd.DataFrame:
    """Each system against the reference or, without one, each pair once."""
    first, second = _pairs(comparisons["accuracy"].coded, reference)
    parts = []
    # Among one system's subjects, only these have a test.
    for measure in QUESTIONS if (first != second).all() else BY_ITEM:
        found = comparisons[measure]
        rows = found.rows(first, second).assign(
            measure=measure, reason=found.reasons[first, second]
        )
        rows = rows.assign(standing="", versus_subject="")
        rows["verdict"] = _verdicts(rows, found.likeness.signed)
        if not found.likeness.signed:
            rows = rows.assign(chance=0.0, **_yardsticks(found, first, second))
        if measure in BY_ITEM:
            rows = _checked(rows, found, first, second, reference)
        if ranking is not None:
            standings = _standings(ranking[ranking["measure"] == measure])
            rows["standing"] = [standings.get(system, "") for system in rows["system"]]
        parts.append(rows.astype(dict.fromkeys(TEXTS, "str")))
    # A thousand systems have millions of rows, so they are joined a column at a time.
    columns = {}
    for name in PROFILE_COLUMNS:
        own = [p.pop(name) if name in p else pd.Series(np.nan, p.index) for p in parts]
        column = pd.concat(own, ignore_index=True)
        columns[name] = column if name in TEXTS else column.astype(float)
    return pd.DataFrame(columns, copy=False)


def _pairs(coded: Coded, reference: str | None) -> tuple[Integers, Integers]:
    """A pool of subjects stands second, since the yardsticks are those of the second."""
    if len(coded.systems) == 1:
        return np.zeros(1, int), np.zeros(1, int)
    if reference is not None:
        others = np.flatnonzero(np.array(coded.systems, object) != reference)
        return others, np.full(len(others), coded.systems.index(reference))
    order = np.argsort((coded.observers > 1) | coded.votes, kind="stable")
    first, second = np.triu_indices(len(order), 1)
    return order[first], order[second]


def _verdicts(rows: pd.DataFrame, signed: bool) -> np.ndarray:
    above, below = ("higher", "lower") if signed else ("alike", "opposite")
    codes = np.array(["unclear", "untested", above, below], object)
    shown = rows["q"] < LEVEL
    return codes[np.select([rows["p"].isna(), shown & (rows["value"] > 0), shown], [1, 2, 3], 0)]


def _yardsticks(found: Comparison, first: Integers, second: Integers) -> dict[str, np.ndarray]:
    """The second system's yardsticks, and where the first stands against one of its subjects."""
    columns = np.full((3, len(found.coded.systems)), np.nan)
    pooled = (found.coded.observers > 1) | found.coded.votes
    gap, p = np.full((2, len(first)), np.nan)
    others = np.unique(second)
    for other in (others if len(others) == 1 else others[pooled[others]]).tolist():
        own = found.yardsticks(other)
        columns[:, other] = own.one_subject.value, own.ceiling, own.coarse_groups
        for at in (
            np.flatnonzero((second == other) & (first != other))
            if own.one_subject.deviations
            else ()
        ):
            lead = own.lead_over_a_subject(found.estimate(int(first[at]), other))
            gap[at], p[at] = lead.value, lead.p
    shown = benjamini_hochberg(p) < LEVEL
    codes = np.array(["unclear", "", "above", "below"], object)
    versus = codes[np.select([np.isnan(p), shown & (gap > 0), shown], [1, 2, 3], 0)]
    names = "one_subject", "ceiling", "coarse_groups"
    return dict(zip(names, columns[:, second], strict=True)) | {"versus_subject": versus}


def _checked(
    rows: pd.DataFrame, found: Comparison, first: Integers, second: Integers, reference: str | None
) -> pd.DataFrame:
    """With the value on the items that do not mislead, and a reason where the verdict changes."""
    alike = rows["verdict"] == "alike"
    if not alike.any() or not (misleading := count_misleading(found.coded)):
        return rows
    top = rows.sort_values("value", ascending=False)[["system", "other"]].head(MOST_CHECKED**2)
    among = None if reference else pd.unique(top.to_numpy().ravel())[:MOST_CHECKED].tolist()
    rest = compare(
        without_misleading(found.coded, among),
        {"": found.likeness},
        reference=reference,
        among=among,
    )
    again = rest[""].rows(first, second)
    checked = among is None or rows["system"].isin(among) & rows["other"].isin(among)
    depends = alike & checked & (_verdicts(again, signed=False) != "alike")
    reason = rows["reason"].mask(depends, DEPENDS)
    return rows.assign(reason=reason, misleading=misleading, without_misleading=again["value"])


def _standings(ranking: pd.DataFrame) -> dict[str, str]:
    ranked = ranking.dropna(subset="value").set_index("system")["tied_with_best"]
    codes = {True: "ahead" if ranked.sum() == 1 else "tied", False: "behind"}
    return {system: codes[tied] for system, tied in ranked.items()} if len(ranked) > 1 else {}
