"""Labels along an axis as plain texts. Matplotlib's own ticks take five times as long to draw."""

from collections.abc import Iterable, Mapping

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator
from matplotlib.transforms import offset_copy

from errshape.report.labels import plain
from errshape.report.lettering import widest

GAP = 3
"""Points between an axis and the names along it."""


def set_ticks(axis: Axis, labels: Mapping[float, str]) -> None:
    """As ``Axis.set_ticks``, which would make every tick at once."""
    axis.set_major_locator(FixedLocator(list(labels)))
    axis.set_major_formatter(FixedFormatter(list(labels.values())))


def write_names(axis: Axis, names: Mapping[float, str], size: float, turn: float = 0) -> None:
    """Write the user's names at their places along an axis, in place of its ticks."""
    _write(axis, {place: plain(name) for place, name in names.items()}, size, turn, GAP)


def fix_ticks(panels: Iterable[Axes]) -> None:
    """Turn the ticks of finished panels into texts, and one line of marks for each axis."""
    every = [axis for ax in panels if ax.axison for axis in (ax.xaxis, ax.yaxis)]
    # Panels may share their ticks, so all are read before any is changed.
    for axis, labels in [(axis, _tick_labels(axis)) for axis in every]:
        ax, vertical, tick = axis.axes, axis is axis.axes.yaxis, axis.majorTicks[0]
        if labels:
            along, across = list(labels), [0] * len(labels)
            marks = Line2D(across, along) if vertical else Line2D(along, across)
            marks.update_from(tick.tick1line)
            ax.add_artist(marks).set(in_layout=False, clip_on=False)
            gap = tick.get_tick_padding() + tick.get_pad()  # type: ignore[func-returns-value, operator]
            size, turn = float(tick.label1.get_fontsize()), tick.label1.get_rotation()
            _write(axis, labels if tick.label1.get_visible() else {}, size, turn, gap)
        # A label that has its place needs no search for one.
        x, y = (-axis.labelpad, 0) if vertical else (0, -axis.labelpad)
        beside = offset_copy(ax.transAxes, ax.get_figure(root=True), x, y, "points")
        axis.set_label_coords(0.5 * (not vertical), 0.5 * vertical, beside)
        axis.set_visible(bool(axis.get_label_text()))
    for axis in every:
        axis.axes.spines[:].set_in_layout(False)


def _tick_labels(axis: Axis) -> dict[float, str]:
    places, formatter = axis.get_majorticklocs(), axis.get_major_formatter()
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    labels = zip(places, formatter.format_ticks(list(places)), strict=True)
    return {place: text for place, text in labels if low - slack <= place <= high + slack}


def _write(axis: Axis, texts: Mapping[float, str], size: float, turn: float, gap: float) -> None:
    ax, vertical = axis.axes, axis is axis.axes.yaxis
    beside, va, ha = (ax.get_yaxis_text1_transform if vertical else ax.get_xaxis_text1_transform)(
        gap
    )
    longest = max(texts.values(), key=lambda text: widest([text], size), default="")
    ends = () if vertical or turn or not texts else (min(texts), max(texts))
    for place, label in texts.items():
        x, y = (0, place) if vertical else (place, 0)
        text = ax.text(x, y, label, transform=beside, size=size, va=va, ha=ha, rotation=turn)
        text.set(in_layout=label == longest or place in ends, usetex=False)
    axis.set_major_locator(NullLocator())
    lines = longest.count("\n") + 1
    axis.labelpad += gap + (72 * widest([longest], size) if vertical or turn else lines * size)
