"""The short page of a diff."""

from functools import partial

import pandas as pd

from errshape.changes.result import Diff
from errshape.changes.summary import diff_heading, summary_lines
from errshape.errors import as_flags
from errshape.report.document import Details, Document, Item, Plot, Section, Statements, Table
from errshape.report.figures.changes import changes
from errshape.report.labels import shortened
from errshape.report.style import NARROW
from errshape.report.wording import fixed, number
from errshape.uncertainty import LEVEL

MOST_DRAWN, MOST_LISTED = 24, 50
"""Rows of the figure, and of each table. The files hold all."""


def diff_document(diff: Diff) -> Document:
    table = diff.changes.assign(label=_labels(diff.changes))
    parts = table[table["kind"].isin(["class", "slice"])]
    drawn = (
        parts.sort_values(["q", "p", "change"]).head(MOST_DRAWN).sort_values(["column", "change"])
    )
    drawn = pd.concat([table[table["kind"] == "accuracy"], drawn])
    caption = (
        "Lines are 95% intervals. A change counts as shown where q < 0.05, which allows for the "
        "number of classes or slices. So a line can miss zero and still be grey."
    )
    if len(parts) > MOST_DRAWN:
        caption += f" These are the {MOST_DRAWN} of {len(parts):,} with the least q."
    short = shortened(drawn["label"], 22)
    figure = partial(changes, drawn.assign(label=drawn["label"].map(short)))
    items: list[Item] = [
        Statements([(label, _typeset(text)) for label, text in summary_lines(diff)]),
        Plot("changes", figure, "Change in accuracy", caption, drawn, NARROW),
    ]
    kinds = {"class": "Classes", "slice": "Slices", "confusion": "Confusions that grew"}
    listed = table[(table["kind"] != "confusion") | (table["q"] < LEVEL)]
    for kind, title in kinds.items():
        if len(rows := listed[listed["kind"] == kind].sort_values(["q", "p", "change"])):
            items.append(Details(_title(title, rows, "changes.csv"), [_changes(rows)]))
    if len(diff.items):
        title = _title(f"{diff.noun.capitalize()}s whose answer changed", diff.items, "items.csv")
        items.append(Details(title, [Table(diff.items.head(MOST_LISTED))]))
    return Document("What changed?", [Section("In brief", items)], diff_heading(diff))


def _labels(table: pd.DataFrame) -> list[str]:
    """A name stands alone unless rows of several columns share the figure."""
    mixed = table["column"][table["kind"].isin(["class", "slice"])].nunique() > 1
    forms = {
        "class": "Class {name}",
        "slice": "{column}: {name}" if mixed else "{name}",
        "confusion": "{name} as {response}",
    }
    return [forms.get(row["kind"], "Overall").format(**row) for row in table.to_dict("records")]


def _title(title: str, rows: pd.DataFrame, file: str) -> str:
    cut = f"{MOST_LISTED} of {len(rows):,}; {file} has all"
    return f"{title} ({cut if len(rows) > MOST_LISTED else len(rows)})"


def _changes(rows: pd.DataFrame) -> Table:
    rows = rows.head(MOST_LISTED)
    points = 100 * rows[["change", "low", "high"]].to_numpy()
    return Table(
        {
            "Where": rows["label"],
            "Items": rows["items"].round().astype(int),
            "Old": rows["old"].map("{:.1%}".format),
            "New": rows["new"].map("{:.1%}".format),
            "Change, in points": [
                "{} [{}, {}]".format(*(fixed(x, 1) for x in row)) for row in points
            ],
            "q": [number(q, 2) for q in rows["q"]],
        }
    )


def _typeset(text: str) -> str:
    text = as_flags(text)
    return text[0].upper() + text[1:]
