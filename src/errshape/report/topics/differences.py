"""How the groups differ from the reference, on matched conditions and trial counts."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from markupsafe import Markup

from errshape.registry import MEASURES
from errshape.report.document import Item, Plot
from errshape.report.figures.estimates import comparisons
from errshape.report.terms import term
from errshape.report.topics import PAPERS, Answers, Topic
from errshape.report.view import View
from errshape.report.wording import joined, lines, paragraph, quoted, say
from errshape.study.verdicts import MATCHED

MOST_DRAWN = 2


def _answers(view: View) -> Answers:
    shown, unshown = [], []
    for topic, measure in MATCHED.items():
        # The profile answers for accuracy.
        if measure == "accuracy" or (rows := view.verdicts(topic)).empty:
            continue
        rows = rows.drop_duplicates("group").set_index("group")
        if rows["code"].isin(["higher", "lower"]).any():
            shown.append(_direction(view, measure, rows["code"]))
        else:
            unshown.append(term(measure))
    rest = say("No difference is shown in {}.", joined(unshown, word="or")) if unshown else ""
    yield f"Against {view.reference_label}, on matched trials", lines(*shown, rest)


def _direction(view: View, measure: str, codes: pd.Series) -> Markup:
    subject, *words = MEASURES[measure].verdict
    groups = (codes.index[codes == code] for code in ("higher", "lower"))
    sides = Markup(", and ").join(
        say("{} in {}", word, _some(view, list(names), len(codes)))
        for word, names in zip(words, groups, strict=True)
        if len(names)
    )
    shape = MEASURES[measure].family == "shape"
    return say("{} {}{}.", subject, sides, ", at equal accuracy" * shape)


def _some(view: View, names: list[str], among: int) -> str:
    if len(names) <= 2:
        return view.names(names)
    return f"all {among}" if len(names) == among else f"{len(names)} of the {among}"


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("comparisons", "difference")) is None:
        return
    trials = table["trials_per_class"].dropna().median()
    equal = "" if pd.isna(trials) else f", at equal trial counts (typically {trials:,.0f} a class)"
    groups, left_out = view.few(view.in_order(table["group"]))
    table = table[table["group"].isin(groups) & (table["measure"] != "accuracy")]
    if table.empty:
        return
    caption = paragraph(
        f"Paired on the conditions that both sides saw{equal}. Bars are 95% intervals.",
        left_out,
    )
    figure = partial(comparisons, table, view.looks, view.reference_label)
    # Of many groups, the sentences above say as much.
    heading, many = "Matched differences from the reference", len(groups) > MOST_DRAWN
    yield Plot("comparisons", figure, heading, caption, on_request=many and view.current)


def _families(table: pd.DataFrame) -> str:
    families = dict.fromkeys(MEASURES[name].family for name in table["measure"])
    return f"within each family of measures ({', '.join(families)})"


def _methods(view: View) -> Iterator[str]:
    if (table := view.table("comparisons", "difference")) is None:
        return
    matched = table.get("matched", pd.Series([""]))
    ways = {
        "on the conditions that both saw": True,
        "on shared items": matched.str.contains("items").any(),
        "one subject at a time": matched.str.contains("subjects").any(),
        "on rows subsampled to equal trial counts": table["trials_per_class"].count(),
        "at equal accuracy (by thinning errors, and by even guesses)": table["adjusted"].any(),
    }
    how = joined(way for way, used in ways.items() if used)
    yield f"Each {view.unit} was compared with the reference, {quoted(str(view.reference))}, {how}."
    noise = joined(dict.fromkeys(part for each in table["method"] for part in each.split(", ")))
    yield f"The uncertainty comes from {noise}, and q is Benjamini-Hochberg's, {_families(table)}."


TOPIC = Topic(answers=_answers, section=PAPERS, items=_items, methods=_methods)
