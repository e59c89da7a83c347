"""Bias or similarity: why errors are one-way, and in which of the two systems are alike."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from errshape.registry import HAUTUS
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.choice import biases, dendrograms, likeness_plane, similarity_maps
from errshape.report.terms import title
from errshape.report.topics import BIAS, Answers, Columns, Topic
from errshape.report.view import View
from errshape.report.wording import (
    chance,
    counted,
    estimate,
    fixed,
    lines,
    paragraph,
    percent,
    quoted,
    say,
)
from errshape.uncertainty import LEVEL

LIKENESSES = ["similarity_likeness", "bias_likeness"]
MOST_RESPONSES, MOST_ROWS = 24, 200
# Systems in a figure, the reference among them.
MOST_STRIPS, MOST_MAPS = 11, 6
QUESTION = "Bias or similarity?"
IN_SHORT = {
    "mostly_classes": "<b>Mostly bias</b>{}: some answers are favoured, whatever is shown.",
    "mostly_pairs": "<b>Mostly particular pairs</b>{}, and not favoured answers.",
}


def _headlines(view: View) -> Answers:
    rows, every, parts = view.verdicts("bias_or_similarity"), len(view.systems), []
    for code, text in IN_SHORT.items():
        if len(own := rows["system"][rows["code"] == code]):
            parts.append(
                say(text, say(" for {}", view.some(own, every, noun="systems")) * (every > 1))
            )
    alike = []
    for topic, (measure, what) in {
        "closest_by_class": ("similarity_likeness", "confuse the same pairs as"),
        "closest_by_bias": ("bias_likeness", "favour the same answers as"),
    }.items():
        rows = view.verdicts(topic)
        if len(rows := rows[rows["measure"] == measure]):
            shown = (rows["reason"] != "not_above_zero").sum()
            among = "others" if len(rows) == len(view.others) else "that have a score"
            whole = "Both" if len(rows) == 2 else f"All {len(rows)}"
            part = f"{shown or 'None'} of the {len(rows)}"
            who = f"{whole if shown == len(rows) else part} {among}"
            verb = "tend to" if shown > 1 else "tends to" if shown else "is shown to"
            if len(rows) == 1:
                who, verb = view.names(rows["system"]), verb if shown else "is not shown to"
            alike.append(say("{} {} {} {}.", who, verb, what, view.reference_label))
    yield QUESTION, lines(*parts, *alike, _criteria(view) * (every == 1 or not parts))


def _answers(view: View) -> Answers:
    parts = _shares(view), _beyond(view), _against_reference(view), _criteria(view)
    yield QUESTION, lines(*parts)


def _span(rows: pd.DataFrame, write: Callable[[float], str] = fixed) -> str:
    """One system's value with its interval, or the range of several."""
    if len(rows) == 1 and rows["low"].iloc[0] < rows["high"].iloc[0]:
        value, low, high = map(write, rows[["value", "low", "high"]].iloc[0])
        return f"{value} [{low},\xa0{high}]"
    return " to ".join(dict.fromkeys(map(write, rows["value"].agg(["min", "max"]))))


def _who(view: View, rows: pd.DataFrame, among: int) -> str:
    if len(rows) == among > 2:
        return f"all {among}"
    return view.names(view.by_group(list(rows["system"])), 2)


def _shares(view: View) -> str:
    rows = view.verdicts("bias_or_similarity")
    sentences = {
        (
            "mostly_classes",
            "bias_share",
        ): "<b>Mostly bias</b>{}: favouring some responses, whatever "
        "is shown, accounts for {} of the asymmetry.",
        ("mostly_classes", "model_share"): "<b>Mostly bias</b>{}, acting between similar classes: "
        "a choice model with a bias for each response accounts for {} of the asymmetry.",
        ("mostly_pairs", "bias_share"): "<b>Mostly particular pairs</b>{}: favouring some "
        "responses accounts for only {} of the asymmetry.",
        ("cannot_tell", "bias_share"): "<b>Cannot tell</b> whether it is mostly bias{}: the bias "
        "share is {}, and that measure errs low.",
    }
    parts = []
    for (code, measure), text in sentences.items():
        if len(own := rows[(rows["code"] == code) & (rows["measure"] == measure)]):
            who = say(" for {}", _who(view, own, len(view.systems))) * (len(view.systems) > 1)
            parts.append(say(text, who, _span(own, percent)))
    return paragraph(*parts)


def _beyond(view: View) -> str:
    rows = view.verdicts("beyond_bias")
    if (shown := rows[rows["code"] == "shown"]).empty:
        one_way = len(view.verdicts("bias_or_similarity")) > 0
        return "No asymmetry is shown that bias cannot explain." * one_way
    first, (found, tested) = shown.loc[shown["q"].idxmin()], rows[["found", "tested"]].sum()
    where = f"in {found:,.0f} of {counted(tested, 'block')}"
    where = f"({chance(first['q'])})" if tested == 1 else where
    whose = say(" by {}", view.name(first["system"])) * (len(view.systems) > 1)
    pair = f"{quoted(first['truth'])} taken for {quoted(first['response'])}"
    return say("Some of it is beyond any bias {}, most clearly {}{}.", where, pair, whose)


def _against_reference(view: View) -> str:
    claims = {
        "closest_by_class": (
            "similarity_likeness",
            "confuse{s} {degree} the same pairs as {reference}",
            "{be} not shown to confuse the same pairs as {reference}",
        ),
        "closest_by_bias": (
            "bias_likeness",
            "favour{s} {degree} the same responses as {reference}",
            "{be} not shown to favour the same responses as {reference}",
        ),
    }
    parts = []
    for topic, (measure, alike, unshown) in claims.items():
        rows = view.verdicts(topic).query("measure == @measure")
        for unlike, own in rows.groupby(rows["reason"] == "not_above_zero"):
            names = view.by_group(list(own["system"]))
            everyone, one = len(own) == len(view.others) > 2, len(own) == 1
            claim = say(
                unshown if unlike else alike,
                s="s" * one,
                be="is" if one else "are",
                degree="much" if own["value"].min() >= 0.6 else "in part",
                reference=view.name(view.reference),
            )
            who = f"The {len(own)} others" if everyone else view.names(names, 2)
            parts.append(say("{} {} ({} {}).", who, claim, title(measure).lower(), _span(own)))
    return lines(*parts)


def _pooled_detection(view: View) -> pd.DataFrame | None:
    table = view.table("signal_detection")
    return None if table is None else table[table["subject"] == ""]


def _criteria(view: View) -> str:
    """With one row a system, sensitivity and criterion are short enough to say."""
    pools = _pooled_detection(view)
    if pools is None or len(pools) > 3 or not pools["system"].is_unique:
        return ""
    parts = []
    for _, row in pools.iterrows():
        dprime, criterion = (estimate(*row.filter(like=name)) for name in ("dprime", "criterion"))
        text = "{} has a sensitivity (d') of {} and a criterion of {}, where below zero favours {}."
        parts.append(say(text, view.name(row["system"]), dprime, criterion, quoted(row["signal"])))
    return lines(*parts)


def _columns(view: View) -> Columns:
    if (shares := view.table("bias_shares", "bias_share")) is not None:
        shares = shares[shares["system"].isin(view.verdicts("bias_or_similarity")["system"])]
        yield title("bias_share"), shares.set_index("system")["bias_share"].map(percent).to_dict()


def _items(view: View) -> list[Item]:
    return [*_plane(view), *_biases(view), *_similarities(view), *_tables(view)]


def _plane(view: View) -> Iterator[Item]:
    if (table := view.table("ranking", "value")) is None:
        return
    table = table[table["measure"].isin(LIKENESSES)]
    table = table[table.duplicated("system", keep=False)]
    if len(table) > 2:
        caption = (
            "Higher is a system that confuses the same pairs as the reference, and further right "
            "one that overuses the same responses. Bars are 95% intervals, and reach zero where "
            "unrelated systems could be as alike by luck. The ceiling is what the reference's "
            "own subjects score with one another."
        )
        figure = partial(likeness_plane, table, view.looks, str(view.reference))
        yield Plot("likenesses", figure, "Likeness of similarity and of bias", caption)


def _biases(view: View) -> Iterator[Item]:
    table = view.table("biases", "low")
    if table is None or not table["excess"].any() or table["response"].nunique() < 3:
        return
    systems, left_out = view.featured(table["system"], MOST_STRIPS)
    table = table[table["system"].isin(systems)]
    sizes = table["excess"].abs().groupby(table["response"], sort=False).max()
    lead = table[table["system"] == systems[0]].set_index("response")["excess"]
    chosen = lead.reindex(sizes.nlargest(MOST_RESPONSES).index).sort_values(ascending=False)
    caption = paragraph(
        "How much too often each response is given, with classes weighted equally: 100% is twice "
        "as often as its class is shown. Bars are 95% intervals.",
        "Values are means over all of a system's blocks." * (not view.one_block_each),
        f"These are the {len(chosen)} most biased of {len(sizes):,} responses."
        * (len(chosen) < len(sizes)),
        left_out,
    )
    figure = partial(biases, table, list(chosen.index), view.looks, view.reference or "")
    yield Plot("biases", figure, "Response bias", caption)


def _similarities(view: View) -> Iterator[Item]:
    if (table := view.table("similarities")) is None:
        return
    systems, left_out = view.featured(table["system"], MOST_MAPS)
    table = table.set_index("system").loc[systems].reset_index()
    labels = set(table.loc[table["system"] == systems[0], ["first", "second"]].to_numpy().flat)
    whose = say("the tree of {}", view.name(systems[0])) if len(systems) > 1 else "the tree"
    caption = paragraph(
        "Red pairs are confused more than the difficulty of their classes and the system's bias "
        "would give, and blue pairs less. Pairs with few errors to go by are drawn towards white.",
        say("Classes are in the order of {}.", whose),
        f"These are the {len(labels)} classes with the most errors."
        * bool(len(labels) < view.blocks["classes"].max()),
        left_out,
    )
    figure = partial(similarity_maps, table, view.looks)
    yield Plot("similarities", figure, "Similarity of classes", caption)
    caption = paragraph(
        "Classes that are more alike join further left (average linkage on log similarity).",
        say("Branches are turned to follow {}.", whose) * (len(systems) > 1),
    )
    figure = partial(dendrograms, table, view.looks)
    yield Plot("dendrograms", figure, "Trees of similarity", caption)


def _tables(view: View) -> Iterator[Item]:
    if (table := view.table("ranking_by_experiment", "value")) is not None:
        for measure, rows in table.groupby("measure", sort=False):
            values = rows.pivot(index="system", columns="experiment", values="value")
            values = values.loc[[name for name in view.ranked if name in values.index]]
            ceiling = rows.groupby("experiment")["ceiling"].first()
            columns = {name: map(fixed, [ceiling[name], *each]) for name, each in values.items()}
            systems = {"": ["Ceiling", *map(view.name, values.index)]}
            note = "ranking_by_experiment.csv has the intervals, and why a value is missing."
            grid = Table(systems | {f"{name} ": each for name, each in columns.items()}, note)
            yield Details(f"{title(str(measure))} by experiment", [grid])
    pairs = view.table("beyond_bias", "q")
    if pairs is not None and len(pairs := pairs[pairs["q"] < LEVEL]):
        rows = pairs.sort_values("p", kind="stable").head(MOST_ROWS)
        cells = view.block_columns(rows) | {
            "True class": rows["truth"],
            "Response": rows["response"],
            "Trials": rows["forward"].round().astype(int),
            "In reverse": rows["backward"].round().astype(int),
            "Expected from bias": rows["expected"],
            "Test": [chance(q, "q") for q in rows["q"]],
        }
        note = "Each q is within its block, so among many blocks some of these pass by luck."
        note = paragraph(note * (len(view.blocks) > 1), _cut(pairs, "beyond_bias"))
        yield Details("Pairs that bias does not explain", [Table(cells, note)])
    if (pools := _pooled_detection(view)) is not None:
        rows = pools.head(MOST_ROWS)
        cells = view.block_columns(rows) | {
            "Signal": rows["signal"],
            "Hits": map(percent, rows["hit_rate"]),
            "False alarms": map(percent, rows["false_alarm_rate"]),
        }
        for name in ("dprime", "criterion"):
            cells[title(name)] = [estimate(*each) for each in rows.filter(like=name).to_numpy()]
        yield Details("Sensitivity and criterion", [Table(cells, _cut(pools, "signal_detection"))])


def _cut(rows: pd.DataFrame, name: str) -> str:
    return f"{name}.csv has {len(rows) - MOST_ROWS:,} more." * (len(rows) > MOST_ROWS)


def _methods(view: View) -> Iterator[str]:
    if view.table("signal_detection") is not None:
        yield (
            "Sensitivity (d') and criterion come from the rates of hits and false alarms, with "
            f"half a trial added to each count ({HAUTUS.label})."
        )


TOPIC = Topic(
    headlines=_headlines,
    answers=_answers,
    columns=_columns,
    section=BIAS,
    items=_items,
    methods=_methods,
    in_terminal=True,
)
