"""Figures with a row for each system: rankings, comparisons and sampling noise."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from errshape.report.figures.sheet import ABOVE, BELOW, LINE, Sheet, in_rows, marks
from errshape.report.lettering import widest
from errshape.report.style import FAINT, GREY, INK, PALE, TEXT_SIZE, Look, styled
from errshape.report.terms import title
from errshape.stats.ranking import LEVEL

GAP = 0.24
MARGIN = 0.16


@styled()
def ranking(table: pd.DataFrame, looks: Mapping[str, Look], measures: Sequence[str]) -> Figure:
    """A panel for each measure, with the systems in the order of the first."""
    table = table.dropna(subset="value")
    parts = [table[table["measure"] == measure].sort_values("rank") for measure in measures]
    names = list(dict.fromkeys(name for part in parts for name in part["system"]))
    sheet = Sheet()
    axes = named_rows(sheet, [looks[name] for name in names], len(parts))
    for ax, measure, part in zip(axes, measures, parts, strict=True):
        ax.set_title(title(measure))
        ax.axvline(part["value"].iloc[0], color=GREY, linewidth=0.5, linestyle=":")
        rows = part["system"].map(names.index)
        draw_estimates(
            ax, rows, part, [looks[name] for name in part["system"]], part["tied_with_best"]
        )
    sheet.cursor -= 0.16
    sheet.legend([("First, or not told apart from it", INK, True), ("Reliably behind", INK, False)])
    return sheet.finish()


@styled()
def comparisons(table: pd.DataFrame, looks: Mapping[str, Look], reference: str) -> Figure:
    """Each group's difference from the reference, with the one adjusted for accuracy under it."""
    table = table.dropna(subset="difference").assign(value=table["difference"].dropna())
    names = [name for name in looks if (table["group"] == name).any()]
    both = table["adjusted"].nunique() > 1
    parts = list(table.groupby("measure", sort=False))
    sheet = Sheet()
    pitch = (0.23 if len(names) <= 12 else 0.16) if both else None
    axes = named_rows(sheet, [looks[name] for name in names], len(parts), pitch)
    for ax, (measure, part) in zip(axes, parts, strict=True):
        ax.set_title(title(measure), size=TEXT_SIZE)
        ax.axvline(0, color=INK, linewidth=0.6)
        for adjusted, rows in part.groupby("adjusted"):
            drawn = [looks[name] for name in rows["group"]]
            if adjusted:
                drawn = [replace(look, colour=PALE) for look in drawn]
            places = rows["group"].map(names.index) + both * (0.2 if adjusted else -0.2)
            draw_estimates(ax, places, rows, drawn, rows["q"] < LEVEL)
    sheet.label_rows(f"Difference from {reference}")
    entries = [(f"Differs (q < {LEVEL})", INK, True), ("Not shown to differ", INK, False)]
    sheet.legend(entries + [("Adjusted for accuracy", PALE, True)] * both)
    return sheet.finish()


@styled()
def sampling_noise(blocks: pd.DataFrame, looks: Mapping[str, Look], *, by: str = "group") -> Figure:
    """Each group's measured, null and corrected asymmetry, and its sink strength."""
    blocks = blocks.dropna(subset="asymmetry_p")
    grouped = blocks.assign(rejected=100.0 * (blocks["asymmetry_p"] < LEVEL)).groupby(by)
    names = [name for name in looks if name in grouped.groups]
    means = grouped.mean(numeric_only=True).loc[names]
    alone = (grouped.size().loc[names] == 1).to_numpy()
    drawn, rows = [looks[name] for name in names], np.arange(len(names))
    sheet = Sheet()
    axes = named_rows(sheet, drawn, 3 if alone.all() else 4)

    chance = means["asymmetry_null"]
    axes[0].hlines(rows, chance, means["asymmetry"], color=PALE, linewidth=0.8)
    axes[0].plot(chance, rows, linestyle="", marker="|", color=GREY, markeredgewidth=1.2)
    measures = ["asymmetry", "asymmetry_corrected", "sink_strength", "rejected"]
    for ax, measure in zip(axes, measures, strict=False):
        # A mean of intervals is no interval, so only a lone block shows its own.
        ends = means.reindex(columns=[f"{measure}_low", f"{measure}_high"]).to_numpy(float)
        low, high = np.where(alone[:, None], ends, np.nan).T
        part = pd.DataFrame({"value": means[measure], "low": low, "high": high})
        draw_estimates(ax, rows, part, drawn, np.ones(len(rows), bool))
        ax.update_datalim([(0, 0)])
    axes[0].set(title="Asymmetry", xlim=(-0.05, 1.5), xlabel="Tick: noise alone")
    axes[1].set(title="Corrected for noise", xlim=(-0.05, max(1.5, axes[1].get_xlim()[1])))
    axes[2].set(title="Sink strength")
    for ax in axes[3:]:
        ax.set(title="Beyond noise", xlabel=f"% of blocks, p < {LEVEL}", xlim=(-4, 104))
        ax.axvline(100 * LEVEL, color=GREY, linewidth=0.5, linestyle=":")
    return sheet.finish()


def draw_noise(ax: Axes, block: pd.Series, look: Look) -> None:
    """One block's measured, null and corrected asymmetry, as bars."""
    values = block[["asymmetry", "asymmetry_null", "asymmetry_corrected"]].to_numpy(float)
    ax.bar(range(3), np.nan_to_num(values), 0.6, color=[look.colour, PALE, look.colour])
    ends = block[["asymmetry_corrected_low", "asymmetry_corrected_high"]].to_numpy(float)
    ax.plot([2, 2], ends, color=INK if look.colour != INK else GREY, marker="_")
    for place in np.flatnonzero(np.isnan(values)).tolist():
        ax.text(place, 0.05, "undefined", ha="center", color=GREY)
    ax.set_xticks(range(3), ["Measured", "Noise alone", "Corrected"])
    ax.set(ylabel="Asymmetry", ylim=(0, max(1.5, ax.get_ylim()[1])))


def named_rows(
    sheet: Sheet, looks: Sequence[Look], panels: int, pitch: float | None = None
) -> list[Axes]:
    """Panels that share named rows, numbered from the top."""
    pitch = pitch or (0.2 if len(looks) <= 12 else LINE - 0.01)
    left = widest(look.label for look in looks) + 0.2
    across = -(-panels // -(-panels // 4))
    width = min((sheet.width - left - MARGIN + GAP) / across - GAP, 4.0)
    sheet.width = left + across * (width + GAP) - GAP + MARGIN
    height, axes = pitch * (len(looks) + 0.4), []
    for members in in_rows(range(panels), across):
        top = sheet.cursor + ABOVE
        for row, look in enumerate(looks):
            sheet.text(left - 0.08, top + pitch * (row + 0.7), look.label, ha="right")
        for column in range(len(members)):
            ax = sheet.axes(left + column * (width + GAP), top, width, height)
            ax.set(ylim=(len(looks) - 0.3, -0.7), yticks=[], xmargin=0.08)
            ax.spines["left"].set_visible(False)
            guides = _segments(np.arange(len(looks)), 0, 1)
            ax.plot(*guides, color=FAINT, lw=0.5, zorder=0, transform=ax.get_yaxis_transform())
            axes.append(ax)
        sheet.cursor = top + height + BELOW - 0.2
    sheet.cursor += 0.2
    return axes


def draw_estimates(
    ax: Axes, rows: ArrayLike, table: pd.DataFrame, looks: Sequence[Look], filled: ArrayLike
) -> None:
    """Mark ``value`` in each row, on a line from ``low`` to ``high``."""
    rows, (value, low, high) = np.asarray(rows), table[["value", "low", "high"]].to_numpy(float).T
    styles: dict[tuple[Look, bool], list[int]] = {}
    for index, (look, solid) in enumerate(zip(looks, np.asarray(filled), strict=True)):
        # The row names the system, and only a circle shows well whether it is filled.
        styles.setdefault((Look(look.colour, "o", ""), bool(solid)), []).append(index)
    if np.isfinite(low).any():
        ax.hlines(rows, low, high, colors=[look.colour for look in looks], linewidth=1.0)
    for (look, solid), chosen in styles.items():
        ax.plot(value[chosen], rows[chosen], **marks(look, filled=solid), zorder=3)


def _segments(rows: ArrayLike, start: float, end: float) -> tuple[ArrayLike, ArrayLike]:
    """A horizontal line in each row, as one broken line."""
    return np.tile([start, end, np.nan], np.size(rows)), np.repeat(rows, 3)
