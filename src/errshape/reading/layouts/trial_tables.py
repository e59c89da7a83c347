"""Tables with a row for each trial, or for each cell of a matrix and its count."""

import re
from collections.abc import Callable

import numpy as np

from errshape.data import MAX_CLASSES, Integers, Mask, listed
from errshape.data.codes import distinct_rows
from errshape.data.margins import is_total
from errshape.data.roles import name_key
from errshape.data.spelling import is_missing, label_key
from errshape.errors import InputError, option
from errshape.reading import geirhos
from errshape.reading.amounts import read_amounts, stated_unit
from errshape.reading.answers import may_be_text
from errshape.reading.coded import Coded, code_type
from errshape.reading.deriving.correctness import derive_truth
from errshape.reading.deriving.extraction import extract_from_cells, extract_from_path
from errshape.reading.deriving.key import join_key
from errshape.reading.deriving.lists import without_lists
from errshape.reading.deriving.recoding import SIDES, recode
from errshape.reading.filters import unwanted_rows
from errshape.reading.formats.sheets import Sheet
from errshape.reading.items import names_no_item, noun_of
from errshape.reading.layouts.columns import (
    Header,
    check_truth_is_no_response,
    choose_columns,
    find_header,
)
from errshape.reading.layouts.counts import check_count_column, possible_counts
from errshape.reading.layouts.marked_rows import (
    allow_no_key,
    find_marks,
    hold_to_marks,
    never_asked,
)
from errshape.reading.layouts.probabilities import add_probabilities
from errshape.reading.layouts.stray_rows import margin_rows, repeated_headers, stray_rows
from errshape.reading.layouts.votes import count_votes, spread_votes
from errshape.reading.layouts.weights import weigh
from errshape.reading.layouts.wide_tables import response_role, stack_responses
from errshape.reading.multiple_choice import options_column
from errshape.reading.options import Options
from errshape.reading.own_columns import own_columns
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.programs import program_of, system_columns
from errshape.reading.refusals import ONE_BY_ONE, NoTrialsError, check_classes


def read_table(sheet: Sheet, origins: list[Origin], options: Options) -> ParsedInput | None:
    if (header := find_header(sheet, options)) is None:
        return None
    wanted = {*header.filters.values(), header.correct, header.kind_of_row, *header.marks}
    wanted |= set(system_columns(header.names))
    places = sorted(at for at in wanted.union(*header.candidates.values()) if at is not None)
    places = places or [0]
    further = {
        *own_columns(header.names, (), options).values(),
        options_column(header.names, options),
    }
    every = sorted(at for at in further.union(places) if at is not None)
    read = dict(zip(every, sheet.columns(every, header.row + 1), strict=True))
    cells = {at: read[at] for at in places}
    chosen = choose_columns(header, cells)
    first = chosen.get("truth", chosen.get("response", places[0]))
    size, column = len(cells[first]), header.names[first]
    if not size:
        raise NoTrialsError("It has a header and no rows below it.")
    if sheet.sizes and not (sum(sheet.sizes) == size and _is_plain(header)):
        raise InputError(ONE_BY_ONE)
    parsed = ParsedInput(
        origins=origins,
        columns={role: cells[at] for role, at in chosen.items()},
        origin=np.arange(len(origins), dtype=code_type(len(origins))).repeat(sheet.sizes or size),
        header=list(filter(None, header.names)),
        found=set(header.found),
    )
    for origin in origins:
        origin.layout = "trials"
    parsed.columns |= {response_role(at): cells[at] for at in header.responses}
    _add_item_columns(parsed, sheet, header, chosen, read, options)
    if split := _split_systems(parsed, header, cells, options):
        chosen.pop("system", None)
    _describe(parsed, header, chosen)
    if split:
        parsed.describe(f"a system for each {' and '.join(map(repr, split))}")
    parsed.notes += [f"{parsed.place}: {note}" for note in sheet.notes]

    filtered = unwanted_rows(
        parsed, {name: cells[at] for name, at in header.filters.items()}, options
    )
    events = repeated_headers(header, cells) | _other_events(parsed, header, cells)
    _derive_roles(parsed, sheet, header, cells, chosen, events, filtered, options)
    marks = find_marks(parsed, header, chosen, cells, ~(events | filtered), options)
    events |= never_asked(parsed, header, chosen, cells)
    allow_no_key(parsed, marks, options)
    truth = parsed.columns["truth"]
    unknown = truth.where(lambda text: is_missing(text, options.labels)) & ~events
    stray = stray_rows(sheet, header, first, parsed.columns, unknown | events)
    if header.votes:
        stray |= truth.where(lambda text: is_total(text) and text not in header.names)
    trials, unit = ~(filtered | stray), ""
    if len(truth.names) > MAX_CLASSES and not may_be_text(parsed, options):
        check_classes(len(truth.take(trials).compact().names), f"Its column '{column}'")
    if (counts := parsed.columns.pop("count", None)) is not None:
        unit = stated_unit([header.names[chosen["count"]]], counts)
        parsed.count = _counts(sheet, header, chosen["count"], counts, trials)
        stray |= margin_rows(parsed, parsed.count, trials)
    if header.class_columns:
        add_probabilities(parsed, sheet, header, trials)
    hold_to_marks(parsed, sheet, header, marks, trials & ~stray, options)
    if header.votes:
        votes = count_votes(parsed, sheet, header, trials, filtered, options)
    else:
        _note_unknown_truth(parsed, unknown & ~filtered, trials, column)
    parsed.drop(filtered, "filtered")
    parsed.drop(stray[~filtered], "not_a_trial")
    if not len(parsed) and not filtered.any():
        raise NoTrialsError(f"Its column '{column}' holds no true class.")
    if header.votes:
        spread_votes(parsed, *votes)
        return parsed
    if header.responses:
        stack_responses(parsed, header, options)

    check_truth_is_no_response(parsed, header, chosen, options)
    check_count_column(parsed, header, chosen, options)
    weigh(parsed, options, unit)
    if geirhos.is_geirhos(header.names):
        given = {
            role
            for role, name in options.columns.items()
            if name in ("", *header.found) and name_key(name) != geirhos.COLUMNS.get(role)
        }
        given |= {rule.role for rule in options.extractions if rule in parsed.applied}
        geirhos.apply_conventions(parsed, given)
    return parsed


def _add_item_columns(
    parsed: ParsedInput,
    sheet: Sheet,
    header: Header,
    chosen: dict[str, int],
    cells: dict[int, Coded],
    options: Options,
) -> None:
    """What the table says beyond its roles: the noun, a scale, options, and the user's columns."""
    if "image" in chosen and names_no_item(header.names[chosen["image"]], parsed.columns, options):
        parsed.describe(f"'{header.names[chosen.pop('image')]}' names no item, as its truths vary")
        del parsed.columns["image"]
    if "image" in chosen:
        parsed.noun = noun_of(header.names[chosen["image"]], options)
    if "truth" in chosen and (steps := sheet.scale(chosen["truth"])):
        parsed.order, parsed.ordered = steps, True
    taken = {*chosen.values(), *header.responses, *header.votes, *header.class_columns}
    further = own_columns(header.names, taken, options)
    if (at := options_column(header.names, options)) is not None and at not in taken:
        further["options"] = at
    parsed.columns |= {role: cells[at] for role, at in further.items()}


def _split_systems(
    parsed: ParsedInput, header: Header, cells: dict[int, Coded], options: Options
) -> list[str]:
    """Name the systems by each column of their program that splits them further, and list those."""
    if "system" in options.columns or not (columns := system_columns(header.names)):
        return []
    used: list[int] = []
    codes: Integers = np.zeros(1, np.int32)
    examples = codes
    for at in columns + header.candidates["system"]:
        finer, rows = distinct_rows(*(cells[each].codes for each in (*used, at)))
        if len(rows) > len(examples):
            used, codes, examples = [*used, at], finer, rows
    if used:
        names = (" ".join(cells[at][row] for at in used) for row in examples.tolist())
        parsed.columns["system"] = Coded.of(codes, names)
    return [header.names[at] for at in used]


def _describe(parsed: ParsedInput, header: Header, chosen: dict[str, int]) -> None:
    inside = {rule.role for rule in header.extractions}
    roles = [
        f"{parsed.noun if role == 'image' else role} "
        f"{'from inside' if role in inside else 'in'} '{header.names[at]}'"
        for role, at in chosen.items()
        if not (role == "response" and header.responses)
    ]
    if program := program_of(header.names).name:
        parsed.describe(f"written by {program}")
    if roles:
        parsed.describe(", ".join(roles))


def _other_events(parsed: ParsedInput, header: Header, cells: dict[int, Coded]) -> Mask:
    """The rows that the table's program marks as screens and the like."""
    if header.kind_of_row is not None:
        name, kinds = header.names[header.kind_of_row], cells[header.kind_of_row]
        patterns = {name_key(key): each for key, each in program_of(header.names).trials.items()}
        trials = kinds.where(lambda text: bool(re.fullmatch(patterns[name_key(name)], text)))
        if trials.any():
            if others := kinds.take(~trials).distinct():
                parsed.notes.append(
                    f"Only the rows whose '{name}' is {listed(kinds.take(trials).distinct())} are "
                    f"taken as trials, not {listed(others)}. If trials can time out, choose the "
                    "rows with `where=` on that column."
                )
            return ~trials
    return np.zeros(len(parsed), bool)


def _derive_roles(
    parsed: ParsedInput,
    sheet: Sheet,
    header: Header,
    cells: dict[int, Coded],
    chosen: dict[str, int],
    events: Mask,
    filtered: Mask,
    options: Options,
) -> None:
    """Apply the options that make roles out of cells, the path and the key."""

    def place(at: int | None) -> Callable[[int], str]:
        column = "" if at is None else f", column '{header.names[at]}'"
        return lambda row: sheet.row_name(header.row + 1 + row) + column

    rows = ~(events | filtered)
    sources = chosen | {response_role(at): at for at in header.responses}
    for rule in header.extractions:
        answers = [cells[at].where(is_missing) for at in header.candidates["response"]]
        answered = rows & ~np.all(answers, axis=0) if answers else rows
        for role, at in sources.items():
            if role.partition(" ")[0] == rule.role:
                extract_from_cells(parsed, role, rule, answered, place(at))
    extract_from_path(parsed, options)
    if options.true_class:
        parsed.columns["truth"] = Coded.constant(options.true_class, len(parsed))
        parsed.describe(f"every truth is '{options.true_class}'")
    if options.key is not None:
        filled = ~np.all([column.holds("") for column in cells.values()], axis=0)
        join_key(parsed, header, options.key, [~events, rows, rows & filled], place(None))
    for role, column in parsed.columns.items():
        if role.partition(" ")[0] in SIDES:
            parsed.columns[role] = without_lists(column)
    parsed.applied |= {code for code in options.codes if code.name in header.class_columns.values()}
    recode(parsed, options, rows)
    if header.correct is not None:
        if header.responses:
            raise InputError("`correct=` marks one column of responses, and several are named.")
        derive_truth(parsed, cells[header.correct], rows, place(header.correct), options)
    if "truth" not in parsed.columns:
        raise NoTrialsError(
            "It has no column for `truth=`, and the pattern of `extract=` is not in its path."
        )


def _is_plain(header: Header) -> bool:
    """Whether the header alone settles that each row is one trial, and which column is which."""
    roles = header.candidates
    if program_of(header.names).name:
        return False
    if header.row or header.class_columns or roles["count"] or max(map(len, roles.values())) > 1:
        return False
    return bool(roles["image"]) or not possible_counts(header, set().union(*roles.values()))


def _counts(sheet: Sheet, header: Header, at: int, cells: Coded, trials: Mask) -> np.ndarray:
    """A row that is left out stands for its count too, or for one row if it has none."""
    counts = np.ones(len(cells))
    usable = trials | cells.where(lambda text: text.isascii() and text.isdigit() and len(text) < 16)
    rows = header.row + 1 + np.flatnonzero(usable)
    counts[usable] = read_amounts(
        cells.take(usable),
        lambda row: f"{sheet.row_name(rows.item(row))}, column '{header.names[at]}'",
    )
    return counts


def _note_unknown_truth(parsed: ParsedInput, unknown: Mask, trials: Mask, column: str) -> None:
    """Point out rows that have a class for a response and none for the truth."""
    if not unknown.any():
        return
    truth, response = parsed.columns["truth"], parsed.columns["response"]
    classes = set(map(label_key, truth.take(trials).distinct()))
    unknown = unknown & response.where(lambda text: label_key(text) in classes)
    lost = truth.take(unknown)
    if words := [name for name in lost.distinct() if name in ("na", "Na")]:
        raise InputError(
            f"'{words[0]}' may be a true class, such as a syllable, or stand for an empty cell. "
            "List all classes with `labels=`, or leave its rows out with "
            f"{option('where', column + '!=')}."
        )
    if len(lost):
        marks = f" If {listed(lost.distinct())} is a class, list all classes with `labels=`."
        images = (
            parsed.columns["image"].take(unknown).distinct() if "image" in parsed.columns else []
        )
        which = f" (those of {listed(images, 3)})" * bool(images)
        parsed.notes.append(
            f"{parsed.place}: {len(lost):,} rows have a response but no true class{which}, "
            f"so they are not trials.{marks if lost.distinct() else ''}"
        )
