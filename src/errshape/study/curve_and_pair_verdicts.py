"""Verdicts on curves, on all pairs and on subjects. Each topic is indexed by system."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from errshape.likeness.families import UNGROUPED
from errshape.uncertainty import LEVEL

NEAREST_BY = ("item_likeness", "similarity_likeness")


def curve_and_pair_verdicts(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The rows of each topic; none where the results lack its table."""
    nothing = pd.DataFrame(index=pd.Index([], dtype="str", name="system"))
    return {
        topic: draw(tables[name], tables) if name in tables else nothing
        for topic, (name, draw) in TOPICS.items()
    }


def _over_series(rows: pd.DataFrame, codes: tuple[str, str], measure: str) -> pd.DataFrame:
    """One code for each system from those of its series. One series keeps its interval."""
    counts = pd.crosstab(rows["system"], rows["code"]).reindex(columns=codes, fill_value=0)
    first, second = (counts[code] > 0 for code in codes)
    found = rows.groupby("system").agg(q=("q", "min"), tested=("q", "size"))
    lone = rows.drop_duplicates("system", keep=False).set_index("system")[["value", "low", "high"]]
    code = np.select([first & second, first, second], ["mixed", *codes], "not_shown")
    return found.join(lone).assign(code=code, found=counts.sum(axis=1), measure=measure)


def _threshold(table: pd.DataFrame, _: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    names = {"difference": "value", "difference_low": "low", "difference_high": "high"}
    rows = table.dropna(subset="q").drop(columns=["low", "high"]).rename(columns=names)
    return _over_series(
        rows.assign(code=rows["against_reference"]), ("sooner", "later"), "threshold"
    )


def _trend(table: pd.DataFrame, _: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    names = {"trend": "value", "trend_low": "low", "trend_high": "high", "trend_q": "q"}
    rows = table[["system", *names]].rename(columns=names).dropna(subset="q")
    code = np.where(rows["q"] < LEVEL, np.where(rows["value"] > 0, "rises", "falls"), "not_shown")
    found = _over_series(rows.assign(code=code), ("rises", "falls"), "accuracy")
    turning = found.index.isin(table["system"][table["reason"] == "not_monotonic"])
    return found.assign(code=found["code"].mask(turning, "mixed"))


def _nearest(table: pd.DataFrame, _: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = table[table["system"] != table["other"]]
    measure = next((name for name in NEAREST_BY if (rows["measure"] == name).any()), "")
    rows = rows[rows["measure"] == measure]
    rows = rows.assign(
        code=np.where((rows["q"] < LEVEL) & (rows["value"] > 0), "shown", "not_shown")
    )
    rows = rows.sort_values(["code", "value"], ascending=False, kind="stable")
    return rows.drop_duplicates("system").set_index("system")


def _cluster(table: pd.DataFrame, _: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = table.rename(columns={"cluster": "rank", "least": "value"}).set_index("system")
    return rows.assign(code="shown")


def _within_group(table: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each system gets its group's verdict, against the group that it is least apart from."""
    rows = table[table["measure"] == "item_likeness"].dropna(subset="q")
    rows = rows.assign(code=direction(rows), value=rows["difference"])
    rows = rows.iloc[np.lexsort((rows["value"], rows["code"] == "higher"))].drop_duplicates("group")
    groups = tables["blocks"].groupby("system")["group"].first()
    groups = groups.where(groups.isin([*table["group"], *table["other"]]), UNGROUPED)
    paired = groups.index.isin(tables["pairwise"].query("measure == 'item_likeness'")["system"])
    return groups[paired].to_frame().join(rows.set_index("group"), on="group", how="inner")


def _flagged(table: pd.DataFrame, _: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    flagged = (table["flag"] != "").groupby(table["system"]).agg(found="sum", tested="size")
    return flagged.assign(code=np.where(flagged["found"] > 0, "shown", "not_shown"))


def direction(rows: pd.DataFrame) -> np.ndarray:
    """The code of each ``difference`` and its ``q``."""
    return np.where(
        rows["q"] < LEVEL, np.where(rows["difference"] > 0, "higher", "lower"), "not_shown"
    )


TOPICS: dict[
    str, tuple[str, Callable[[pd.DataFrame, Mapping[str, pd.DataFrame]], pd.DataFrame]]
] = {
    "threshold": ("thresholds", _threshold),
    "trend": ("thresholds", _trend),
    "errs_like": ("pairwise", _nearest),
    "cluster": ("clusters", _cluster),
    "within_group": ("group_agreement", _within_group),
    "flagged_subjects": ("subject_checks", _flagged),
}
"""For each topic, the table that it needs and the function that draws it."""
