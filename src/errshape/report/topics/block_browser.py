"""The data behind the block browser, which ``assets/browser.js`` draws."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, to_hex

from errshape.data import BLOCK_KEYS, Floats, label_order
from errshape.ratedistortion import Frontier
from errshape.registry import MEASURES
from errshape.report.document import Item, Paragraph, Widget
from errshape.report.figures.confusions import classes_shown
from errshape.report.figures.heat import DIVERGING, SEQUENTIAL, SHADES
from errshape.report.labels import visible
from errshape.report.topics import Topic
from errshape.report.view import View
from errshape.report.wording import chance, fixed, number, percent, sentence
from errshape.results import BlockResult
from errshape.uncertainty import LEVEL

COST_UNITS = 100
MOST_NAMED = 3
COUNTS = {
    "trials": "Trials",
    "counted": "Trials in the matrix",
    "unanswered": "Unanswered",
    "off_list": "Off-list responses",
    "classes": "Classes",
}
TEXTS = {
    "top_off_list": "Commonest off-list response",
    "unit": "Independent unit",
}
FINDINGS = {"sinks": "Sinks", "one_way": "Strongest one-way confusions"}
IN_BRIEF = ["accuracy", "asymmetry_corrected", "trials"]
"""The numbers that stand over each matrix."""

Key = tuple[str, ...]


def _items(view: View) -> list[Item]:
    if not view.has_classes:
        return []
    lead = "Point at a cell or a curve, or reach it with Tab and move with the arrow keys."
    if len(view.blocks) > 1:
        lead = f"A block is one system in one condition of one experiment. {lead}"
    return [Paragraph(lead), Widget("browser", partial(_data, view))]


def _data(view: View) -> dict[str, Any]:
    names = [view.experiments, _conditions(view), view.systems]
    codes = [
        pd.Index(each).get_indexer(view.blocks[key])
        for key, each in zip(BLOCK_KEYS, names, strict=True)
    ]
    sinks, one_way = _sinks(view), _one_way(view)
    measures = {name: each.title for name, each in MEASURES.items() if name in view.blocks}
    numbers = FINDINGS | measures | COUNTS | TEXTS
    rows = view.blocks.to_dict("records")
    keys = [tuple(row[name] for name in BLOCK_KEYS) for row in rows]
    place = {key: index for index, key in enumerate(keys)}
    label_sets: dict[Key, int] = {}

    def matrices(index: int, labels: Key) -> dict[str, Any]:
        found = _matrices(view.results.arrays[index], labels)
        asymmetry = not math.isnan(rows[index]["breadth"])
        return found | {
            "labels": label_sets.setdefault(labels, len(label_sets)),
            "asymmetry": asymmetry,
        }

    blocks = []
    for index, (row, key, arrays) in enumerate(zip(rows, keys, view.results.arrays, strict=True)):
        row |= {"sinks": sinks.get(key), "one_way": one_way.get(key)}
        peer = place.get((*key[:2], view.reference)) if key[2] != view.reference else None
        block: dict[str, Any] = {"key": [int(each[index]) for each in codes], "peer": peer}
        block["numbers"] = [_format(row, name) for name in numbers]
        notes = [row["note"]]
        if arrays.confusion is not None:
            labels = arrays.confusion.labels
            shown = tuple(labels[n] for n in classes_shown(arrays.confusion.proportions).tolist())
            block["cells"] = matrices(index, shown)
            if len(shown) < len(labels):
                notes.append(f"the matrices show the {len(shown)} classes of the largest errors")
                # The reference's own largest errors may be among other classes.
                theirs = None if peer is None else view.results.arrays[peer].confusion
                if peer is not None and theirs is not None and set(shown) <= set(theirs.labels):
                    block["peerCells"] = matrices(peer, shown)
        if arrays.frontier is not None:
            block |= _curve(arrays.frontier)
        blocks.append(block | {"note": " ".join(sentence(note) for note in notes if note)})
    first = next((name for name in [*view.highlight, *view.ranked] if name in view.others), None)
    return {
        "names": [list(map(visible, level)) for level in names],
        "colours": [view.looks[system].colour for system in view.systems],
        "first": view.systems.index(first) if first is not None else 0,
        "labels": [
            {"full": list(map(visible, labels)), "short": list(map(view.short, labels))}
            for labels in label_sets
        ],
        "numbers": list(numbers.values()),
        "inBrief": [list(numbers).index(name) for name in IN_BRIEF if name in numbers],
        "sequential": _shades(SEQUENTIAL),
        "diverging": _shades(DIVERGING),
        "costUnits": COST_UNITS,
        "blocks": blocks,
    }


def _conditions(view: View) -> list[str]:
    return sorted(view.blocks["condition"].unique(), key=label_order)


def _matrices(arrays: BlockResult, labels: Key) -> dict[str, Any]:
    assert arrays.confusion is not None
    place = {label: index for index, label in enumerate(arrays.confusion.labels)}
    shown = [place[label] for label in labels]
    cells = np.ix_(shown, shown)
    matrices = {
        "counts": _compact(arrays.confusion.counts[cells]),
        "totals": _compact(arrays.confusion.totals[shown]),
    }
    if arrays.fit is not None:
        matrices["costs"] = _compact(np.round(arrays.fit.cost[cells] * COST_UNITS))
    return matrices


def _curve(frontier: Frontier) -> dict[str, Any]:
    """The points from left to right, without those that would fall on one another."""
    points = np.column_stack([frontier.distortion, frontier.rate])[::-1].round(3) + 0.0
    points = points[np.append(True, (points[1:] != points[:-1]).any(axis=1))]
    return {"distortion": points[:, 0].tolist(), "rate": points[:, 1].tolist()}


def _compact(values: Floats) -> list:
    whole = values.clip(max=2**53).astype(np.int64)
    return (whole if (whole == values).all() else values).ravel().tolist()


def _format(row: dict[str, Any], name: str) -> str:
    """A number with its interval. Empty for what the block does not have."""
    value = row.get(name)
    if isinstance(value, str):
        return value if name in FINDINGS else visible(value)
    if value is None or math.isnan(value):
        return ""
    if name in COUNTS or name == "pairs":
        return fixed(value, 0 if value % 1 == 0 else 2)
    low, high = row.get(f"{name}_low", math.nan), row.get(f"{name}_high", math.nan)
    return number(value) + ("" if math.isnan(low + high) else f" [{number(low)}, {number(high)}]")


def _sinks(view: View) -> dict[Key, str]:
    lines: dict[Key, list[str]] = {}
    if (sinks := view.table("sinks", "q")) is not None:
        for sink in sinks.groupby(BLOCK_KEYS).head(MOST_NAMED).itertuples():
            size = "off-list" if sink.off_list else f"gains {percent(sink.excess)}"
            line = f"{view.quoted(sink.response)} {size}, {chance(sink.q, 'q')}"
            lines.setdefault((sink.experiment, sink.condition, sink.system), []).append(line)
    return {key: "\n".join(each) for key, each in lines.items()}


def _one_way(view: View) -> dict[Key, str]:
    lines: dict[Key, list[str]] = {}
    if (pairs := view.table("pairs", "q")) is not None:
        pairs = pairs[pairs["q"] < LEVEL]
        pairs = pairs.iloc[
            np.argsort(pairs["backward_rate"] - pairs["forward_rate"], kind="stable")
        ]
        for pair in pairs.groupby(BLOCK_KEYS).head(MOST_NAMED).itertuples():
            lines.setdefault((pair.experiment, pair.condition, pair.system), []).append(
                f"{view.quoted(pair.truth)} as {view.quoted(pair.response)} "
                f"{percent(pair.forward_rate)}, back {percent(pair.backward_rate)}"
            )
    return {key: "\n".join(each) for key, each in lines.items()}


def _shades(colours: Colormap) -> list[str]:
    return [to_hex(colours(position)) for position in np.linspace(0, 1, SHADES)]


TOPIC = Topic(section="Block browser", items=_items)
