"""The power of a test, against the size of a study."""

import pandas as pd
from matplotlib.ticker import NullLocator

from errshape.changes.sample_size import POWER
from errshape.report.figures.panels import AnyFigure, legend, panels
from errshape.report.figures.ticks import set_ticks
from errshape.report.labels import plain
from errshape.report.style import GREY, INK, palette


def power_by_size(table: pd.DataFrame, answer: pd.Series, items: str, figure: AnyFigure) -> float:
    """One question's rows of ``plan``, with a line for each number of subjects, and its answer."""
    (ax,), _ = panels(figure, 1)
    if answer["subjects"] == 1:  # A lone observer's rows do not change with the subjects.
        table = table[table["subjects"] == table["subjects"].max()]
    who = "seeds" if answer["test"] == "gate" else "subjects"
    looks = palette(map(str, table["subjects"].unique()))
    for subjects, line in table.groupby("subjects"):
        ax.plot(line["images_per_class"], line["power"], **looks[str(subjects)].curve(0.8))
    sizes = set(table["images_per_class"])
    if answer["reached"]:
        spot = answer["images_per_class"], answer["power"]
        ax.plot(*spot, "o", color=INK, markersize=10, markerfacecolor="none", clip_on=False)
        if answer["subjects"] > 1 and str(answer["subjects"]) not in looks:
            words = f"{answer['subjects']} {who}"
            ax.annotate(words, spot, (0, 8), textcoords="offset points", ha="center")
        sizes.add(spot[0])
    ax.axhline(POWER, color=GREY, linewidth=0.6, linestyle=":")
    ax.set(xscale="log", xlabel=plain(items), ylabel="Power", ylim=(0, 1.04), xmargin=0.12)
    ax.xaxis.set_minor_locator(NullLocator())
    set_ticks(ax.xaxis, {size: f"{size:,}" for size in sorted(sizes)[:: 1 + len(sizes) // 9]})
    return 2.6 + (legend(figure, looks.values(), who.title()) if answer["subjects"] > 1 else 0)
