"""Figures of response bias and of similarity."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from errshape.data import Floats
from errshape.report.figures.heat import DIVERGING, Maps, Scale, heat_maps, reach
from errshape.report.figures.panels import AnyFigure, legend, name_rows, panels, width_of
from errshape.report.figures.ticks import set_ticks
from errshape.report.labels import plain
from errshape.report.lettering import fitted_text, font_size, widest
from errshape.report.style import GREY, INK, PALE, Look, key_of
from errshape.report.terms import title
from errshape.report.wording import MINUS


def biases(
    table: pd.DataFrame,
    responses: Mapping[str, str],
    looks: Mapping[str, Look],
    reference: str,
    figure: AnyFigure,
) -> float:
    """A strip for each system with its ``excess`` by response, and the reference's in grey.

    ``responses`` holds those to draw, each with its short name.
    """
    by_system = {
        name: rows.set_index("response").reindex(list(responses))[["excess", "low", "high"]] * 100
        for name, rows in table.groupby("system")
    }
    systems = [name for name in looks if name in by_system and name != reference] or [*by_system]
    grey = (
        replace(looks[reference], colour=PALE) if reference in by_system.keys() - systems else None
    )
    ends = np.append(pd.concat(by_system.values()).to_numpy(), 0)
    least, most = np.nanmin(ends), np.nanmax(ends)
    ticks = [
        x for x in MaxNLocator(3, steps=[1, 2, 5]).tick_values(least, most) if least <= x <= most
    ]
    names, size = list(responses.values()), font_size("legend.fontsize")
    room = width_of(figure) - widest(names, font_size("ytick.labelsize"))
    lines = math.ceil(len(systems) / max(int(room / 1.2), 1))
    across, pitch = math.ceil(len(systems) / lines), 1.15 * (most - least)
    titles = fitted_text([looks[name].label for name in systems], room / across - 0.25, size)

    # The strips of a line share one set of axes, which is several times quicker to draw.
    for line, ax in enumerate(panels(figure, lines, 1)[0]):
        name_rows(ax, names)
        own = systems[line * across : (line + 1) * across]
        zeros = pitch * np.arange(len(own))
        ax.vlines(zeros, -0.7, len(names), color=INK, linewidth=0.6)
        for zero, name in zip(zeros, own, strict=True):
            if grey is not None:
                _intervals(by_system[reference] + zero, grey, 0.18, ax)
            _intervals(by_system[name] + zero, looks[name], 0 if grey is None else -0.18, ax)
            heading = plain(titles[looks[name].label])
            ax.text(zero + least, -0.9, heading, size=size, va="bottom", usetex=False)
        start = least - 0.04 * pitch
        gaps = start + pitch * np.arange(1, across + 1) - 0.05 * pitch
        widths = np.where(np.arange(1, across + 1) < len(own), 0.05, across) * pitch
        ax.bar(gaps, len(names) + 2, widths, -1, align="edge", color="white", zorder=1)
        set_ticks(ax.xaxis, {at + x: f"{x:g}".replace("-", MINUS) for at in zeros for x in ticks})
        ax.set(
            xlim=(start, start + across * pitch),
            xlabel="Errors gained less errors lost (% of a class's trials)" * (line == lines - 1),
        )
    height = lines * (0.45 + 0.125 * len(names)) + 0.2
    return height if grey is None else height + legend(figure, [grey])


def _intervals(rows: pd.DataFrame, look: Look, shift: float, ax: Axes) -> None:
    places = np.arange(len(rows)) + shift
    ax.hlines(places, rows["low"], rows["high"], color=look.colour, linewidth=0.8)
    ax.plot(rows["excess"], places, **look.points(0.6), zorder=3)


def similarity_maps(
    table: pd.DataFrame,
    looks: Mapping[str, Look],
    classes: Mapping[str, str],
    ordered: bool,
    figure: AnyFigure,
) -> float:
    """Each system's log similarities, with classes on their scale or by the first one's tree."""
    labels, matrices = _similarity_matrices(table, looks)
    order = _leaves(_tree(next(iter(matrices.values()))))
    if ordered:
        order = [labels.index(label) for label in classes if label in labels]
    arranged = {name: each[np.ix_(order, order)] for name, each in matrices.items()}
    names, most = [labels[n] for n in order], reach(matrices.values())
    scale = Scale("Log similarity, against the average pair", -most, most, DIVERGING)
    return heat_maps([Maps("", arranged, names, names, scale, "", "", short=classes)], figure)


def dendrograms(
    table: pd.DataFrame, looks: Mapping[str, Look], classes: Mapping[str, str], figure: AnyFigure
) -> float:
    """Each system's tree of classes, with its branches turned to follow the first one's order."""
    labels, matrices = _similarity_matrices(table, looks)
    colours = [looks[name].colour for name in table["system"].unique()]
    trees = list(map(_tree, matrices.values()))
    place = np.argsort(_leaves(trees[0]))
    names, size = [classes.get(label, label) for label in labels], font_size("legend.fontsize")
    margin = widest(names, font_size("ytick.labelsize"))
    axes, lines = panels(figure, len(trees), int(width_of(figure) / (margin + 0.6)))
    short = fitted_text(matrices, width_of(figure) / -(-len(trees) // lines) - margin - 0.2, size)
    for ax, name, tree, colour in zip(axes, matrices, trees, colours, strict=True):
        order = _leaves(tree, place)
        x, y = [0.0] * len(order), list(np.argsort(order).astype(float))
        forks = []
        for (left, right), height in zip(tree[:, :2].astype(int), tree[:, 2], strict=True):
            forks.append(
                [(x[left], y[left]), (height, y[left]), (height, y[right]), (x[right], y[right])]
            )
            x.append(height)
            y.append((y[left] + y[right]) / 2)
        name_rows(ax, [names[n] for n in order], ruled=False)
        ax.add_collection(LineCollection(forks, colors=colour, linewidths=0.9))
        ax.set(xlim=(0, 1.03 * x[-1]), xticks=[])
        ax.spines["bottom"].set_visible(False)
        ax.set_title(plain(short[name]), size=size, usetex=False)
    return lines * (0.3 + 0.115 * len(names))


def _similarity_matrices(
    table: pd.DataFrame, looks: Mapping[str, Look]
) -> tuple[list[str], dict[str, Floats]]:
    """The first system's classes, and by its label each system's matrix on those."""
    by_system = list(table.groupby("system", sort=False))
    labels, matrices = (
        pd.Index(by_system[0][1][["first", "second"]].to_numpy().ravel()).unique(),
        {},
    )
    for name, pairs in by_system:
        first, second = (labels.get_indexer(pairs[end]) for end in ("first", "second"))
        # The last row and column take the pairs of other classes.
        matrix = np.full((len(labels) + 1,) * 2, np.nan)
        matrix[first, second] = matrix[second, first] = pairs["log_similarity"]
        matrices[looks[str(name)].label] = matrix[:-1, :-1]
    return list(labels), matrices


def _tree(log_similarity: Floats) -> Floats:
    """Average linkage. A pair without a value counts as an average one."""
    from scipy.cluster.hierarchy import linkage

    values = np.nan_to_num(log_similarity[np.triu_indices(len(log_similarity), 1)])
    return linkage(values.max() - values + 0.1 * np.ptp(values), "average")


def _leaves(tree: Floats, place: np.ndarray | None = None) -> list[int]:
    """The classes from the top down. At a fork, the branch of lower ``place`` comes first."""
    size = len(tree) + 1
    place = np.arange(size) if place is None else place
    members = [[leaf] for leaf in range(size)]
    for fork in tree[:, :2].astype(int):
        upper, lower = sorted((members[n] for n in fork), key=lambda each: place[each].mean())
        members.append(upper + lower)
    return members[-1]


def likeness_plane(
    table: pd.DataFrame, looks: Mapping[str, Look], reference: str, figure: AnyFigure
) -> float:
    """Systems by their two likenesses, from rows of ``ranking`` that have both."""
    x, y = (
        table[table["measure"] == measure].set_index("system")
        for measure in ("bias_likeness", "similarity_likeness")
    )
    (ax,), _ = panels(figure, 1)
    for zero in (ax.axhline, ax.axvline):
        zero(0, color=GREY, linewidth=0.5)
    y, colours = y.loc[x.index], [looks[name].colour for name in x.index]
    ax.hlines(y["value"], x["low"], x["high"], colors=colours, linewidth=0.7, alpha=0.45)
    ax.vlines(x["value"], y["low"], y["high"], colors=colours, linewidth=0.7, alpha=0.45)
    for name in x.index:
        ax.plot(x["value"][name], y["value"][name], **looks[name].points(), zorder=3)
    entries, ceiling = key_of(list(x.index), looks), (x["ceiling"].iloc[0], y["ceiling"].iloc[0])
    if np.isfinite(ceiling).all():
        entries.insert(0, replace(looks[reference], label=f"{looks[reference].label} (ceiling)"))
        ax.plot(*ceiling, **entries[0].points(), zorder=3)
    ax.set(xlabel=title("bias_likeness"), xlim=(min(x["low"].min(), 0) - 0.05, 1.05))
    ax.set(ylabel=title("similarity_likeness"), ylim=(min(y["low"].min(), 0) - 0.05, 1.05))
    return 3.0 + legend(figure, entries)
