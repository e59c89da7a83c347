"""Arrays of labels as `Trials`, without the reader, where it would have nothing to decide.

This is only a short cut. Labels with two spellings, missing truths and responses that are no class
go to the reader, which accounts for them and says what is wrong.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from errshape.data.arrays import Integers, Mask, as_array
from errshape.data.codes import narrowed
from errshape.data.confusion import MAX_CLASSES
from errshape.data.labels import label_order, label_text
from errshape.data.pairs import has_scores, is_pair, is_scale, label_pair, same_truths
from errshape.data.spelling import MISSING, lists_of_answers, spellings, tidy
from errshape.data.trials import Source, Trials
from errshape.errors import InputError


def plain_trials(systems: Mapping[Any, Any], *, numbered: bool) -> Trials | None:
    """The trials of systems that each give ``(y_true, y_pred)`` for one list of items, or None.

    With ``numbered``, an item's place in the list is its name.

    Examples
    --------
    >>> plain_trials({"a": ([0, 1], [0, 0]), "b": ([0, 1], [1, 1])}, numbered=True)
    Trials: 4 trials, 2 systems, 1 experiments, 2 classes
    >>> plain_trials({"a": (["cat", "dog"], ["Cat", "dog"])}, numbered=True) is None
    True
    """
    names = [label_text(name) for name in systems]
    if not _are_plain(names) or (found := plain_codes(list(systems.values()))) is None:
        return None
    classes, truth, responses = found
    size, order = len(truth), pd.Index(sorted(names, key=label_order), dtype=str)
    columns = {
        "system": (order.get_indexer(names).astype(np.int16).repeat(size), order),
        "truth": (np.tile(truth, len(names)), classes),
        "response": (np.concatenate(responses), classes),
    }
    if numbered:
        places = np.arange(size, dtype=np.int32)
        columns["image"] = np.tile(places, len(names)), pd.RangeIndex(size)
    table = {
        name: pd.Categorical.from_codes(*coded, validate=False) for name, coded in columns.items()
    }
    sources = tuple(
        Source(
            path=f"<{name}>",
            layout="trials",
            understood="pair of label arrays",
            rows=size,
            used=size,
        )
        for name in names
    )
    return Trials(pd.DataFrame(table, copy=False), sources=sources)


def plain_codes(given: Sequence[Any]) -> tuple[pd.Index, Integers, list[Integers]] | None:
    """The classes, the truth and each system's responses, for `plain_trials`."""
    if not given or not all(is_pair(pair) and not has_scores(pair[1]) for pair in given):
        return None
    if any(is_scale(y_true) for y_true, _ in given):
        return None
    if not all(same_truths(given[0][0], pair[0]) for pair in given):
        return None
    pairs = [label_pair(*pair) for pair in given]
    codes, distinct = pd.factorize(pairs[0]["truth"].to_numpy())
    if len(distinct) > MAX_CLASSES or codes.min() < 0:
        return None
    shown = _texts(distinct)
    if distinct.dtype.kind not in "iub" and not _are_plain(shown):
        return None
    classes = pd.Index(sorted(shown, key=label_order), dtype=str)
    truth = narrowed(classes.get_indexer(shown)).take(codes)
    responses = [
        found for pair in pairs if (found := _coded(pair["response"], classes)) is not None
    ]
    return (classes, truth, responses) if len(responses) == len(pairs) else None


def is_vector(side: object) -> bool:
    """Whether it is one array, and not a pair of them, a table or a list of inputs."""
    if isinstance(side, list):
        return bool(side) and isinstance(side[0], Real | np.bool_)
    return getattr(side, "ndim", None) == 1


def right_answers(sides: Iterable[Any]) -> Mask:
    """By system and item, from arrays that each say which of one list of items were right."""
    marks = [as_array(each, "A side") for each in sides]
    if not all(map(_are_marks, marks)):
        raise InputError(
            "A single array must say which items were right (True or False). "
            "For labels, pass a pair: (y_true, y_pred)."
        )
    if len(sizes := {len(own) for own in marks}) > 1:
        raise InputError(f"The arrays differ in length: {min(sizes):,} and {max(sizes):,} items.")
    return np.array(marks, bool)


def _are_marks(values: np.ndarray) -> bool:
    return bool(values.size and pd.notna(values).all() and ((values == 0) | (values == 1)).all())


def marked_trials(systems: Mapping[str, Any]) -> Trials:
    """The trials of systems that each give their `right_answers`."""
    marks = right_answers(systems.values())
    size, wrong = marks.shape[1], ~marks.ravel()
    columns = {
        "system": (np.arange(len(marks), dtype=np.int8).repeat(size), pd.Index(systems, dtype=str)),
        "truth": (np.zeros(len(wrong), np.int8), pd.Index(["right"], dtype=str)),
        "response": (wrong.astype(np.int8), pd.Index(["right", "wrong"], dtype=str)),
        "image": (np.tile(np.arange(size, dtype=np.int32), len(marks)), pd.RangeIndex(size)),
    }
    table = {
        name: pd.Categorical.from_codes(*coded, validate=False) for name, coded in columns.items()
    }
    return Trials(pd.DataFrame(table, copy=False), answers="marks", noun="item")


def _coded(response: pd.Series, classes: pd.Index) -> Integers | None:
    """Each response's place among the classes, if all have one."""
    codes, distinct = pd.factorize(response.to_numpy())
    if len(distinct) > len(classes) or codes.min() < 0:
        return None
    given = _texts(distinct)
    places = narrowed(classes.get_indexer(given))
    if places.min() < 0 or lists_of_answers(classes.difference(given), given):
        return None
    return places.take(codes)


def _texts(values: np.ndarray) -> list[str]:
    return [v.decode(errors="replace") if isinstance(v, bytes) else label_text(v) for v in values]


def _are_plain(names: list[str]) -> bool:
    """Whether each name is tidy, unlike every other, and no word for an empty cell."""
    keys = spellings(names)
    tidied = all(name.isprintable() and tidy(name) == name for name in names)
    return tidied and len(keys) == len(names) and MISSING.isdisjoint(keys)
