"""The first paper's asymmetry: how one-way the errors are, and where."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from errshape.registry import CAGLAR, HAUTUS, MEASURES
from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.confusions import MOST_WHOLE, confusion_maps, whole_maps
from errshape.report.figures.estimates import asymmetry_against_noise
from errshape.report.figures.geometry import breadth_against_strength
from errshape.report.figures.heat import heat_maps
from errshape.report.figures.overview import overview
from errshape.report.terms import REASONS, title
from errshape.report.topics import PAPERS, Answers, Topic
from errshape.report.topics.classes import mean_matrices
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import (
    UNDEFINED,
    chance,
    counted,
    estimate,
    fixed,
    joined,
    number,
    paragraph,
    percent,
    say,
    sentence,
)

MOST_MAPS, MOST_NAMED = 6, 3
SHARES = {
    "mostly_classes": "Most of the asymmetry{} goes with single classes, favoured or easy.",
    "mostly_pairs": "Most of the asymmetry{} goes with particular pairs of classes.",
}


def _answers(view: View) -> Answers:
    if not view.has_classes:
        return
    if len(rows := view.verdicts("one_way")):
        yield "Asymmetry", (_one_block if len(view.blocks) == 1 else _many_blocks)(view, rows)
    elif len(view.systems) == 1:
        reason = REASONS.get(view.blocks["reason"].max(), REASONS["no_errors"])
        yield "Asymmetry", f"Not tested. {sentence(reason)}"
    yield title("bias_share"), paragraph(_shares(view), _beyond(view))
    if len(view.systems) == 1:
        yield from _where(view)


def _one_block(view: View, rows: pd.DataFrame) -> str:
    block, row = view.blocks.iloc[0], rows.iloc[0]
    beyond = "is beyond" if row["code"] == "shown" else "is not shown to be beyond"
    return (
        f"Asymmetry is {fixed(block['asymmetry'])} on a scale from 0 to 1.41. That {beyond} "
        f"sampling noise, which alone would give about {fixed(block['asymmetry_null'])} "
        f"({chance(row['q'])})."
    )


def _many_blocks(view: View, rows: pd.DataFrame) -> str:
    found, tested = rows[["found", "tested"]].sum()
    return (
        f"Asymmetry is shown to be beyond sampling noise in {found:,.0f} of "
        f"{counted(tested, 'block')}, at a false-discovery rate of 5%."
    )


def _shares(view: View) -> str:
    rows, parts = view.verdicts("bias_or_similarity"), []
    for code, words in SHARES.items():
        if len(own := rows["system"][rows["code"] == code]):
            everyone = len(own) == len(view.systems)
            whose = " of every system" if everyone else say(" of {}", view.names(own))
            parts.append(say(words, whose * (len(view.systems) > 1)))
    return paragraph(*parts)


def _beyond(view: View) -> str:
    rows = view.verdicts("beyond_bias")
    if not (rows["code"] == "shown").any():
        return ""
    found, tested = rows[["found", "tested"]].sum()
    where = f" in {found:,.0f} of {counted(tested, 'block')}" * bool(tested > 1)
    return f"Neither Luce's choice model nor an additive tilt explains the asymmetry{where}."


def _where(view: View) -> Answers:
    """A lone system's sinks and one-way pairs."""
    if (sinks := view.table("system_sinks")) is not None:
        named = [
            f"{view.quoted(row.response)} ({chance(row.q, 'q')})"
            for row in sinks.head(MOST_NAMED).itertuples()
        ]
        yield "Sinks", say("Errors collect on {}.", joined(named))
    if (pairs := view.table("system_pairs")) is not None:
        named = [_pair(view, row) for row in pairs.head(MOST_NAMED).itertuples()]
        yield "One-way confusions", paragraph(*named)


def _pair(view: View, pair: Any) -> str:
    rates = f"{percent(pair.forward_rate)} against {percent(pair.backward_rate)} in reverse"
    names = map(view.quoted, (pair.truth, pair.response))
    return f"{' is taken for '.join(names)} ({rates}, {chance(pair.q, 'q')})."


def _items(view: View) -> Iterator[Item]:
    if view.has_classes:
        yield from _tables(view)
        yield from _detection(view)
        yield from _figures(view)


def _tables(view: View) -> Iterator[Item]:
    names, left_out = view.few(view.ranked)
    means = {
        f"{each.title} ({each.unit})" if each.unit else each.title: values.reindex(names)
        for each in MEASURES.values()
        if each.summary and each.name != "accuracy" and len(values := view.means(each.name))
    }
    systems = {"System": list(map(view.name, names))}
    if means:
        caption = paragraph(
            f"Measures of each system's own confusion matrices, most from {CAGLAR.label}. They "
            "depend on accuracy and on the number of trials.",
            view.weighting,
            left_out,
        )
        yield Table(systems | {key: map(number, each) for key, each in means.items()}, caption)
    if len(view.systems) > 1 and len(tested := view.verdicts("one_way")):
        counts = {row.system: f"{row.found:.0f} of {row.tested:.0f}" for row in tested.itertuples()}
        found = {"Blocks asymmetric beyond noise": counts}
        for topic, heading in {"sink": "Main sink", "one_way_pair": "Most one-way pair"}.items():
            found[heading] = {
                row.system: " as ".join(map(view.quoted, filter(None, (row.truth, row.response))))
                or "none shown"
                for row in view.verdicts(topic).itertuples()
            }
        cells = {key: [each.get(name, UNDEFINED) for name in names] for key, each in found.items()}
        yield Details("Sinks and one-way confusions", [Table(systems | cells)])


def _detection(view: View) -> Iterator[Item]:
    if (table := view.table("signal_detection")) is None:
        return
    pools = table[table["subject"] == ""]
    rows = pools.head(MOST_LISTED)
    cells = view.block_columns(rows) | {
        "Signal": map(view.short, rows["signal"]),
        "Hits": map(percent, rows["hit_rate"]),
        "False alarms": map(percent, rows["false_alarm_rate"]),
    }
    for name in ("dprime", "criterion"):
        cells[title(name)] = [estimate(*each) for each in rows.filter(like=name).to_numpy()]
    more = f"signal_detection.csv has {len(pools) - len(rows):,} more." * (len(pools) > len(rows))
    yield Table(cells, paragraph("The two classes as signal and noise.", more))


def _figures(view: View) -> Iterator[Plot]:
    if found := mean_matrices(view):
        means, labels, _ = found
        groups = view.featured(means, MOST_MAPS) or list(means)[:MOST_MAPS]
        named = {view.looks[n].label * (len(view.systems) > 1): means[n] for n in groups}
        errors, gaps = (replace(each, short=view.classes) for each in confusion_maps(named, labels))
        both = [errors, gaps] if len(groups) <= 4 else [errors]
        yield Plot.for_request("confusions", partial(heat_maps, both))
        yield Plot.for_request("asymmetry", partial(heat_maps, [gaps]))
        if len(labels) > MOST_WHOLE:
            whole = replace(whole_maps(named, labels), short=view.classes)
            yield Plot.for_request("all-classes", partial(heat_maps, [whole]))
        if len(view.blocks) == 1:
            block, arrays = view.blocks.iloc[0], view.results.arrays[0]
            look = view.looks[block["system"]]
            yield Plot.for_request("overview", partial(overview, block, arrays, look))
    if (blocks := view.table("blocks", "asymmetry_p")) is not None:
        yield Plot.for_request(
            "sampling-noise", partial(asymmetry_against_noise, blocks, view.looks)
        )
    if (blocks := view.table("blocks", "breadth", "strength")) is not None and len(blocks) > 1:
        figure = partial(breadth_against_strength, blocks, view.looks)
        yield Plot.for_request("breadth-strength", figure)


def _methods(view: View) -> Iterator[str]:
    if view.table("signal_detection") is not None:
        yield (
            "Sensitivity (d') and criterion come from the rates of hits and false alarms, with "
            f"half a trial added to each count ({HAUTUS.label})."
        )
    if (tested := view.table("blocks", "asymmetry_p")) is None:
        return
    repeated = int((tested["unit"] == "image").sum())
    nulls = {
        "redraws each pair's errors between its two directions": len(tested) - repeated,
        "flips the sign of each image's residuals about a symmetric fit": repeated,
    }
    which = " or, where images repeat, ".join(null for null, count in nulls.items() if count)
    shrunk = ", on counts shrunk by the design effect where images repeat" * bool(repeated)
    yield view.worded(
        f"Asymmetry was tested against {view.options['draws']:,} draws from a symmetric null that "
        f"{which}. A block's intervals use the jackknife or its linear form. Class pairs were "
        f"tested by Fisher's test{shrunk}, and sinks by a one-sided test, each with "
        "Benjamini-Hochberg control of the false-discovery rate at 5%."
    )


TOPIC = Topic(section=PAPERS, answers=_answers, items=_items, methods=_methods)
