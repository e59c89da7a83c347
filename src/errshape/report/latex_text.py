"""Any text as LaTeX that prints it, under pdfLaTeX, XeLaTeX and LuaLaTeX, with no package."""

import re
import unicodedata

from markupsafe import Markup

from errshape.report.wording import MINUS, UNDEFINED, cell, text_of

GLYPH = (
    r"\providecommand{\glyph}[2]{\ifdefined\Umathcode"
    r'\iffontchar\font"#2 #1\else[U+#2]\fi\else[U+#2]\fi\allowbreak}'
)
"""Prints a character if the engine and the font have it, and otherwise its code point."""
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_MATHS = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)),
    **{"∞": "infty", "±": "pm", "→": "to", "≤": "le", "≥": "ge", "≈": "approx", "·": "cdot"},
    "\N{MULTIPLICATION SIGN}": "times",
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a row's end, a bracket or a star would be read as its argument.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"$\\{name}$" for character, name in _MATHS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{PRIME}": "$'$",
    "\xa0": "~",
    MINUS: "$-$",
    UNDEFINED: r"\textendash{}",
}
_IN_EVERY_ENGINE = "“”…°ßæÆøØœŒłŁ\N{EM DASH}\N{LEFT SINGLE QUOTATION MARK}\u2019"
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308", "`'^~=u.\"", strict=True))
_ACCENTS |= dict(zip("\u030a\u030b\u030c\u0327", "rHvc", strict=True))
_LONG_RUN = re.compile(r"\S{15,}")


def escaped(value: object, *, breakable: bool = False) -> str:
    r"""Any cell as LaTeX. With ``breakable``, a long word may be broken across lines.

    Examples
    --------
    >>> print(escaped("vit_l & 5% → ∞"))
    vit\_l \& 5\% $\to$ $\infty$
    """
    shown = cell(value)
    text = unicodedata.normalize("NFC", text_of(shown))
    pieces = list(map(_character, text))
    for run in _LONG_RUN.finditer(text) if breakable else ():
        unbroken = 0
        for place in range(run.start(), run.end() - 1):
            unbroken += 1
            if text[place] in "_/-…" or unbroken == 10:
                pieces[place] += r"\allowbreak{}"
                unbroken = 0
    text = re.sub("-(?=-)", "-{}", "".join(pieces))
    return rf"\textbf{{{text}}}" if isinstance(shown, Markup) and shown.startswith("<b>") else text


def printed_length(text: str) -> int:
    """In characters, where one that is printed as its code point takes ten."""
    return sum(10 if _character(each).startswith(r"\glyph") else 1 for each in text)


def with_definitions(source: str) -> str:
    r"""A file's text, with ``\glyph`` defined after its first line if it is used."""
    return source.replace("\n", f"\n{GLYPH}\n", 1) if r"\glyph{" in source else source


def _character(character: str) -> str:
    if character in _ESCAPES or character.isascii() or character in _IN_EVERY_ENGINE:
        return _ESCAPES.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return rf"\glyph{{{character}}}{{{ord(character):04X}}}"
