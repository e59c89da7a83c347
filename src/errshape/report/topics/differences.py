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


def _answers(view: View) -> Answers:
    shown, unshown = [], []
    for topic, measure in MATCHED.items():
        # The profile answers for accuracy.
        if measure == "accuracy" or (rows := view.verdicts(topic)).empty:
            continue
        rows = rows.drop_duplicates("group").set_index("group")
        if rows[["code", "adjusted"]].isin(["higher", "lower"]).any(axis=None):
            shown.append(_direction(view, measure, rows["code"], rows["adjusted"]))
        else:
            unshown.append(term(measure))
    rest = say("No difference is shown in {}.", joined(unshown, word="or")) if unshown else ""
    yield f"Against {view.reference_label}, on matched trials", lines(*shown, rest)


def _direction(view: View, measure: str, plain: pd.Series, adjusted: pd.Series) -> Markup:
    subject, *words = MEASURES[measure].verdict

    def sides(codes: pd.Series) -> Markup:
        groups = (codes.index[codes == code] for code in ("higher", "lower"))
        return Markup(", and ").join(
            say("{} in {}", word, _some(view, list(names), len(codes)))
            for word, names in zip(words, groups, strict=True)
            if len(names)
        )

    if not (differing := plain != "not_shown").any():
        return say("{} {}, but only at equal accuracy.", subject, sides(adjusted))
    kept = int((differing & (adjusted == plain)).sum())
    if (adjusted == "").all():
        proviso = ""
    elif kept == differing.sum():
        proviso = ", also at equal accuracy"
    elif kept:
        proviso = f"; for {kept} of them also at equal accuracy"
    else:
        proviso = ", but that is not shown at equal accuracy"
    return say("{} {}{}.", subject, sides(plain), proviso)


def _some(view: View, names: list[str], among: int) -> str:
    if len(names) <= 2:
        return view.names(names)
    return f"all {among}" if len(names) == among else f"{len(names)} of the {among}"


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("comparisons", "difference")) is None:
        return
    trials = table["trials_per_class"].median()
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
    yield Plot("comparisons", figure, "Matched differences from the reference", caption)


def _families(table: pd.DataFrame) -> str:
    families = dict.fromkeys(MEASURES[name].family for name in table["measure"])
    return f"within each family of measures ({', '.join(families)})"


def _methods(view: View) -> Iterator[str]:
    if (table := view.table("comparisons", "difference")) is None:
        return
    ways = {
        "subject by subject": view.options["by_subject"],
        "on the conditions that both saw": True,
        "on rows subsampled to equal trial counts": table["trials_per_class"].count(),
        "again at equal accuracy": table["adjusted"].any(),
    }
    how = joined(way for way, used in ways.items() if used)
    yield f"Each {view.unit} was compared with the reference, {quoted(str(view.reference))}, {how}."
    noise = joined(dict.fromkeys(part for each in table["method"] for part in each.split(", ")))
    yield f"The uncertainty comes from {noise}, and q is Benjamini-Hochberg's, {_families(table)}."


TOPIC = Topic(answers=_answers, section=PAPERS, items=_items, methods=_methods)
