"""Columns that are named as the classes, and hold their probabilities or their votes."""

import re

from errshape.data.numbers import is_number, parse_number
from errshape.data.roles import name_key
from errshape.data.spelling import label_key
from errshape.reading.amounts import BLANKS
from errshape.reading.layouts.prefixes import named_classes
from errshape.reading.options import Extraction, Options

_CLASS_PREFIX = re.compile(r"(?:p|prob|proba|probability|\.pred)[_ .:](?=.)", re.IGNORECASE)


def first_classes(
    sample: list[list[str]], columns: list[int], extractions: list[Extraction], options: Options
) -> dict[int, set[str]]:
    """The `label_key`s of the first true classes, by the column that may hold them."""
    shown = {at: {row[at] for row in sample} for at in columns}
    for rule in (rule for rule in extractions if rule.role == "truth"):
        shown = {at: {rule.find(text) or "" for text in texts} for at, texts in shown.items()}
    if options.key is not None and "truth" in options.key.columns:
        shown[-1] = set(options.key.columns["truth"].texts())
    if not shown:
        shown[-1] = set(options.labels or [options.true_class or ""])
    return {
        at: {label_key(options.recoded(text, "truth")) for text in texts} - {""}
        for at, texts in shown.items()
    }


def vote_columns(
    names: list[str],
    sample: list[list[str]],
    candidates: dict[str, list[int]],
    classes: dict[int, set[str]],
    options: Options,
) -> dict[int, str]:
    """The columns of whole numbers, where the first true classes each have one of their name."""
    keys = {at for role, c in candidates.items() if role not in ("count", "response") for at in c}

    def is_whole(at: int) -> bool:
        numbers = [parse_number(row[at]) for row in sample if row[at] not in BLANKS]
        return 2 * sum(n is not None and n == n.to_integral() for n in numbers) >= len(numbers)

    def is_fraction(at: int) -> bool:
        return any(0 < (parse_number(row[at]) or 0) < 1 for row in sample)

    whole = {
        at: name
        for at, name in enumerate(names)
        if name and at not in keys and is_whole(at) and not is_fraction(at)
    }
    recoded = [options.recoded(name, "response") for name in whole.values()]
    for at, shown in classes.items():
        is_matrix = at >= 0 and not candidates["image"] and len(shown) == len(sample) <= len(whole)
        if len(whole) > 1 and 2 * named_classes(recoded, shown) > len(shown) and not is_matrix:
            return whole
    return {}


def probability_columns(
    names: list[str],
    sample: list[list[str]],
    candidates: dict[str, list[int]],
    classes: dict[int, set[str]],
    options: Options,
) -> dict[int, str]:
    """The numeric columns, where the first true classes each have one of their name."""
    if not candidates["image"]:
        return {}
    keys = {
        at
        for role, columns in candidates.items()
        for at in columns
        if role in options.columns or role == name_key(names[at]) or role == "image"
    }
    rows = [row for row in sample if any(row)]
    numeric = {
        at: name
        for at, name in enumerate(names)
        if name
        and at not in keys
        and 2 * sum(is_number(row[at]) for row in rows[:9]) > len(rows[:9])
    }
    prefixed = {at: _CLASS_PREFIX.sub("", name, 1) for at, name in numeric.items()}
    prefixed = {at: name for at, name in prefixed.items() if _CLASS_PREFIX.match(numeric[at])}
    for columns in (numeric, prefixed):
        columns = {at: options.recoded(name, "response") for at, name in columns.items()}
        named = set(map(label_key, columns.values()))
        for at, shown in classes.items():
            if len(columns) > 1 and at not in columns and 2 * len(shown & named) > len(shown):
                return columns
    return {}
