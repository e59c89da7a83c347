"""Tables that only mark right and wrong, with a row for each trial or for each item."""

import numpy as np

from errshape.data import listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import InputError
from errshape.reading.answers import as_marks
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Sheet
from errshape.reading.items import noun_of
from errshape.reading.layouts.columns import candidates_of, columns_called
from errshape.reading.layouts.named_columns import DESIGN, apply_named_columns
from errshape.reading.marks import MARK_NAMES, UNMARKED, Marks, among, holds_marks
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput

SCORE_NAMES = MARK_NAMES | {"score", "passed", "resolved", "solved"}


def read_marked_table(sheet: Sheet, origins: list[Origin], options: Options) -> ParsedInput | None:
    """A column of items, and one of marks, or one for each system."""
    if len(sheet.top) < 2 or len(origins) > 1 or options.answers not in (None, "marks"):
        return None
    names = sheet.header(0)
    found = candidates_of(names, options, SPELLINGS)
    roles = {role: found[role][0] for role in DESIGN if found[role]}
    noun = noun_of(names[roles["image"]], options) if "image" in roles else ""
    # Unless the user says so, a log whose answers have unusual names must not pass for marks.
    if not options.answers and (noun in ("", "image") or options.gives_truth or options.votes):
        return None
    if not (places := _mark_columns(sheet, set(roles.values()), found, options)):
        return None
    columns = dict(zip(roles, sheet.columns(list(roles.values()), 1), strict=True)) if roles else {}
    cells = sheet.columns(places, 1)
    columns["truth"] = Coded.constant("", len(cells[0]))
    parsed = ParsedInput.of(origins[0], "trials", columns)
    parsed.noun, parsed.answers, origins[0].scored = noun, "marks", True
    taken = {*roles.values(), *places}
    kept = apply_named_columns(parsed, names, lambda at: sheet.columns([at], 1)[0], options, taken)
    parsed.found |= {*options.responses, options.correct or ""}
    described = [f"{noun if r == 'image' else r} in '{names[at]}'" for r, at in roles.items()]
    marked = [names[at] for at in places]
    parsed.describe(", ".join([f"only right and wrong, in {listed(marked, 4)}", *described]))
    if len(places) > 1:
        parsed.name_images_by_row()
        parsed.repeat(len(places))
        role = "subject" if origins[0].system or "system" in parsed.columns else "system"
        parsed.columns[role] = Coded.of(np.arange(len(places)).repeat(len(kept)), marked)
        parsed.describe(f"each column a {role}")
    add_marks(parsed, Coded.joined([column.take(kept) for column in cells]))
    return parsed


def add_marks(parsed: ParsedInput, cells: Coded) -> None:
    """Take the truth and response from marks. An empty cell is a question that was not asked."""
    marks = Marks.of("", cells)
    if odd := cells.take(~marks.given & ~among(cells, UNMARKED)).distinct():
        raise InputError(
            f"Its marks include {listed(odd, 3)}, which say neither right nor wrong. Write 1 and "
            "0, or leave those rows out with `where=`. If they are answers, give their `key=`."
        )
    parsed.columns |= as_marks(marks)
    parsed.drop(~marks.given, "not_a_trial")


def marked_columns(sheet: Sheet, start: int = 1) -> list[int]:
    """The columns whose first cells are all marks."""
    width = len(sheet.header(0))
    rows = [row + [""] * (width - len(row)) for row in sheet.top[start:]]
    return [at for at in range(width) if holds_marks({row[at] for row in rows})]


def _mark_columns(
    sheet: Sheet, taken: set[int], found: dict[str, list[int]], options: Options
) -> list[int]:
    """The columns that are named, or one with a usual name, or all that hold marks."""
    names, responses = sheet.header(0), found["response"]
    has_truth = any(name_key(names[at]) != "category" for at in found["truth"])
    if has_truth and not options.answers:
        return []
    if named := columns_called(names, options.correct or ""):
        return named[:1] if options.answers or not responses else []
    marked = [at for at in marked_columns(sheet) if at not in taken and names[at]]
    if responses and not (options.answers and has_truth):
        return responses if options.answers and set(responses) <= set(marked) else []
    usual = [at for at in marked if name_key(names[at]) in SCORE_NAMES]
    others = [
        name
        for at, name in enumerate(names)
        if at not in {*taken, *usual} and name and name_key(name) != "category"
    ]
    if usual and (options.answers or not others):
        return usual[:1]
    # Several columns of 0 and 1 could as well be answers, so the user must say that they are marks.
    return marked if options.answers and found["image"] and not has_truth else []
