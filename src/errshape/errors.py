"""The errors that errshape raises on purpose. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class ErrshapeError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(ErrshapeError, ValueError):
    """The input or the call is wrong. The message names the place and the remedy."""


class ConvergenceError(ErrshapeError, RuntimeError):
    """A solver stopped before it met its tolerance."""


class MissingExtraError(ErrshapeError, ImportError):
    """An optional dependency is not installed."""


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
