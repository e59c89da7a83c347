"""Tables with a row for each person or model and a column for each item, as surveys have."""

from collections import Counter
from fnmatch import fnmatchcase

import numpy as np

from errshape.data import listed
from errshape.data.numbers import is_number
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.deriving.key import add_key_columns
from errshape.reading.formats.sheets import Sheet
from errshape.reading.layouts.columns import candidates_of
from errshape.reading.layouts.marked_tables import add_marks, marked_columns
from errshape.reading.layouts.named_columns import DESIGN, apply_named_columns
from errshape.reading.layouts.wide_tables import note_empty_responses
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput

QUALTRICS_SUBJECT, QUALTRICS_HEADER = "responseid", '{"ImportId"'
FEWEST_ITEMS = 5
"""Fewer columns of 0 and 1 beside a model are more likely its traits than its marks."""


def read_item_columns(sheet: Sheet, origins: list[Origin], options: Options) -> ParsedInput | None:
    """The cells are answers where a key names the columns, and else marks of right and wrong."""
    if len(sheet.top) < 2 or len(origins) > 1:
        return None
    names, start = sheet.header(0), _first_row(sheet)
    found = candidates_of(names, options, SPELLINGS)
    if found["image"]:
        return None
    roles = {role: found[role][0] for role in DESIGN if found[role] and role != "image"}
    keyed = _keyed_columns(names, options)
    items = keyed or _marked_items(sheet, start, roles, options)
    if len(items) < 2 or (not keyed and (found["response"] or options.gives_truth)):
        return None
    if twice := [name for name, times in Counter(names[at] for at in items).items() if times > 1]:
        raise InputError(f"Two columns of items are called {listed(twice)}. Rename one.")
    roles = {role: at for role, at in roles.items() if at not in items}
    roles |= _row_names(sheet, start, roles, items)
    places = [*roles.values(), *items]
    cells = dict(zip(places, sheet.columns(places, 1), strict=True))
    size = len(cells[items[0]])

    def read(at: int) -> Coded:
        return (cells[at] if at in cells else sheet.columns([at], 1)[0]).take(
            slice(start - 1, None)
        )

    columns = {role: read(at) for role, at in roles.items()}
    numbers = Coded.numbered(np.arange(size - start + 1), "row")
    parsed = ParsedInput.of(origins[0], "trials", columns or {"subject": numbers})
    rows = apply_named_columns(parsed, names, read, options, places)
    parsed.found.add(options.columns.get("image", ""))
    if not {"system", "subject"} & parsed.columns.keys() and options.columns.get("subject") != "":
        parsed.columns["subject"] = numbers.take(rows)
    described = [f"{role} in '{names[at]}'" for role, at in roles.items()]
    shown = listed((names[at] for at in items), 3)
    parsed.describe(", ".join([f"a column for each item ({shown})", *described]))

    parsed.repeat(len(items))
    item = np.arange(len(items), dtype=np.int32).repeat(len(rows))
    parsed.columns["image"] = Coded.of(item, (names[at] for at in items))
    answers = Coded.joined([read(at).take(rows) for at in items])
    parsed.noun = (options.key.noun if keyed and options.key else "") or "item"
    if options.key is not None:
        add_key_columns(parsed, options.key)
    if keyed:
        parsed.columns["response"] = answers
        parsed.drop(parsed.columns["truth"].holds(""), "not_a_trial")
        note_empty_responses(parsed, options)
    else:
        parsed.describe("only right and wrong")
        parsed.answers, origins[0].scored = "marks", True
        add_marks(parsed, answers)
    return parsed


def _first_row(sheet: Sheet) -> int:
    """Qualtrics writes each question's text below the header, and since 2016 a row of ids too."""
    names, below = sheet.header(0), sheet.top[1:3]
    if any(cell.startswith(QUALTRICS_HEADER) for cell in below[-1]):
        return len(below) + 1
    return 1 + all(QUALTRICS_SUBJECT in map(name_key, row) for row in (names, below[0]))


def _keyed_columns(names: list[str], options: Options) -> list[int]:
    key = options.key
    if key is None or not key.columns.keys() >= {"image", "truth"}:
        return []
    known = set(key.columns["image"].distinct())
    return [at for at, name in enumerate(names) if name in known]


def _marked_items(sheet: Sheet, start: int, roles: dict[str, int], options: Options) -> list[int]:
    """Those that ``item`` matches, or else all but the ones that say whose row it is."""
    names, taken = sheet.header(0), set(roles.values())
    if pattern := options.columns.get("image"):
        return [
            at for at, name in enumerate(names) if at not in taken and fnmatchcase(name, pattern)
        ]
    if options.answers not in (None, "marks") or not (options.answers or "system" in roles):
        return []
    marked = [at for at in marked_columns(sheet, start) if at not in taken and names[at]]
    others = (at for at in set(range(len(names))) - {*taken, *marked} if names[at])
    # An item that none of the first rows answered is still one.
    unseen = [
        at
        for at in others
        if not any(row[at : at + 1] not in ([], [""]) for row in sheet.top[start:])
    ]
    is_plain = len(marked) >= FEWEST_ITEMS and len({*taken, *marked, *unseen}) >= sum(
        map(bool, names)
    )
    return sorted(marked + unseen) if marked and (options.answers or is_plain) else []


def _row_names(sheet: Sheet, start: int, roles: dict[str, int], items: list[int]) -> dict[str, int]:
    """Qualtrics' id is the subject. Names in a first column without a title are the systems."""
    keys = list(map(name_key, sheet.header(0)))
    if QUALTRICS_SUBJECT in keys and "subject" not in roles:
        return {"subject": keys.index(QUALTRICS_SUBJECT)}
    is_named = not keys[0] and not any(is_number(row[0]) for row in sheet.top[start:])
    return {"system": 0} if is_named and 0 not in items and not roles else {}
