"""Columns that are named as the classes, behind a prefix that they share."""

from collections import Counter
from collections.abc import Collection, Iterable

from errshape.data.numbers import is_number
from errshape.data.spelling import label_key
from errshape.reading.formats.sheets import ListSheet, Sheet

LONGEST_NAME = 100


def class_prefix(names: Iterable[str], classes: Collection[str]) -> str:
    """The prefix whose removal turns most names into ``classes``, which are `label_key`s.

    Examples
    --------
    >>> class_prefix(["clip", "n_ash", "n_elm"], {"ash", "elm"})
    'n_'
    """
    found = Counter(
        name[:cut]
        for name in names
        for cut in range(min(len(name), LONGEST_NAME))
        if not name[cut].isspace() and label_key(name[cut:]) in classes
    )
    return max(sorted(found, key=len), key=found.__getitem__, default="")


def named_classes(names: Iterable[str], classes: Collection[str]) -> int:
    """How many of ``classes`` have a column, under the best prefix."""
    names = list(names)
    prefix = class_prefix(names, classes)
    own = (label_key(name.removeprefix(prefix)) for name in names if name.startswith(prefix))
    return len(set(own).intersection(classes))


def with_prefix_as_title(sheet: Sheet) -> Sheet:
    """A matrix whose columns are its rows behind a prefix, with that prefix as their title."""
    row = next((at for at, cells in enumerate(sheet.top) if sum(map(bool, cells)) > 1), 0)
    header = sheet.header(row)
    if len(header) < 3 or sheet.is_longer(row + 2 * len(header)):
        return sheet
    rows = [list(cells) for cells in sheet.rows()]
    down = [sheet.clean(cells[0]) for cells in rows[row + 1 :] if any(cells)]
    classes = set(map(label_key, down)) - {""}
    if not classes.isdisjoint(map(label_key, header[1:])):
        return sheet
    prefix = class_prefix(header[1:], classes)
    labels = [name.removeprefix(prefix) for name in header[1:]]
    shared = classes.intersection(map(label_key, labels))
    if len(shared) < max(len(classes) - 1, 2) or is_number(prefix):
        return sheet
    sheet.grid()  # It refuses formulas without values.
    rows[row : row + 1] = [["", prefix], [header[0], *labels]]
    cleaned = [list(map(sheet.clean, cells)) for cells in rows]
    return ListSheet(cleaned, sheet.format, sheet.name)
