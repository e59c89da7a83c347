"""What the fonts can do: how wide a label is, and which characters they lack."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from errshape.report.style import SMALL_SIZE, fonts


def text_width(text: str, size: float = SMALL_SIZE) -> float:
    """Inches that a line of text takes, found without drawing it."""
    return sum(map(_advance, text)) * size / 72


def widest(texts: Iterable[str], size: float = SMALL_SIZE) -> float:
    return max((text_width(text, size) for text in texts), default=0.0)


def spell_out_missing(figure: Figure) -> bool:
    """Write characters that no font has as code points, so that labels stay distinct in a PDF.

    Returns whether there were any.
    """
    texts = figure.findobj(Text)
    used = set("".join(text.get_text() for text in texts)) - {"\n"}
    spelling = {ord(each): f"[U+{ord(each):04X}]" for each in used if not _is_drawable(each)}
    for text in texts:
        text.set_text(text.get_text().translate(spelling))
    return bool(spelling)


def _font(family: str) -> FT2Font:
    properties = font_manager.FontProperties(family=[family])
    return font_manager.get_font(font_manager.findfont(properties))


@cache
def _is_drawable(character: str) -> bool:
    return any(_font(family).get_char_index(ord(character)) for family in fonts())


@cache
def _advance(character: str) -> float:
    """Width in ems. Characters from another font are taken to be square."""
    font = _font(fonts()[0])
    if not font.get_char_index(ord(character)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
