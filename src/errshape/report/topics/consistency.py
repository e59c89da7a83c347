"""Further measures of likeness to the reference: error consistency, and O1 to I2c."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup

from errshape.likeness.sentences import QUESTIONS
from errshape.registry import LIKENESSES, LUCE, RAJALINGHAM, RUNGS, SCHRIMPF
from errshape.report.document import Item, Plot, Table
from errshape.report.figures.estimates import ranking
from errshape.report.figures.ladder import ladder, ladder_by_experiment, ladder_in_rows
from errshape.report.style import key_of
from errshape.report.terms import REASONS, title
from errshape.report.topics import PAPERS, Answers, Topic
from errshape.report.view import View
from errshape.report.wording import (
    UNDEFINED,
    counted,
    estimate,
    fixed,
    joined,
    paragraph,
    quoted,
    say,
)
from errshape.signatures.method import MAX_SATURATION, MIN_RELIABILITY

MOST_LINES = 6
KAPPA = "error_consistency"
RANKED = ["item_likeness", "similarity_likeness", "bias_likeness", KAPPA]
UNDECIDED = {
    "at_chance": "accuracy is too near chance",
    "no_errors": "there are no errors",
}


def _answers(view: View) -> Answers:
    if len(rows := _ranked(view, KAPPA)) > 1:
        first = rows["system"][rows["tied_with_best"]]
        text = "{} has the highest" if len(first) == 1 else "{} are tied for the highest"
        text += " error consistency with {}. That measure is also lowered by any gap in accuracy."
        yield title(KAPPA), _capitalised(say(text, view.some(first), view.name(view.reference)))
    if (tests := view.table("ladder", "verdict")) is not None:
        tests = tests[(tests["kind"] == "system") & tests["value"].notna()]
        for rung, question in RUNGS.items():
            if len(own := tests[tests["metric"] == rung]):
                yield f"{title(rung)}: {view.worded(question)}", _on_a_rung(view, own)


def _capitalised(text: Markup) -> Markup:
    return Markup(str(text)[0].upper() + str(text)[1:])


def _ranked(view: View, measure: str) -> pd.DataFrame:
    if (table := view.table("ranking", "value")) is None:
        return pd.DataFrame(columns=["system"])
    return table[table["measure"] == measure].sort_values("value", ascending=False, kind="stable")


def _on_a_rung(view: View, rows: pd.DataFrame) -> str:
    name, clauses = title(rows["metric"].iloc[0]), []
    edge = "the zone" if rows["zone_low"].notna().all() else "a perfect correlation"
    if len(own := rows[rows["verdict"] == "matches"]):
        text = "{} {} within {} of {} in {}{}"
        verb, margin = "is" if len(own) == 1 else "are", fixed(own["margin"].max())
        proviso = _other_accuracy(view, own["name"])
        clauses.append(say(text, view.some(own["name"]), verb, margin, edge, name, proviso))
    if len(own := rows[rows["verdict"] == "falls_short"]):
        size = " to ".join(dict.fromkeys(map(fixed, own["shortfall"].agg(["min", "max"]))))
        verb = "falls" if len(own) == 1 else "fall"
        text = "{} {} short of {} in {}, by {}"
        clauses.append(say(text, view.some(own["name"]), verb, edge, name, size))
    clauses += [
        say("for {} we cannot tell: {}", view.some(own["name"]), view.worded(REASONS[str(reason)]))
        for reason, own in rows[rows["verdict"] == "cannot_tell"].groupby("reason")
    ]
    clauses += [
        say("for {} {}", view.some(own["name"]), words)
        for code, words in UNDECIDED.items()
        if len(own := rows[rows["verdict"] == code])
    ]
    return paragraph(*(_capitalised(clause + ".") for clause in clauses))


def _other_accuracy(view: View, systems: pd.Series) -> str:
    """A match in one signature is no match in accuracy, so the sentence says where that differs."""
    if view.profile is None:
        return ""
    rows = view.profile.query("measure == 'accuracy' and verdict in ('higher', 'lower')")
    differing = rows["system"][rows["system"].isin(systems)]
    if len(systems) == len(differing) == 1:
        return f", though its accuracy is {rows['verdict'][differing.index[0]]}"
    text = ", though accuracy differs from the reference's for {}"
    return say(text, view.names(differing)) if len(differing) else ""


def _items(view: View) -> Iterator[Item]:
    yield from _likeness_table(view)
    yield from _ladders(view)
    if (table := view.table("ranking", "value")) is not None:
        measures = [name for name in RANKED if name in set(table["measure"])]
        table = table[table["measure"].isin(measures)]
        shown, left_out = view.few(view.in_order(table["system"]))
        figure = partial(ranking, table[table["system"].isin(shown)], view.looks, measures)
        caption = paragraph("Bars are 95% intervals.", left_out)
        if measures:  # The profile's figure has taken its place.
            yield Plot(
                "ranking", figure, "Likeness to the reference", caption, on_request=view.current
            )


def _likeness_table(view: View) -> Iterator[Item]:
    columns = {
        title(measure): {
            row.system: estimate(row.value, row.low, row.high) for row in rows.itertuples()
        }
        for measure in LIKENESSES
        if measure not in QUESTIONS and len(rows := _ranked(view, measure))
    }
    if (scores := view.table("consistency", "value")) is not None:
        means = scores.groupby(["metric", "system"])["value"].mean().map(fixed)
        if columns and (KAPPA, view.reference) in means.index:
            columns.setdefault(title(KAPPA), {})[view.reference] = means[KAPPA, view.reference]
        if "shape_bias" in means.index:
            columns[title("shape_bias")] = means["shape_bias"].to_dict()
    if columns:
        names, left_out = view.few(name for cells in columns.values() for name in cells)
        own = "The reference's row is among its own subjects." * (view.reference in names)
        cells = {
            key: [each.get(name, UNDEFINED) for name in names] for key, each in columns.items()
        }
        caption = paragraph("Further measures of likeness to the reference.", own, left_out)
        yield Table({"System": map(view.name, names), **cells}, caption)


def _ladders(view: View) -> Iterator[Plot]:
    if (scores := view.rungs) is None:
        return
    zones, experiments = _zones(view), scores["experiment"].nunique()
    names, left_out = view.few(view.in_order(scores["system"]))
    scores, reference = scores[scores["system"].isin(names)], view.reference_label
    in_rows = len(key_of(names, view.looks)) > MOST_LINES
    in_rows |= scores["metric"].nunique() == experiments == 1
    pooled = in_rows or experiments > 2
    shown, edges = one_panel(view) if pooled else (scores, zones)
    shown = shown[shown["system"].isin(names)]
    absent = len(names) - shown["system"].nunique()
    caption = paragraph(
        "Each signature's correlation with the reference's, adjusted for noise. Bars are 95% "
        "intervals.",
        "Means over the experiments that the systems share." * (pooled and experiments > 1),
        f"Left out: {counted(absent, 'system')} without a value in those." * (absent > 0),
        _zone_words(view, zones),
        left_out,
    )
    if len(shown):
        figure = partial(ladder_in_rows if in_rows else ladder, shown, edges, view.looks, reference)
        yield Plot("ladder", figure, "Behavioural signatures", caption)
    if experiments > 2:
        each = partial(ladder_by_experiment, scores, zones, view.looks, reference)
        yield Plot.for_request("ladder-by-experiment", each)


def one_panel(view: View) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Consistencies and zones as means over the experiments that the systems have in common."""
    assert view.rungs is not None
    if len(view.experiments) == 1:
        return view.rungs.assign(experiment=""), _zones(view).assign(experiment="")
    if (means := view.table("ladder", "value", "verdict")) is None:
        means = view.rungs.groupby(["metric", "system"], as_index=False)["value"].mean()
        return means.assign(experiment="", low=np.nan, high=np.nan), _zones(view).iloc[:0]
    means = means[means["common"] & (means["kind"] == "system")].rename(columns={"name": "system"})
    edges = means.dropna(subset="zone_low").groupby("metric", as_index=False)["zone_low"].first()
    high = edges["metric"].map(_zones(view).groupby("metric")["high"].mean())
    edges = edges.assign(low=edges["zone_low"], high=np.fmax(high, edges["zone_low"]))
    return means.assign(experiment=""), edges.assign(experiment="")


def _zones(view: View) -> pd.DataFrame:
    zones = view.table("zones", "low", "high")
    return pd.DataFrame(columns=["experiment", "metric", "low", "high"]) if zones is None else zones


def _zone_words(view: View, zones: pd.DataFrame) -> str:
    if zones.empty:
        return ""
    lower = zones["lower_pool"].iloc[0]
    start = "one subject" if lower == view.reference else "an endless pool"
    end = "them" if lower == view.reference else view.name(view.reference)
    text = "The grey zone runs from {} of {} to an endless pool of {}."
    return say(text, start, view.name(lower), end)


def _methods(view: View) -> Iterator[str]:
    if view.table("ranking", "p_against_best") is not None:
        yield (
            "In a ranking, a system was set apart from the best by one-sided paired tests against "
            "each rival, corrected for their number and correlation, at a level of 2.5%."
        )
    scores, options = view.table("consistency", "value"), view.options
    measured = set() if scores is None else set(scores["metric"])
    if rungs := [rung for rung in RUNGS if rung in measured]:
        divisor = {
            "author": "the geometric mean of the two sides' split-half reliabilities",
            "brainscore": "the root of the reference's split-half reliability, as in Brain-Score "
            f"({SCHRIMPF.label})",
        }[options["convention"]]
        splits = f", over {counted(options['splits'], 'split')}"
        yield (
            f"Behavioural signatures ({joined(rungs)}) were compared with the reference's by their "
            f"{options['correlation'].capitalize()} correlation, divided by {divisor}{splits} "
            f"({RAJALINGHAM.label}). No ratio was formed with a reliability under "
            f"{MIN_RELIABILITY}. Intervals come from a jackknife over images and subjects, where "
            "those are known."
        )
        if view.table("blocks", "breadth") is not None:
            yield (
                "Choices among many classes entered the signatures by the choice rule "
                f"({LUCE.label}), less what unequal numbers of trials alone would give."
            )
    if (zones := view.table("zones", "low")) is not None:
        lower = zones["lower_pool"].iloc[0]
        own = lower == view.reference
        start = "one held-out subject" if own else f"an infinite pool of {quoted(lower)}"
        yield (
            f"The reference zone runs from the consistency of {start} to that of an infinite pool "
            "of the reference's subjects, extrapolated as a / sqrt(1 + v / n) in the pool size n "
            "where there were enough subjects."
        )
    if view.rungs is not None:
        yield (
            "Each system's mean consistency over experiments had two one-sided tests against the "
            "zone's lower edge, or against 1 without a zone: of a shortfall, and of a match within "
            "the margin (non-inferiority), each with Benjamini-Hochberg control over systems and "
            "signatures. Image-level d' entered no ranking or verdict where over "
            f"{MAX_SATURATION:.0%} of its cells had no error in half of the trials."
        )


TOPIC = Topic(section=PAPERS, answers=_answers, items=_items, methods=_methods)
