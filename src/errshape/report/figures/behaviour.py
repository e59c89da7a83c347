"""What lies under the ladder: signatures, pool curves, attribute bins and single images."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from errshape.report.figures.heat import Maps, named, signature_scale
from errshape.report.figures.sheet import (
    ABOVE,
    LINE,
    Sheet,
    fitted,
    in_rows,
    key_of,
    marks,
    members,
)
from errshape.report.lettering import widest
from errshape.report.style import PALE, TITLE_SIZE, Look, plain, styled
from errshape.report.terms import RUNGS, title
from errshape.signatures.method import OBJECT_LEVEL


def signature_maps(cells: pd.DataFrame, metric: str, looks: Mapping[str, Look]) -> Maps:
    """One metric's rows of the ``signatures`` table in one experiment."""
    keys = ["truth", "condition", "row"]
    lines = cells[keys].drop_duplicates().sort_values("truth", kind="stable", key=_as_met)
    row = pd.MultiIndex.from_frame(lines).get_indexer(pd.MultiIndex.from_frame(cells[keys]))
    columns = pd.Index(list(dict.fromkeys([*lines["truth"], *cells["column"]])))
    columns = columns[columns.isin(cells["column"])]
    column, values = columns.get_indexer(cells["column"]), cells["value"].to_numpy()
    matrices = {}
    for system, chosen in cells.groupby("system").indices.items():
        matrices[system] = np.full((len(lines), len(columns)), np.nan)
        matrices[system][row[chosen], column[chosen]] = values[chosen]
    drawn, classes = named(matrices, looks), list(lines["truth"])
    what = "Object" if metric in OBJECT_LEVEL else "Images, by object"
    heading, scale = f"{title(metric)}: {RUNGS[metric]}", signature_scale(metric, values)
    if list(columns) != [""]:
        return Maps(heading, drawn, classes, list(columns), what, "Distractor", scale)
    stacked = np.hstack([matrix for _, matrix in drawn]).T
    names = [look.label for look, _ in drawn]
    return Maps(heading, [(None, stacked)], names, classes, "", what, scale)


@styled()
def pool_curves(curves: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """One experiment's rows of the ``pool_curves`` table, a panel for each metric."""
    metrics = [metric for metric in RUNGS if (curves["metric"] == metric).any()]
    sheet, sizes = Sheet(), np.sort(curves["subjects"].unique())
    across = 4 if len(metrics) > 6 else 3 if len(metrics) != 4 else 2
    axes = sheet.panels(len(metrics), 1.4, across=across, shared=True)
    endless = sizes[-1] + max(1, 0.2 * sizes[-1])
    ticks = np.unique(np.linspace(1, sizes[-1], min(5, sizes[-1])).round().astype(int))
    ends = curves[["value", "limit"]].to_numpy(float)
    limits = (min(np.nanmin(ends), 0) - 0.04, max(np.nanmax(ends), 1) + 0.05)
    for index, (ax, metric) in enumerate(zip(axes, metrics, strict=True)):
        for look, rows in members(curves[curves["metric"] == metric], looks, "pool"):
            ax.plot(rows["subjects"], rows["fitted"], color=look.colour, linewidth=0.8)
            ax.plot(rows["subjects"], rows["value"], **marks(look, scale=0.65))
            ax.plot(endless, rows["limit"].iloc[0], **marks(look, filled=False))
        ax.set_xticks([*ticks, endless], [*map(str, ticks), "∞"])
        ax.set(title=title(metric), xlabel="Subjects pooled", ylim=limits, xmargin=0.08)
        ax.set_ylabel("" if index % across else "Consistency")
    sheet.key(look for look, _ in members(curves, looks, "pool"))
    return sheet.finish()


@styled()
def attribute_bins(bins: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """One metric's rows of the ``attribute_bins`` table, a panel for each attribute."""
    parts = list(bins.groupby("attribute", sort=False))
    sheet = Sheet()
    axes = sheet.panels(len(parts), 1.5, shared=True)
    names = fitted([name for name, _ in parts], 2.0, TITLE_SIZE)
    limits = (min(bins["value"].min(), 0) - 0.05, max(bins["value"].max(), 1) + 0.05)
    for index, (ax, (name, part)) in enumerate(zip(axes, parts, strict=True)):
        for look, rows in members(part, looks, "system"):
            style = marks(look, scale=0.7)
            style.update(linestyle="-", linewidth=0.8)
            ax.plot((rows["low_edge"] + rows["high_edge"]) / 2, rows["value"], **style)
        ax.set(xlabel=plain(names[name]), ylim=limits, ylabel="" if index % 3 else "Consistency")
    sheet.key(key_of(set(bins["system"]), looks))
    return sheet.finish()


@styled()
def departures(table: pd.DataFrame, looks: Mapping[str, Look], reference: Look) -> Figure:
    """Each system's and the reference's accuracy on the images named in ``label``."""
    sheet, parts = Sheet(), list(members(table, looks, "system"))
    names = fitted(table["label"][table["system"].isin(looks)], 3.8)
    margin = widest(names.values()) + 0.2
    across = 2 if margin < 2.4 and len(parts) > 1 else 1
    step = min(sheet.width / across, margin + 2.6)
    sheet.width = step * across
    for row in in_rows(parts, across):
        top = sheet.cursor + ABOVE
        for column, (look, rows) in enumerate(row):
            left, places = column * step + margin, np.arange(len(rows))
            ax = sheet.axes(left, top, step - margin - 0.15, LINE * len(rows))
            own, theirs = rows["system_accuracy"], rows["reference_accuracy"]
            ax.hlines(places, own, theirs, color=PALE, linewidth=0.8)
            ax.plot(theirs, places, **marks(reference))
            ax.plot(own, places, **marks(look))
            ax.set(xlim=(-0.07, 1.07), xticks=[0, 0.5, 1], ylim=(len(rows) - 0.5, -0.5), yticks=[])
            ax.spines["left"].set_visible(False)
            sheet.mark(column * step + 0.15, top - 0.1, look)
            sheet.text(column * step + 0.25, top - 0.1, look.label, size=TITLE_SIZE)
            for place, label in enumerate(rows["label"]):
                sheet.text(left - 0.05, top + LINE * (place + 0.5), names[label], ha="right")
            if look in [look for look, _ in parts[-across:]]:
                ax.set_xlabel("Accuracy")
        sheet.cursor = top + LINE * max(len(rows) for _, rows in row) + 0.2
    sheet.cursor += 0.15
    sheet.key([reference])
    return sheet.finish()


def _as_met(labels: pd.Series) -> pd.Series:
    return pd.Series(pd.factorize(labels)[0], labels.index)
