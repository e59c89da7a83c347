"""The refusals that reading tells apart from other wrong input."""

from errshape.data import MAX_CLASSES
from errshape.errors import InputError

MAX_BYTES = 4 * 10**9
ONE_BY_ONE = "These files must be read one by one."
"""Sends files that were joined for speed back to be read singly. No user sees it."""


class NoTrialsError(InputError):
    """An input holds something else than trials. In a folder, it is skipped and listed."""


class SeveralSystemsError(InputError):
    """An input that was given as one system holds several."""


class TooManyClassesError(InputError):
    """More classes than any analysis takes."""


class NoSuchSheetError(InputError):
    """A workbook lacks the sheet that was named."""


def check_classes(classes: int, where: str) -> None:
    if classes > MAX_CLASSES:
        raise TooManyClassesError(
            f"{where} has over {MAX_CLASSES:,} classes, which is the limit. If these are ids, "
            "name the column of true classes with `truth=`."
        )


def check_size(unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(
            f"It holds over {MAX_BYTES / 1e9:g} GB unpacked, which is the limit for one file. "
            "Split it, or leave out the columns that errshape does not read."
        )
