"""Match labels across inputs: by name, whatever their case or their spelling as numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from errshape.data import Integers, label_order
from errshape.data.codes import distinct_rows
from errshape.data.numbers import plain_number
from errshape.data.spelling import by_name, label_key, may_be_slip, two_spellings
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.parsed_input import Origin

Rename = Callable[[str], str]


def common_spellings(
    column: Coded,
    role: str,
    origin: Integers,
    origins: Sequence[Origin],
    labels: Sequence[str] = (),
) -> Rename:
    """One spelling for names that inputs write differently.

    Two spellings inside one input may be a slip or two things (the letters ``a`` and ``A``), so
    they are refused. Only ``007`` and ``7`` are plainly two, if one input has both.
    """
    if labels:
        return by_name(labels)
    spellings = defaultdict(list)
    for code, name in enumerate(column.texts()):
        spellings[label_key(name)].append((name, code))
    renames: dict[str, str] = {}
    for alike in (alike for alike in spellings.values() if len(alike) > 1):
        names = sorted((name for name, _ in alike), key=_preference)
        rows = np.flatnonzero(np.isin(column.codes, [code for _, code in alike]))
        _, example = distinct_rows(origin[rows], column.codes[rows])
        holders, kinds = np.unique(origin[rows[example]], return_counts=True)
        if kinds.max() == 1:
            renames |= dict.fromkeys(names, names[0])
        elif may_be_slip(names):
            raise InputError(
                f"{origins[holders[kinds.argmax()]].place}: {two_spellings(role, names)}"
            )
    return lambda name: renames.get(name, name)


def as_responses(responses: Iterable[str], classes: Sequence[str]) -> Rename:
    """Like `by_name`, but the other responses also get one spelling each."""
    to_class, known = by_name(classes), set(map(label_key, classes))
    spelling: dict[str, str] = {}
    for name in sorted(responses, key=_preference):
        if label_key(name) not in known:
            spelling.setdefault(label_key(name), name)
    return lambda name: spelling.get(label_key(name)) or to_class(name)


def condition_name(name: str) -> str:
    """Conditions that are equal as numbers are one."""
    return plain_number(name) or name


def class_order(present: Iterable[str], orders: Iterable[Sequence[str]]) -> list[str]:
    """The order that ``labels`` or the matrices give, then the other classes by name."""
    classes = set(present)
    stated = dict.fromkeys(name for order in orders for name in order if name in classes)
    return [*stated, *sorted(classes - set(stated), key=label_order)]


def _preference(name: str) -> tuple[object, ...]:
    """``007`` before ``7``, which a spreadsheet made of it; ``0.5`` before ``0,5``."""
    return (not name.isdigit(), "," in name, -len(name) if name.isdigit() else len(name), name)
