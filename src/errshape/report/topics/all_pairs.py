"""Whether the systems err like each other."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from errshape.likeness.families import UNGROUPED
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.pairs import pair_map
from errshape.report.terms import term, title
from errshape.report.topics import ALL_PAIRS, Answers, Topic
from errshape.report.view import View
from errshape.report.wording import aside, chance, estimate, fixed, lines, paragraph, say

MOST_NAMED = 5
MOST_DRAWN = 40
KAPPA = "error_consistency"
QUESTION = "Do they err like each other?"


def _answers(view: View) -> Answers:
    if len(view.others) > 1 and len(nearest := view.verdicts("errs_like")):
        yield QUESTION, lines(_cluster(view) or _nearest(view, nearest), _groups(view))


def _cluster(view: View) -> str:
    if (table := view.table("clusters")) is None:
        return ""
    first = table[table["cluster"] == 1]
    ends = " to ".join(dict.fromkeys(map(fixed, (first["least"].min(), first["most"].max()))))
    more = [list(rows["system"]) for _, rows in table[table["cluster"] > 1].groupby("cluster")]
    return paragraph(
        say(
            "{} agree with each other (error consistency {}) more than any of them does with {} "
            "(at most {}).",
            view.names(view.by_group(list(first["system"])), MOST_NAMED),
            ends,
            view.name(view.reference),
            fixed(first["with_reference"].max()),
        ),
        say("So do {}.", view.names(view.by_group(more[0]), 2)) if more else "",
    )


def _nearest(view: View, rows: pd.DataFrame) -> str:
    measure, shown = term(rows["measure"].iloc[0]), rows[rows["code"] == "shown"]
    if shown.empty:
        return f"No two systems are shown to be alike in {measure}."
    table = view.results.tables["pairwise"]
    own = table[["system", "other"]].isin(view.others).all(axis=1)
    table = table[own & (table["measure"] == rows["measure"].iloc[0])].dropna(subset="value")
    table = table[table["system"] < table["other"]].sort_values("value", kind="stable")
    if table.empty:
        return ""
    top, scale = table.iloc[-1], aside("Chance is 0, and the most is 1.")
    names = view.name(top["system"]), view.name(top["other"])
    if len(table) == 1:
        score = estimate(top["value"], top["low"], top["high"])
        return paragraph(say("The {} of {} and {} is {}.", measure, *names, score), scale)
    # The highest of many is high partly by luck, so it gets no interval and no claim.
    least, usual, most = map(fixed, table["value"].quantile([0, 0.5, 1]))
    text = "A typical pair's {} is {}. The lowest is {}, and the highest {}, for {} and {}."
    return paragraph(say(text, measure, usual, least, most, *names), scale)


def _groups(view: View) -> str:
    """The verdict on the largest group."""
    rows = view.verdicts("within_group")
    if rows.empty:
        return ""
    keys = pd.Series([view.group_of[name] for name in rows["system"]], rows.index)
    named = view.results.tables["group_agreement"]["group"]
    keys = keys.where(keys.isin(named), UNGROUPED)
    group = keys.value_counts(sort=False).idxmax()
    row = rows[keys == group].iloc[0]
    how = {
        "higher": "agree more",
        "lower": "agree less",
        "not_shown": "are not shown to agree more",
    }
    return say(
        "On average, {} {} among themselves than with {} (difference {}).",
        _group(view, group),
        how[row["code"]],
        _group(view, row["other"]),
        estimate(row["value"], row["low"], row["high"]),
    )


def _group(view: View, name: str) -> str:
    if name != UNGROUPED:
        return view.name(name)
    return (
        "the systems in no group"
        if view.unit == "group"
        else "all the single observers"
        if view.reference is None
        else f"the {len(view.others):,} other systems"
    )


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("pairwise", "value")) is None:
        return
    measures = list(table["measure"].unique())
    measure = KAPPA if KAPPA in measures else measures[0]
    own = table[table["measure"] == measure]
    drawn, left_out = view.few(view.in_order(own["system"].unique()), MOST_DRAWN)
    matrix, block = _matrix(view, own[own["system"].isin(drawn)], measure)
    if len(matrix) > 2:
        caption = paragraph(
            "Systems that agree stand side by side, as the tree joins them.",
            say("The frame holds the subjects of {}.", view.name(view.reference))
            if block > 1
            else "",
            "Each value is a mean over the experiments that the two share."
            * (len(view.experiments) > 1),
            "Grey cells are undefined.",
            left_out,
        )
        yield Plot(
            "all-pairs",
            partial(pair_map, matrix, block, title(measure)),
            f"{title(measure)} of every pair",
            caption,
        )
    if (groups := view.table("group_agreement", "q")) is not None:
        rows = groups.to_dict("records")
        columns = {
            "Measure": [title(name) for name in groups["measure"]],
            "Agreement within": [_group(view, name) for name in groups["group"]],
            "Minus that with": [_group(view, name) for name in groups["other"]],
            "Difference": [estimate(row["difference"], row["low"], row["high"]) for row in rows],
            "Test": [chance(q, "q") for q in groups["q"]],
        }
        yield Details("Agreement within groups and between them", [Table(columns)])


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
            "Agreement within a group was tested against that between groups, with the "
            "uncertainty from images, subjects and the groups' systems."
        )
    if view.table("clusters") is not None:
        yield "Systems were clustered by complete linkage on their error consistency."


TOPIC = Topic(section=ALL_PAIRS, answers=_answers, items=_items, methods=_methods)
