"""What the fonts can do: how wide a label is, and which font has each of its characters."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
from fontTools.ttLib import TTFont
from matplotlib.artist import Artist
from matplotlib.font_manager import FontEntry, FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

from errshape.report.labels import plain, shortened
from errshape.report.style import FONT


def font_size(setting: Any) -> float:
    """The points that a setting such as ``legend.fontsize`` stands for in the current style."""
    return FontProperties(size=mpl.rcParams[setting]).get_size_in_points()


def widest(texts: Iterable[str], size: float) -> float:
    """Inches that the longest of some lines takes, found without drawing them."""
    return max(map(_ems, texts), default=0.0) * size / 72


def fitted_text(names: Iterable[str], inches: float, size: float) -> dict[str, str]:
    """Each name, cut where need be to fit a width."""
    return shortened(names, inches, lambda text: widest([text], size))


def add_fonts(artist: Artist) -> set[str]:
    """Give texts the installed fonts for characters that their own lacks. Returns the rest."""
    missing = set()
    for text in artist.findobj(Text):
        if not (label := text.get_text()).isascii():
            own = get_font(findfont(text.get_fontproperties()))
            found = {each: _family(each) for each in label if not own.get_char_index(ord(each))}
            missing |= {each for each, family in found.items() if not family} - {"\n"}
            families = dict.fromkeys([*text.get_fontfamily(), *filter(None, found.values())])
            text.set_fontfamily(list(families))
    return missing


def all_truetype(artist: Artist) -> bool:
    """Whether its fonts have TrueType outlines. matplotlib would embed others as if they had."""
    families = {name for text in artist.findobj(Text) for name in text.get_fontfamily()}
    return all(map(_is_truetype, families))


@cache
def _is_truetype(family: str) -> bool:
    with TTFont(str(findfont(FontProperties(family=[family]))), fontNumber=0, lazy=True) as font:
        return "glyf" in font


def spell_out_missing(artist: Artist, missing: set[str]) -> None:
    """Write some characters as code points, so that labels stay distinct without them."""
    codes = {ord(each): f"[U+{ord(each):04X}]" for each in missing}
    whole = {
        text: text.get_text().replace(r"\$", "$").translate(codes)
        for text in artist.findobj(Text)
        if missing & set(text.get_text())
    }
    short = shortened(whole.values(), 24)
    for text, spelled in whole.items():
        text.set(text=plain(short[spelled]), in_layout=True)


@cache
def _family(character: str) -> str:
    """An installed font that has a character, sans-serif if possible; empty if there is none."""
    for font in sorted(fontManager.ttflist, key=_preference):
        # A "last resort" font has one placeholder for each script.
        usable = "resort" not in font.name.lower() and Path(font.fname).is_file()
        if usable and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return ""


def _preference(font: FontEntry) -> tuple[bool, bool, bool, str]:
    return font.name != FONT, font.weight != 400, "Sans" not in font.name, font.name


def _ems(text: str) -> float:
    """A line's width, with room for `spell_out_missing`: 4.5 ems a code point, and 15 in all."""
    width, missing = sum(map(_advance, text)), sum(not _family(each) for each in text)
    return max(width, min(width + 4.5 * missing, 15))


@cache
def _advance(character: str) -> float:
    """Width in ems. Characters from another font are taken to be square."""
    font = get_font(findfont(FontProperties(family=[FONT], style="normal", weight="normal")))
    if not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
