"""Numbers, names and lists as they stand in a sentence."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from markupsafe import Markup

from errshape.errors import as_flags
from errshape.report.labels import shortened, visible

MINUS = "\N{MINUS SIGN}"
UNDEFINED = "\N{EN DASH}"
_NUMBER = re.compile(rf"[-+{MINUS}]?[\d,.]+(e.\d+)?%?(\s\[.*\])?|{UNDEFINED}|")


def say(template: str, *values: object, **named: object) -> Markup:
    """Fill a sentence. The template is ours and may hold HTML; what is filled in stays text."""
    return Markup(template).format(*values, **named)


def number(value: float, digits: int = 3) -> str:
    """A number to some significant digits, with its trailing zeros."""
    if math.isnan(value):
        return UNDEFINED
    if value == 0 or math.isinf(value):
        text = f"{value + 0:g}"
    elif not 1e-4 <= abs(value) < 1e9:
        text = f"{value:.{digits - 1}e}"
    else:
        decimals = digits - 1 - math.floor(math.log10(abs(value)))
        text = f"{value:,.{max(decimals, 0)}f}"
    return text.replace("-", MINUS)


def fixed(value: float, decimals: int = 2) -> str:
    if math.isnan(value):
        return UNDEFINED
    return f"{round(value, decimals) + 0:,.{decimals}f}".replace("-", MINUS)


def percent(share: float) -> str:
    """A share, never rounded to all or to nothing."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:,.0%}"


def chance(value: float, symbol: str = "p") -> str:
    """A p or q value with its symbol."""
    relation = "<\xa00.001" if value < 0.001 else f"=\xa0{value:.{3 if value < 0.1 else 2}f}"
    return f"{symbol}\xa0{relation}"


def estimate(value: float, low: float, high: float, decimals: int = 2) -> str:
    """A value, with its 95% interval where it has one."""
    if math.isnan(low) or math.isnan(high):
        return fixed(value, decimals)
    return f"{fixed(value, decimals)} [{fixed(low, decimals)},\xa0{fixed(high, decimals)}]"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def joined(parts: Iterable[str], most: int | None = None, word: str = "and") -> Markup:
    """``a, b and c``, or ``a, b and 5 others``."""
    items = list(parts)
    if most is not None and len(items) > most + 1:
        items = [*items[:most], counted(len(items) - most, "other")]
    if len(items) < 2:
        return Markup("").join(items)
    return say("{} {} {}", Markup(", ").join(items[:-1]), word, items[-1])


def paragraph(*sentences: str) -> Markup:
    return Markup(" ").join(filter(None, sentences))


def lines(*parts: str) -> Markup:
    """Sentences that each start a line."""
    return Markup(" <br>").join(filter(None, parts))


def aside(text: str) -> Markup:
    """What a quick reader may skip."""
    return say('<span class="aside">{}</span>', text) if text else Markup()


def text_of(text: str) -> str:
    """What a reader sees of a text that may hold markup."""
    return text.striptags() if isinstance(text, Markup) else text


def reads_as_number(text: str) -> bool:
    """Whether a cell belongs in a column of numbers."""
    return bool(_NUMBER.fullmatch(text))


def quoted(label: str) -> str:
    """A name in a sentence. For a class, `View.quoted` keeps it distinct from the others."""
    return f"“{shortened([label], 40)[label]}”"


def sentence(note: str) -> str:
    """A table's note as a sentence. A first word that may be a name or an option keeps its case."""
    text = visible(as_flags(note)).strip()
    if re.match(r"[a-z][a-z-]*([ ,:]|$)", text):
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") or not text else f"{text}."


def cell(value: object) -> str:
    """Any value of a table, as text."""
    if isinstance(value, str):
        return value if isinstance(value, Markup) else visible(as_flags(value))
    if pd.isna(value):
        return UNDEFINED
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return fixed(int(value), 0)
    return number(float(value)) if isinstance(value, float | np.floating) else visible(value)
