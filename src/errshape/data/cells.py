"""Text in a CSV cell that a spreadsheet must not run as a formula, and the way back."""

import re

_RISKY = ("=", "+", "-", "@", "\t", "\r", "'")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def guarded(text: str) -> str:
    """``text`` behind an apostrophe if it starts like a formula. Plain numbers stay numbers.

    Examples
    --------
    >>> guarded("=1+1"), guarded("-6"), guarded("cat")
    ("'=1+1", '-6', 'cat')
    """
    return f"'{text}" if text.startswith(_RISKY) and not _NUMBER.fullmatch(text) else text


def restored(text: str) -> str:
    """The text that `guarded` was given. Any other leading apostrophe is part of the label.

    Examples
    --------
    >>> restored("'=1+1"), restored("'tis")
    ('=1+1', "'tis")
    """
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
