"""How every figure looks: its settings, and a colour and a marker for each system."""

import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import matplotlib as mpl

from errshape.report.labels import shortened

WIDTH = 7.2
"""Inches: the two columns of a journal page."""
NARROW = 3.5
"""Inches: one column."""
TICK_SIZE = 7
FONT = "DejaVu Sans"
INK = "#1a1a1a"
GREY = "#767676"
PALE = "#a0a0a0"
FAINT = "#e4e4e4"

# Okabe and Ito's colours, which stay apart in colour blindness, without the yellow that is lost on
# white. Then four more that are far from those and from each other.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#6A2FD0", "#6B4A12", "#8CC808", "#A80840"),
)
MARKERS = ("o", "s", "^", "p", "v", "X", "<", "P", ">", "*")
DASHES = ("-", "--", ":", "-.")
_MARKER_SIZES = {"D": 4.2, "s": 4.4, "*": 7.5, "X": 5.6, "P": 5.6, "p": 5.6}

_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": [FONT, "Helvetica", "Arial"],
    "font.size": 8,
    **dict.fromkeys(["axes.titlesize", "figure.titlesize"], 8.5),
    **dict.fromkeys(["legend.fontsize", "xtick.labelsize", "ytick.labelsize"], TICK_SIZE),
    **{f"{part}color": INK for part in ("text.", "axes.label", "axes.edge", "xtick.", "ytick.")},
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
    **{f"{axis}tick.major.{length}": 2.5 for axis in "xy" for length in ("size", "pad")},
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    **dict.fromkeys(["legend.handlelength", "legend.columnspacing"], 1.2),
    "legend.handletextpad": 0.4,
    "figure.constrained_layout.wspace": 0.04,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    # Every number on an axis is written in full, since `fix_ticks` keeps no offset.
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-99, 99),
    # Text stays editable text, and ids do not change from run to run.
    "svg.fonttype": "none",
    "svg.hashsalt": "errshape",
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """errshape's look, whatever the user's matplotlibrc says. Also a decorator: ``@styled()``."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcParams.update(defaults | _SETTINGS)
        # A viewer supplies such glyphs to an SVG, and a PDF gets them spelled out.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@dataclass(frozen=True)
class Look:
    """How one system or group is drawn and named."""

    colour: str
    """No two systems have exactly the same, so the colour of a mark tells whose it is."""
    marker: str
    label: str
    """Short enough for a figure; pass it through `plain` to draw it."""
    dashes: str = "-"
    filled: bool = True
    group: str = ""

    def points(self, scale: float = 1.0) -> dict[str, Any]:
        """Keywords that make ``Axes.plot`` draw its markers."""
        return {
            "linestyle": "",
            "marker": self.marker,
            "color": self.colour,
            "markersize": _MARKER_SIZES.get(self.marker, 5.0) * scale,
            "markerfacecolor": self.colour if self.filled else "white",
            "markeredgewidth": 0.4 * scale if self.filled else 0.7,
        }

    def curve(self, scale: float = 1.0, width: float = 0.8) -> dict[str, Any]:
        """The same, with a line through the markers."""
        return self.points(scale) | {"linestyle": self.dashes, "linewidth": width}


def palette(
    names: Iterable[str],
    reference: str | None = None,
    *,
    groups: Mapping[str, str] | None = None,
) -> dict[str, Look]:
    """The look of each name, in the order of drawing, with the reference first and in black.

    Colours are dealt out in the names' order. After ten they come again, with other markers and
    dashes. With ``groups`` (each name's group), the groups get the looks, and members share them.
    """
    group_of = {name: (groups or {}).get(name, name) for name in names}
    home = group_of.get(reference, reference) if reference is not None else None
    labels = shortened([*group_of, *group_of.values()])
    looks: dict[str, Look] = {}
    taken, turns = {INK}, count()
    ordered = sorted(dict.fromkeys(group_of.values()), key=lambda group: group != home)
    for group in ordered:
        look = Look(INK, "D", labels[group], group=group)
        if group != home:
            lap, hue = divmod(next(turns), len(COLOURS))
            look = replace(
                look,
                colour=_own(COLOURS[hue], group, taken),
                marker=MARKERS[(hue + lap) % len(MARKERS)],
                dashes=DASHES[lap % len(DASHES)],
            )
        looks[group] = look
        members = [name for name in group_of if group_of[name] == group and name not in ordered]
        for name in sorted(members, key=lambda name: name != reference):
            colour = INK if name == reference else _own(look.colour, name, taken)
            looks[name] = replace(look, colour=colour, label=labels[name])
    return looks


def _own(colour: str, name: str, taken: set[str]) -> str:
    """The colour, changed by less than the eye can see, so that nothing else has it."""
    first = zlib.crc32(name.encode(errors="replace"))
    for step in range(first, first + 511):
        bits = step % 511 + 1
        own = f"#{int(colour[1:], 16) ^ (bits >> 6 << 16 | (bits >> 3 & 7) << 8 | bits & 7):06x}"
        if own not in taken:
            break
    taken.add(own)
    return own


def key_of(systems: Collection[str], looks: Mapping[str, Look]) -> list[Look]:
    """A legend's entries for some systems. Several of one group go by its name."""
    drawn: dict[str, list[str]] = {}
    for name, look in looks.items():
        if name in systems:
            drawn.setdefault(look.group or name, []).append(name)
    return [looks[names[0] if len(names) == 1 else group] for group, names in drawn.items()]
