"""Under the three questions about classes: which are hard, collect errors or are confused."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from errshape.data import Floats
from errshape.report.document import Item, Plot
from errshape.report.figures.choice import biases, dendrograms, likeness_plane, similarity_maps
from errshape.report.figures.heat import SEQUENTIAL, Maps, Scale, heat_maps, reach
from errshape.report.style import NARROW, WIDTH
from errshape.report.topics import COLLECTING, CONFUSED, HARD_CLASSES, Topic
from errshape.report.view import View
from errshape.report.wording import counted, paragraph, say

LIKENESSES = ["similarity_likeness", "bias_likeness"]
MOST_CLASSES = 24
# Systems in a figure, the reference among them.
MOST_STRIPS, MOST_MAPS = 11, 3


def mean_matrices(view: View) -> tuple[dict[str, Floats], tuple[str, ...], str] | None:
    """Groups' mean matrices on the commonest set of classes, those classes, and a caption's end."""
    blocks = view.blocks[["group", "experiment", "breadth"]].itertuples(index=False)
    square = [
        (group, experiment, arrays.confusion)
        for (group, experiment, breadth), arrays in zip(blocks, view.results.arrays, strict=True)
        if arrays.confusion is not None and not np.isnan(breadth)
    ]
    if not (square and view.has_classes):
        return None
    labels, used = Counter(confusion.labels for *_, confusion in square).most_common(1)[0]
    found: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for group, experiment, confusion in square:
        if confusion.labels == labels:
            found[group][experiment].append(confusion.proportions)
    means = {
        group: np.mean([np.mean(each, axis=0) for each in found[group].values()], axis=0)
        for group in view.in_order(found)
    }
    left_out = f"Left out: {counted(len(square) - used, 'block')} with other classes."
    return means, labels, paragraph(view.weighting, left_out * (used < len(square)))


def _by_class(
    view: View, values: pd.DataFrame, scale: Scale, name: str, heading: str, reading: str
) -> Iterator[Item]:
    """A heat map of a table with a row for each system or group, and a column for each class."""
    if len(values) < 2 or len(values.columns) < 3:
        return
    names, left_out = view.few(view.in_order(values.index))
    top = values.loc[names].max().nlargest(MOST_CLASSES).index
    shown = values.loc[names, [label for label in view.classes if label in top]]
    if not view.ordered:
        shown = shown.sort_values(names[0], axis="columns", ascending=False)
    rows, cells = [view.looks[each].label for each in names], shown.to_numpy(float)
    scale = replace(scale, high=reach([cells]))
    maps = Maps("", {"": cells}, rows, list(shown), scale, "", "", short=view.classes)
    caption = paragraph(
        reading,
        say("Classes are in the order of {}.", view.name(names[0])) * (not view.ordered),
        f"These are the top {len(top)} of {len(values.columns):,}." * (len(top) < values.shape[1]),
        left_out,
    )
    yield Plot(name, partial(heat_maps, [maps]), heading, caption)


def _hard(view: View) -> Iterator[Item]:
    if found := mean_matrices(view):
        means, labels, scope = found
        errors = [100 * (each.sum(axis=1) - np.diag(each)) for each in means.values()]
        values = pd.DataFrame(errors, list(means), list(labels))
        scale = Scale("Errors (% of answered trials)", 0, 100, SEQUENTIAL, decimals=0)
        heading = "How often each class is mistaken"
        yield from _by_class(view, values, scale, "hard-classes", heading, scope)


def _collecting(view: View) -> Iterator[Item]:
    if (table := view.table("biases", "collects")) is not None:
        values = table.pivot(index="system", columns="response", values="collects")
        scale = Scale("Errors collected, in even shares", 0, 1, SEQUENTIAL, root=True, decimals=1)
        heading = "Which answers collect the errors"
        reading = "At 2, an answer collects twice what it would if errors fell evenly."
        yield from _by_class(view, values, scale, "collected-errors", heading, reading)
    table = view.table("biases", "excess", "low")
    if table is not None and table["excess"].any() and table["response"].nunique() > 2:
        table = table[table["system"].isin(systems := view.featured(table["system"], MOST_STRIPS))]
        sizes = table["excess"].abs().groupby(table["response"], sort=False).max()
        lead = table[table["system"] == systems[0]].set_index("response")["excess"]
        chosen = lead.reindex(sizes.nlargest(MOST_CLASSES).index).sort_values(ascending=False)
        names = {response: view.short(response) for response in chosen.index}
        figure = partial(biases, table, names, view.looks, view.reference or "")
        yield Plot.for_request("biases", figure)


def _confused(view: View) -> Iterator[Item]:
    if (table := view.table("similarities")) is not None:
        yield from _similarities(view, table)
    if (ranking := view.table("ranking", "value", "ceiling")) is not None:
        ranking = ranking[ranking["measure"].isin(LIKENESSES)]
        if len(ranking := ranking[ranking.duplicated("system", keep=False)]) > 2:
            figure = partial(likeness_plane, ranking, view.looks, str(view.reference))
            yield Plot.for_request("likenesses", figure)


def _similarities(view: View, table: pd.DataFrame) -> Iterator[Item]:
    systems = view.featured(table["system"], MOST_MAPS)
    table = table.set_index("system").loc[systems].reset_index()
    labels = set(table.loc[table["system"] == systems[0], ["first", "second"]].to_numpy().flat)
    caption = paragraph(
        "Red pairs are confused more than their classes' difficulty and the errors they collect "
        "would give, and blue pairs less. Pairs with few errors are drawn towards white.",
        f"These are the {len(labels)} classes with the most errors."
        * bool(len(labels) < view.blocks["classes"].max()),
    )
    figure = partial(similarity_maps, table, view.looks, view.classes, view.ordered)
    # With no other system to set it beside, or no reason to pick these, it is left to `plot`.
    arbitrary = len(view.systems) > MOST_MAPS and not (view.reference or view.highlight)
    unasked = arbitrary or len(view.systems) == 1
    width = WIDTH if len(systems) > 1 else max(NARROW, 1.7 + 0.11 * len(labels))
    heading = "Which pairs are confused"
    yield Plot("similarities", figure, heading, caption, width=width, on_request=unasked)
    yield Plot.for_request("dendrograms", partial(dendrograms, table, view.looks, view.classes))


TOPICS = [
    Topic(section=HARD_CLASSES, items=_hard),
    Topic(section=COLLECTING, items=_collecting),
    Topic(section=CONFUSED, items=_confused),
]
