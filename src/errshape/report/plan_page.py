"""The short report of a plan, from its stored tables alone."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from errshape.report.document import Details, Document, Item, Paragraph, Plot, Section, Table
from errshape.report.figures.planning import power_by_size
from errshape.report.terms import title

KEYS = ["measure", "system", "experiment"]


def plan_document(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> Document:
    table = tables["plan"]
    every = Details("Every measure, system and size", [Table(_headed(table))])
    if (smallest := tables.get("smallest")) is None:
        advice = "An earlier release made this plan, and could overstate the power. Plan again."
        items: list[Item] = [Paragraph(advice), every]
    else:
        items = [Paragraph(smallest["sentence"].iloc[0]), _powers(smallest, table, run)]
        if len(smallest) > 1:
            items.append(Table(_headed(_needs(smallest)), _caption(run)))
            others = [Paragraph(sentence) for sentence in smallest["sentence"][1:]]
            items.append(Details("The other measures in words", others))
        if (unplanned := tables.get("unplanned")) is not None:
            lacking = Table(_headed(unplanned[[*KEYS, "reason"]]))
            items.append(Details("What the pilot cannot speak for", [lacking]))
        items.append(every)
    return Document("How large a study?", [Section("Plan", items)], f"From {run['pilot']}")


def _powers(smallest: pd.DataFrame, table: pd.DataFrame, run: Mapping[str, Any]) -> Item:
    """The first answer's power at the sizes that were given."""
    answer, rows = smallest.iloc[0], smallest[[*KEYS, "test"]].head(1).merge(table)
    if rows["power"].isna().all():
        return Paragraph("The sizes given are too small for the pilot to speak for.")
    caption = "The dotted line is at 80%." + " The ring is the answer." * bool(answer["reached"])
    if rows["power"].isna().any():
        caption += " Sizes without a point are too small for the pilot to speak for."
    figure = partial(power_by_size, rows, answer, run["items"].capitalize())
    return Plot("plan", figure, f"Power for {title(answer['measure']).lower()}", caption, width=4.8)


def _needs(smallest: pd.DataFrame) -> pd.DataFrame:
    sizes = smallest[["subjects", "images_per_class", "trials"]].map("{:,}".format)
    sizes = sizes.where(smallest["reached"], "none will do", axis=0)
    return smallest[["measure", "test", *KEYS[1:]]].join(sizes)


def _caption(run: Mapping[str, Any]) -> str:
    return (
        f"What each measure needs for 80% power at a difference of {run['difference']:g}, in its "
        "least favourable system. In a test of groups, the subjects are those of each group."
    )


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(measure=table["measure"].map(title))
    table = table.drop(columns=["experiment"] * (table["experiment"].nunique() == 1))
    return table.rename(columns=lambda name: name.replace("_", " ").capitalize())
