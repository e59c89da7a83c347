"""Whether the systems err like each other."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from errshape.likeness.families import UNGROUPED
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.pairs import map_width, pair_map
from errshape.report.terms import term
from errshape.report.topics import ALL_PAIRS, Answers, Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import chance, counted, estimate, fixed, lines, paragraph, say

MOST_NAMED, MOST_FAMILIES = 5, 5
MOST_DRAWN = 40
KAPPA = "error_consistency"
MAPPED = ["item_likeness", KAPPA, "similarity_likeness", "class_likeness"]
"""The map shows the first of these that some pair has."""


def _answers(view: View) -> Answers:
    if (table := view.table("clusters", "measure")) is None:
        return
    found = [rows for _, rows in table.groupby("cluster")]
    families = [
        say(
            "{} ({}).",
            view.names(view.by_group(list(rows["system"])), MOST_NAMED),
            " to ".join(dict.fromkeys(map(fixed, (rows["least"].min(), rows["most"].max())))),
        )
        for rows in found[:MOST_FAMILIES]
    ]
    rival = "any system outside it" if view.reference is None else view.name(view.reference)
    text = "By {}, the systems of each line are more like each other than like {}."
    rest = len(found) - MOST_FAMILIES
    more = f"clusters.csv has {counted(rest, 'more family', 'more families')}." * (rest > 0)
    yield (
        "Families",
        lines(say(text, _term(view, table["measure"].iloc[0]), rival), *families, more),
    )


def _term(view: View, measure: str) -> str:
    return view.worded(term(measure))


def _group(view: View, name: str) -> str:
    if name != UNGROUPED:
        return view.name(name)
    return (
        "the systems in no group"
        if view.unit == "group"
        else "all the single observers"
        if view.reference is None
        else f"the {len(view.others):,} systems"
    )


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("pairwise", "value")) is not None:
        yield from _maps(view, table)
    if len(view.systems) > 2 and (groups := view.table("group_agreement", "q")) is not None:
        rows = groups.head(MOST_LISTED).to_dict("records")
        columns = {
            "Measure": [view.title(row["measure"]) for row in rows],
            "Likeness within": [_group(view, row["group"]) for row in rows],
            "Less that to": [_group(view, row["other"]) for row in rows],
            "Difference": [estimate(row["difference"], row["low"], row["high"]) for row in rows],
            "Test": [chance(row["q"], "q") for row in rows],
        }
        more = "group_agreement.csv has more." * (len(groups) > len(rows))
        yield Details("Likeness within groups and between them", [Table(columns, more)])


def _maps(view: View, table: pd.DataFrame) -> Iterator[Item]:
    present = set(table["measure"].unique())
    measure = next((name for name in MAPPED if name in present), None)
    own = table[table["measure"] == measure]
    # Of many systems, those of the most alike pairs are drawn.
    closest = own[own["system"] != own["other"]].groupby("system")["value"].max()
    drawn, left_out = view.few(
        closest.sort_values(ascending=False, kind="stable").index, MOST_DRAWN
    )
    if measure is None or len(drawn) < 3:
        return
    caption = paragraph(
        "Systems that are alike stand side by side, as the tree joins them.",
        "Grey cells are undefined, and a value on the diagonal is among a system's subjects.",
        left_out,
    )
    table = table[table["system"].isin(drawn) & table["other"].isin(drawn)]
    for name, kind in {"all-pairs": measure, "all-pairs-error-consistency": KAPPA}.items():
        if len(rows := table[table["measure"] == kind]):
            matrix, block = _matrix(view, rows, kind)
            figure, width = partial(pair_map, matrix, block, view.title(kind)), map_width(matrix)
            heading = f"{view.title(kind)}, for every pair"
            yield Plot(name, figure, heading, caption, width=width, on_request=name != "all-pairs")


def _matrix(view: View, rows: pd.DataFrame, measure: str) -> tuple[pd.DataFrame, int]:
    """The values under the names to draw, and how many rows stand for the reference."""
    names = [name for name in view.systems if name in set(rows["system"])]
    values = rows.pivot(index="system", columns="other", values="value").reindex(
        index=names, columns=names
    )
    labels, block = [view.looks[name].label for name in names], int(view.reference in names)
    people = view.table("subject_pairs", "value")
    # Subjects who share no images with the systems would only add a grey band.
    if people is None or measure != KAPPA or not block or (people["other"] == view.reference).all():
        return values.set_axis(labels).set_axis(labels, axis=1), block
    subjects, others = list(people["subject"].unique()), [n for n in names if n != view.reference]
    among = people[people["other"] == view.reference].pivot(
        index="subject", columns="other_subject", values="value"
    )
    across = people[people["other"] != view.reference].pivot(
        index="subject", columns="other", values="value"
    )
    among, across = (
        among.reindex(index=subjects, columns=subjects),
        across.reindex(index=subjects, columns=others),
    )
    whole = np.block(
        [
            [among.to_numpy(float), across.to_numpy(float)],
            [across.to_numpy(float).T, values.loc[others, others].to_numpy(float)],
        ]
    )
    labels = [view.looks[name].label for name in others]
    labels = [
        name if name not in labels and not name.isdigit() else f"subject {name}"
        for name in subjects
    ] + labels
    return pd.DataFrame(whole, labels, labels), len(subjects)


def _methods(view: View) -> Iterator[str]:
    if view.table("group_agreement") is not None:
        yield (
            "Likeness within a group was tested against that between groups, with the "
            f"uncertainty from {view.noun}s, subjects and the groups' systems."
        )
    if (table := view.table("clusters", "measure")) is not None:
        yield f"Families were found by complete linkage on {_term(view, table['measure'].iloc[0])}."


TOPIC = Topic(section=ALL_PAIRS, answers=_answers, items=_items, methods=_methods)
