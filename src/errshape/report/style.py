"""How every figure looks: its settings, a colour a system, and labels that stay text."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure

WIDTH = 7.2
"""Inches: the two columns of a journal page."""
TITLE_SIZE = 8.5
TEXT_SIZE = 8.0
SMALL_SIZE = 7.0
INK = "#1a1a1a"
GREY = "#767676"
PALE = "#a0a0a0"
FAINT = "#e4e4e4"

# Okabe and Ito's colours without their yellow, which is lost on white. Then three that stay as far
# from those, and from each other, under simulated protanopia and deuteranopia.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#7A3E00", "#A3D9B1"),
)
# Their number shares no factor with the colours', so 90 systems differ in one or the other.
MARKERS = ("o", "s", "^", "v", "X", "*", "<", ">", "P", "p")

_FONT = "DejaVu Sans"
_WIDER_FONTS = (
    *("Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Microsoft YaHei", "Yu Gothic"),
    *("Malgun Gothic", "Arial Unicode MS"),
)

_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": [_FONT, "Helvetica", "Arial"],
    "font.size": TEXT_SIZE,
    "text.color": INK,
    "axes.titlesize": TITLE_SIZE,
    "axes.titlelocation": "left",
    "axes.titlepad": 5,
    "axes.titley": 1.0,
    "axes.labelcolor": INK,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": SMALL_SIZE,
    **{f"{axis}tick.labelsize": SMALL_SIZE for axis in "xy"},
    **{f"{axis}tick.color": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2.5 for axis in "xy"},
    # Text stays editable text, and ids do not change from run to run.
    "svg.fonttype": "none",
    "svg.hashsalt": "errshape",
    # Journals refuse Type 3 fonts. Each face takes 0.15 s a file to embed, so none is bold.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """errshape's look, whatever the user's matplotlibrc says. Also a decorator: ``@styled()``."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcParams.update(defaults | _SETTINGS | {"font.family": ["sans-serif", *fonts()[1:]]})
        # A viewer supplies such glyphs to an SVG, and a PDF gets them spelled out.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@cache
def fonts() -> tuple[str, ...]:
    """The font that comes with matplotlib, then installed ones for the scripts that it lacks."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return (_FONT, *(name for name in _WIDER_FONTS if name in installed))


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """A figure, in inches, that lays itself out. Make it and fill it within `styled`."""
    return Figure(figsize=(width, height), layout="constrained")


@dataclass(frozen=True)
class Look:
    """How one system or group is drawn and named."""

    colour: str
    marker: str
    label: str
    """Short enough for a figure; pass it through `plain` to draw it."""


def palette(
    names: Iterable[str], reference: str | None = None, *, groups: Mapping[str, str] | None = None
) -> dict[str, Look]:
    """The look of each name, in the order of drawing, with the reference first and in black.

    With ``groups`` (each name's group), the groups get looks too, and the members of one share
    its colour.
    """
    group_of = {name: (groups or {}).get(name, name) for name in names}
    home = group_of.get(reference, reference) if reference is not None else None
    others = [group for group in dict.fromkeys(group_of.values()) if group != home]
    labels = shortened([*group_of, *group_of.values()])
    looks: dict[str, Look] = {}
    if home is not None and home in group_of.values():
        looks[home] = Look(INK, "D", labels[home])
    for index, group in enumerate(others):
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        looks[group] = Look(colour, marker, labels[group])
    ordered = {}
    for group, look in looks.items():
        ordered[group] = look
        members = [name for name in group_of if group_of[name] == group and name not in looks]
        for name in sorted(members, key=lambda name: name != reference):
            ordered[name] = Look(look.colour, look.marker, labels[name])
    return ordered


def shortened(names: Iterable[str], most: int = 34) -> dict[str, str]:
    """Each name in about ``most`` characters, cut so that different names stay different."""
    whole = {name: visible(name) for name in names}

    def cut(head: int) -> dict[str, str]:
        tail = most - 1 - head
        return {
            name: text if len(text) <= most else f"{text[:head]}…{text[len(text) - tail :]}"
            for name, text in whole.items()
        }

    cuts = (cut(head) for head in (most - 1, most // 2, 0))
    labels = max(cuts, key=lambda labels: len(set(labels.values())))
    uses, met = Counter(labels.values()), Counter[str]()
    for name, label in labels.items():
        if uses[label] > 1:
            met[label] += 1
            labels[name] = f"{label} ({met[label]})"
    return labels


def visible(text: object) -> str:
    """Text with its control characters written out, as in ``a\\tb``."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if _is_control(each) else each for each in text)


def plain(text: object) -> str:
    """A user's label as matplotlib must be given it, so that ``$`` does not start a formula."""
    return visible(text).replace("$", r"\$")


def _is_control(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    breaks_xml = character in "\ufffe\uffff"
    return reorders or breaks_xml or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
