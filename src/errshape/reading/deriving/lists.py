"""Answers that a program saved inside a list."""

from ast import literal_eval
from contextlib import suppress

import pyarrow.compute as pc

from errshape.data.spelling import tidy
from errshape.reading.coded import Coded, cell_text


def without_lists(column: Coded) -> Coded:
    return column.renamed(element) if pc.starts_with(column.names, "[").true_count else column


def element(text: str) -> str:
    """A list of one as its element. Text that is no list in Python or JSON stays as it is.

    Examples
    --------
    >>> [element(text) for text in ("['ash']", "[]", "[p]", "[1, 2]")]
    ['ash', '', '[p]', '[1, 2]']
    """
    if not text.startswith("["):
        return text
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = literal_eval(text)
        while isinstance(value, list) and len(value) < 2:
            value = value[0] if value else None
        if not isinstance(value, list | tuple | dict | set):
            return tidy(cell_text(value))
    return text
