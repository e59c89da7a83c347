"""``key``: the truth and other roles from a second table."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from errshape.data import Integers, Mask, listed
from errshape.data.roles import name_key
from errshape.data.spelling import NO_ANSWER, label_key
from errshape.data.trials import OWN
from errshape.errors import InputError, option
from errshape.reading.coded import Coded
from errshape.reading.layouts.columns import Header
from errshape.reading.parsed_input import Key, ParsedInput


class _NoJoinError(InputError):
    """An input has nothing to do with the key, which is no fault if it has its own truth."""


def join_key(
    parsed: ParsedInput,
    header: Header,
    key: Key,
    choices: Sequence[Mask],
    place: Callable[[int], str],
) -> None:
    """The key's roles replace the input's. ``choices`` are ever fewer rows that may be trials."""
    try:
        if "image" in key.columns and "image" in parsed.columns:
            rows, how = _by_image(parsed, key, choices[-1], place), "on the image"
        else:
            rows, how = _by_row(parsed, header, key, choices), "row by row"
            parsed.columns["image"] = Coded.numbered(rows, "row")
    except _NoJoinError as error:
        if "truth" not in parsed.columns:
            raise InputError(str(error)) from error
        parsed.unjoined = str(error)
        return
    _take_rows(parsed, key, rows, how)


def add_key_columns(parsed: ParsedInput, key: Key) -> None:
    """The same for an input that names all its items, and whose rows are all trials."""
    if "image" not in key.columns:
        raise InputError(f"The key {key.origin.path} needs a column `item` that names the items.")
    rows = _by_image(parsed, key, np.ones(len(parsed), bool), lambda _: "Its items")
    _take_rows(parsed, key, rows, "on the item")


def _take_rows(parsed: ParsedInput, key: Key, rows: Integers, how: str) -> None:
    roles = [role for role in key.columns if role != "image"]
    for role in roles:
        column = key.columns[role]
        codes = np.append(column.codes.astype(np.int32), len(column.names))[rows]
        parsed.columns[role] = Coded.of(codes, [*column.texts(), ""])
    parsed.applied.add(key)
    parsed.found |= key.found
    parsed.describe(f"{', '.join(roles).replace(OWN, '')} from the key, joined {how}")


def _by_image(parsed: ParsedInput, key: Key, rows: Mask, place: Callable[[int], str]) -> Integers:
    image, known = parsed.columns["image"], key.columns["image"]
    found = pc.index_in(image.names, known.names.take(known.codes)).fill_null(-1)
    places = found.to_numpy()[image.codes]
    if "response" in parsed.columns:
        rows = rows & parsed.columns["response"].where(lambda t: label_key(t) not in NO_ANSWER)
    if (places < 0).all():
        raise _NoJoinError(
            f"None of its images ({listed(image.distinct(), 3)}) is in the key {key.origin.path} "
            f"({listed(known.distinct(), 3)}). Names must agree exactly; `extract=` takes a part."
        )
    # A key may give the truth of only some images. The others' rows are then pointed out.
    if "truth" not in key.columns and (absent := rows & (places < 0) & ~image.holds("")).any():
        raise InputError(
            f"{place(int(absent.argmax()))}: The key {key.origin.path} lacks "
            f"{listed(image.take(absent).distinct(), 3)}. Add them to it, or leave their rows "
            "out with `where=`."
        )
    return places


def _by_row(parsed: ParsedInput, header: Header, key: Key, choices: Sequence[Mask]) -> Integers:
    # A column that both have, and whose cells do not recur, names the stimulus.
    shared = [
        name
        for at, name in enumerate(header.names)
        if len(set(theirs := key.others.get(name_key(name), ()))) == len(theirs)
        and any(ours != their for ours, their in zip(header.values(at), theirs, strict=False))
    ]
    both = [name for name in header.names if name_key(name) in key.others]
    advice = f" Both have {listed(both, 3)}." if both else ""
    if "image" in parsed.columns or "image" in key.columns:
        has, lacks = ("It", "the key") if "image" in parsed.columns else ("The key", "it")
        raise _NoJoinError(
            f"{has} has an image column and {lacks} has none, so they cannot be joined. Name it "
            "in both with `image=`, or give `image=''` to join them row by row."
        )
    if shared:
        raise _NoJoinError(
            f"Its column '{shared[0]}' differs from the key's, so their rows may be in another "
            f"order. If it names the stimulus, give {option('image', shared[0])}. If not, "
            "remove it from the key."
        )
    for rows in choices:
        if rows.sum() == key.rows:
            return np.where(rows, np.cumsum(rows) - 1, -1)
    raise _NoJoinError(
        f"It has {choices[-1].sum():,} rows and the key {key.origin.path} has {key.rows:,}, so "
        "they cannot be joined row by row. Give both an image column, or write NA where there "
        f"is no response.{advice}"
    )
