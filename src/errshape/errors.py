"""The errors that errshape raises on purpose, and how any message or note names an option.

A message names an option as a Python keyword between backticks: "give `labels=`", or with a value,
"give `rows='truth'`". It is raised and stored so, and `as_flags` rewords it for the command line.
"""

import os
import re
import shlex
from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

_TEXT = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_OPTION = re.compile(rf"`([a-z_]+)=(True|[\d.]*|{_TEXT}|\[{_TEXT}(?:, {_TEXT})*\])`")

Advice = dict[str, str | bool | list[str]]
"""Keywords of reading, with their values."""


class ErrshapeError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(ErrshapeError, ValueError):
    """The input or the call is wrong. The message names the place and the remedy.

    Attributes
    ----------
    message
        What is wrong, without the advice.
    advice
        Keywords to add to the call, where the input itself shows which; else empty.

    Examples
    --------
    >>> error = InputError("It has no responses.", {"response": "key_resp.keys"})
    >>> print(error)
    It has no responses. Try `response='key_resp.keys'`.
    """

    def __init__(self, message: str, advice: Advice | None = None) -> None:
        super().__init__(message)
        self.message, self.advice = message, advice or {}

    def __str__(self) -> str:
        keywords = " ".join(f"`{keyword}={value!r}`" for keyword, value in self.advice.items())
        return f"{self.message} Try {keywords}." if keywords else self.message


class ConvergenceError(ErrshapeError, RuntimeError):
    """A solver stopped before it met its tolerance."""


class MissingExtraError(ErrshapeError, ImportError):
    """An optional dependency is not installed."""


def option(keyword: str, value: str) -> str:
    """An option with a value that comes from the user's data, for use in a message."""
    return f"`{keyword}={str(value)!r}`"


def flags(keyword: str, value: object) -> list[str]:
    """An option as the words of a command."""
    name = f"--{keyword.replace('_', '-')}"
    if value is True:
        return [name]
    texts = map(str, value if isinstance(value, list) else [value])
    return [w for text in texts for w in ([f"{name}={text}"] if text[:1] == "-" else [name, text])]


def command_text(words: Iterable[str]) -> str:
    """Words as a shell takes them. Windows' command prompt knows only double quotes."""
    if os.name != "nt":
        return shlex.join(words)
    quoted = ((word, word.replace('"', '""')) for word in words)
    return " ".join(w if re.fullmatch(r"[\w.:/\\-]+", w) else f'"{inner}"' for w, inner in quoted)


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in a message."""
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]


def as_flags(message: str) -> str:
    """A message or a note, with its options as they are typed on the command line.

    Examples
    --------
    >>> as_flags(f"Give `trials_per_class=`, `by_subject=True` or {option('where', 'rt!=')}.")
    "Give --trials-per-class, --by-subject or --where 'rt!='."
    """

    def flag(found: re.Match[str]) -> str:
        with suppress(SyntaxError, ValueError):
            return command_text(flags(found[1], literal_eval(found[2] or "True")))
        return found[0]

    return _OPTION.sub(flag, message)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports of optional packages, so that a missing one names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the package '{error.name}', which comes with errshape's '{extra}' extra. "
            f'In a clone of errshape, run: pip install ".[{extra}]"'
        ) from error
