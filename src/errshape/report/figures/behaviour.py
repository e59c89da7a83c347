"""What lies under the ladder: signatures, pool curves, attribute bins and single images."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from errshape.data import Floats
from errshape.registry import RUNGS
from errshape.report.figures.heat import DIVERGING, SEQUENTIAL, Maps, Scale, reach
from errshape.report.figures.panels import AnyFigure, legend, members, name_rows, panels, width_of
from errshape.report.figures.ticks import set_ticks
from errshape.report.labels import plain
from errshape.report.lettering import fitted_text, font_size, widest
from errshape.report.style import PALE, Look, key_of
from errshape.report.terms import title
from errshape.signatures.method import CENTRED, OBJECT_LEVEL


def signature_scale(metric: str, values: Floats) -> Scale:
    """Hard cells are the dark or the red ones, as errors are in the other heat maps."""
    quantity = "d\N{PRIME}"
    if metric in CENTRED:
        label, size = f"{quantity} less its object's mean", reach([values])
        return Scale(label, -size, size, DIVERGING.reversed())
    defined = values[np.isfinite(values)]
    low, high = (defined.min(), defined.max()) if defined.size else (0, 1)
    return Scale(quantity, low, max(high, low + 1), SEQUENTIAL.reversed())


def signature_maps(cells: pd.DataFrame, metric: str, looks: Mapping[str, Look]) -> Maps:
    """One metric's rows of the ``signatures`` table in one experiment."""
    keys = ["truth", "condition", "row"]
    lines = cells[keys].drop_duplicates()
    lines = lines.iloc[np.argsort(pd.factorize(lines["truth"])[0], kind="stable")]
    columns = pd.Index(list(dict.fromkeys([*lines["truth"], *cells["column"]])))
    columns = columns[columns.isin(cells["column"])]
    row = pd.MultiIndex.from_frame(lines).get_indexer(pd.MultiIndex.from_frame(cells[keys]))
    system, column = (
        pd.Index(looks).get_indexer(cells["system"]),
        columns.get_indexer(cells["column"]),
    )
    values = np.full((len(looks), len(lines), len(columns)), np.nan)
    values[system, row, column] = cells["value"]
    names, classes = [look.label for look in looks.values()], list(lines["truth"])
    what = "Object" if metric in OBJECT_LEVEL else "Images, by object"
    heading, scale = f"{title(metric)}: {RUNGS[metric]}", signature_scale(metric, values)
    if list(columns) == [""]:
        return Maps(heading, {"": values[:, :, 0]}, names, classes, scale, "", what)
    matrices = dict(zip(names, values, strict=True))
    return Maps(heading, matrices, classes, list(columns), scale, what, "Distractor")


def pool_curves(curves: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """One experiment's rows of the ``pool_curves`` table, a panel for each metric."""
    metrics = [metric for metric in RUNGS if (curves["metric"] == metric).any()]
    (axes, lines), most = panels(figure, len(metrics), 4, "Consistency"), curves["subjects"].max()
    endless = most + max(1, 0.2 * most)
    ticks = np.unique(np.linspace(1, most, min(5, most)).round().astype(int))
    ends = curves[["value", "limit"]].to_numpy(float)
    limits = (min(np.nanmin(ends), 0) - 0.04, max(np.nanmax(ends), 1) + 0.05)
    for ax, metric in zip(axes, metrics, strict=True):
        for look, rows in members(curves[curves["metric"] == metric], looks, "pool"):
            ax.plot(rows["subjects"], rows["fitted"], look.dashes, color=look.colour, linewidth=0.8)
            ax.plot(rows["subjects"], rows["value"], **look.points(0.65))
            ax.plot(endless, rows["limit"].iloc[0], **replace(look, filled=False).points())
        set_ticks(ax.xaxis, {count: str(count) for count in ticks} | {endless: "∞"})
        ax.set(title=title(metric), xlabel="Subjects pooled", ylim=limits, xmargin=0.08)
    return 2.1 * lines + legend(figure, (look for look, _ in members(curves, looks, "pool")))


def attribute_bins(bins: pd.DataFrame, looks: Mapping[str, Look], figure: AnyFigure) -> float:
    """One metric's rows of the ``attribute_bins`` table, a panel for each attribute."""
    names = fitted_text(bins["attribute"], width_of(figure) / 3.6, font_size("axes.labelsize"))
    axes, lines = panels(figure, len(names), 3, "Consistency")
    limits = (min(bins["value"].min(), 0) - 0.05, max(bins["value"].max(), 1) + 0.05)
    for ax, (name, label) in zip(axes, names.items(), strict=True):
        for look, rows in members(bins[bins["attribute"] == name], looks, "system"):
            ax.plot((rows["low_edge"] + rows["high_edge"]) / 2, rows["value"], **look.curve(0.7))
        ax.set(xlabel=plain(label), ylim=limits)
    return 2.0 * lines + legend(figure, key_of(set(bins["system"]), looks))


def departure_accuracies(
    table: pd.DataFrame, looks: Mapping[str, Look], reference: Look, figure: AnyFigure
) -> float:
    """Each system's and the reference's accuracy on the images named in ``label``."""
    parts, width = list(members(table, looks, "system")), width_of(figure)
    size = font_size("ytick.labelsize")
    names = fitted_text(table["label"][table["system"].isin(looks)], width / 2, size)
    margin = widest(names.values(), size) + 0.15
    across = 2 if margin < width / 3.6 else 1
    axes, lines = panels(figure, len(parts), across)
    room = width / across - margin
    titles = fitted_text((look.label for look, _ in parts), room, font_size("axes.titlesize"))
    for ax, (look, rows) in zip(axes, parts, strict=True):
        name_rows(ax, [names[label] for label in rows["label"]])
        places, own, theirs = range(len(rows)), rows["system_accuracy"], rows["reference_accuracy"]
        ax.hlines(places, own, theirs, color=PALE, linewidth=0.8)
        ax.plot(theirs, places, **reference.points())
        ax.plot(own, places, **look.points())
        ax.set(title=plain(titles[look.label]), xlim=(-0.07, 1.07), xticks=[0, 0.5, 1])
    height = lines * (0.5 + 0.145 * max(len(rows) for _, rows in parts))
    return height + legend(figure, [reference, *(look for look, _ in parts)], "Accuracy")
