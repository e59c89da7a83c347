"""The six questions of the profile. Each opens a section, with its measure and its table."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from errshape.registry import MEASURES
from errshape.report import topics
from errshape.report.document import Item, Paragraph, Table
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import (
    UNDEFINED,
    chance,
    estimate,
    fixed,
    joined,
    paragraph,
    percent,
    say,
)

SECTIONS = {
    "accuracy": topics.ACCURACY,
    "class_likeness": topics.HARD_CLASSES,
    "bias_likeness": topics.COLLECTING,
    "similarity_likeness": topics.CONFUSED,
    "item_likeness": topics.HARD_ITEMS,
    "same_wrong_answer": topics.SAME_WRONG,
}
MOST_PAIRS = 10
YARDSTICKS = {
    "chance": "chance is {}",
    "coarse_groups": "coarse groups of classes alone would score {}",
    "one_subject": "one subject scores {}",
    "ceiling": "the ceiling is {}",
}
STANDINGS = {"ahead": "first", "tied": "first or tied", "behind": "behind"}


def _items(measure: str, view: View) -> Iterator[Item]:
    if measure == "accuracy" and (view.profile is None or view.reference is None):
        yield from _accuracies(view)
    elif view.profile is not None:
        rows = view.profile[view.profile["measure"] == measure].dropna(subset="value")
        if len(rows):
            meaning = say(
                "<b>{}.</b> {}", view.title(measure), view.worded(MEASURES[measure].meaning)
            )
            yield Paragraph(paragraph(meaning, _yardsticks(rows) * (measure != "accuracy")))
            yield _table(view, measure, rows)


def _positions(view: View) -> Iterator[Item]:
    """For multiple choice: how each system's errors would fall with every option on offer."""
    if (table := view.table("positions", "share")) is None:
        return
    favourites = table.loc[table.groupby("system")["share"].idxmax()].set_index("system")
    names, left_out = view.few(favourites["share"].sort_values(ascending=False).index)
    rows = favourites.loc[names]
    columns = {
        "System": map(view.name, names),
        "Commonest position": rows["position"],
        "Share of its errors": map(percent, rows["share"]),
        "Against even guessing": [chance(q, "q") if q >= 0 else UNDEFINED for q in rows["q"]],
    }
    caption = "Where each system's errors would fall if every option were on offer."
    yield Table(columns, paragraph(caption, left_out))


def _accuracies(view: View) -> Iterator[Item]:
    means = view.means("accuracy").sort_values(ascending=False, kind="stable")
    if len(means) > 1:
        names, left_out = view.few(means.index)
        caption = paragraph("Each system on all its own trials.", view.weighting, left_out)
        columns = {"System": map(view.name, names), "Accuracy": map(percent, means[names])}
        yield Table(columns, caption)


def _yardsticks(rows: pd.DataFrame) -> str:
    """Each is a range where the systems were compared on different items."""
    parts = [
        text.format(" to ".join(dict.fromkeys(map(fixed, known.agg(["min", "max"])))))
        for column, text in YARDSTICKS.items()
        if len(known := rows[column].dropna())
    ]
    return say("Here {}.", joined(parts)) if parts else ""


def _table(view: View, measure: str, rows: pd.DataFrame) -> Table:
    rows = rows.sort_values("value", ascending=False, kind="stable")
    rows, left_out = _pairs(view, rows) if view.reference is None else _systems(view, rows)
    columns: dict[str, list[str]] = {"System": list(map(view.name, rows["system"]))}
    if view.reference is None:
        columns["With"] = list(map(view.name, rows["other"]))
    ends = rows[["value", "low", "high"]].to_numpy(float)
    if measure == "accuracy":
        columns["Accuracy"] = list(map(percent, rows["accuracy_system"]))
        columns["The reference's"] = list(map(percent, rows["accuracy_other"]))
        columns["Difference, in points"] = [
            estimate(gap, low, high, 1) for gap, low, high in 100 * ends
        ]
    else:
        columns[view.title(measure)] = [estimate(*each) for each in ends]
    words = {
        "Verdict": rows["verdict"],
        "Among the systems": rows["standing"].replace(STANDINGS),
        "Against one subject": rows["versus_subject"],
    }
    columns |= {
        heading: [text or UNDEFINED for text in cells.fillna("")]
        for heading, cells in words.items()
        if cells.fillna("").astype(bool).any()
    }
    if rows["without_misleading"].notna().any():
        columns[f"Without misleading {view.noun}s"] = list(map(fixed, rows["without_misleading"]))
    counts = {f"Shared {view.counted}s": rows["items"], "Experiments": rows["experiments"]}
    sizes = []
    for heading, cells in counts.items():
        if cells.nunique() > 1:
            columns[heading] = [fixed(count, 0) for count in cells]
        elif cells.max() > 1:
            sizes.append(f"{cells.max():,.0f} {heading.lower()}")
    misses_zero = (rows["verdict"] == "unclear") & (rows["low"] * rows["high"] > 0)
    caption = paragraph(
        f"On {' in '.join(sizes)}." * bool(sizes),
        "Verdicts are corrected for the number of tests, and intervals are not."
        * bool(misses_zero.any()),
        left_out,
    )
    return Table(columns, caption)


def _systems(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    names, left_out = view.few(rows["system"])
    return rows[rows["system"].isin(names)], left_out


def _pairs(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The pairs that score highest, and those of the highlighted systems."""
    if len(rows) <= MOST_LISTED:
        return rows, ""
    theirs = rows[["system", "other"]].isin(view.highlight).any(axis=1)
    shown = rows[rows.groupby(theirs).cumcount() < MOST_PAIRS]
    return shown, f"The highest of {len(rows):,} pairs; profile.csv has all."


TOPICS = [
    topics.Topic(section=section, items=partial(_items, measure))
    for measure, section in SECTIONS.items()
] + [topics.Topic(section="Positions", items=_positions)]
