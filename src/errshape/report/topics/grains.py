"""The same trials at several groupings of the classes."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.grains import grains_by_condition, grains_by_system
from errshape.report.terms import title
from errshape.report.topics import Answers, Topic
from errshape.report.view import View
from errshape.report.wording import UNDEFINED, estimate, joined, paragraph, percent, quoted, say

MOST_SYSTEMS = 10
TITLE = "At each grain"


def _answers(view: View) -> Answers:
    if (table := view.table("grains", "value")) is None:
        return
    rows = table[table["overall"] & (table["measure"] == "relative_information")]
    for system in view.in_order(rows["system"])[:1]:
        own = rows[rows["system"] == system]
        shares = joined(
            f"{percent(max(value, 0))} for {quoted(grain)}"
            for grain, value in zip(own["grain"], own["value"], strict=True)
        )
        text = "Of the information that each grain holds, the answers of {} carry {}."
        yield "What gets through?", say(text, view.name(system), shares)


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("grains", "value")) is None:
        return
    systems, left_out = view.few(view.in_order(table["system"]), MOST_SYSTEMS)
    # A likeness is shown where it is clear with whom it is, and accuracy as each system's own.
    others = set(table["other"]) - {""}
    paired = (table["other"] != "") & (table["measure"] != "accuracy") & (len(others) == 1)
    table = table[table["system"].isin(systems) & ((table["other"] == "") | paired)]
    overall, drawn = table[table["overall"]], table[table["measure"] != "information"]
    caption = (
        "A grain groups the classes, and a confusion within a group counts as right. Relative "
        "information is the share of the grain's own information that the answers carry. "
        "Bars are 95% intervals."
    )
    curves = view.table("curves")
    series = None if curves is None else curves[["experiment", "condition", "level", "series"]]
    if (
        series is not None
        and len(view.systems) == len(view.experiments) == series["series"].nunique() == 1
    ):
        rows = drawn.merge(series.drop_duplicates()).sort_values("level", kind="stable")
        rows = rows.dropna(subset="level") if rows["level"].notna().any() else rows
        yield Plot("grains", partial(grains_by_condition, rows), TITLE, caption)
    elif len(overall):
        whose = [say("Likenesses are with {}.", view.name(name)) for name in others if paired.any()]
        figure = partial(grains_by_system, drawn[drawn["overall"]], view.looks)
        yield Plot("grains", figure, TITLE, paragraph(caption, *whose, left_out))
    if len(overall):
        yield Details("The values", [_grain_table(view, overall)])


def _grain_table(view: View, rows: pd.DataFrame) -> Table:
    cells = rows.assign(text=[*map(estimate, rows["value"], rows["low"], rows["high"])])
    keys = cells[["system", "grain"]].drop_duplicates()
    columns = {"System": list(map(view.name, keys["system"])), "Grain": list(keys["grain"])}
    for measure, own in cells.groupby("measure", sort=False):
        columns[title(str(measure))] = list(keys.merge(own, how="left")["text"].fillna(UNDEFINED))
    return Table(
        columns, "Over all conditions. Information is in bits. grains.csv has each condition."
    )


def _methods(view: View) -> Iterator[str]:
    if view.table("grains") is not None:
        yield (
            "For each grouping of the classes, true classes and responses were merged, and the "
            "measures were computed again. Relative information is the mutual information over the "
            "entropy of the true classes."
        )


TOPIC = Topic(section="Grains", answers=_answers, items=_items, methods=_methods)
