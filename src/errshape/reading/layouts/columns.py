"""Which column of a table is which."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from errshape.data import listed
from errshape.data.numbers import is_number
from errshape.data.roles import NEUTRAL, QUESTION_NAMES, SPELLINGS, name_key
from errshape.data.spelling import label_key
from errshape.errors import InputError, option
from errshape.reading import geirhos
from errshape.reading.coded import Coded
from errshape.reading.formats.sheets import Sheet
from errshape.reading.items import best_named
from errshape.reading.layouts.class_columns import first_classes, probability_columns, vote_columns
from errshape.reading.marks import mark_columns
from errshape.reading.options import PATH, Extraction, Options
from errshape.reading.parsed_input import ParsedInput
from errshape.reading.programs import program_columns, program_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Header:
    """A table's header, with the columns that could play each role."""

    row: int
    names: list[str]
    sample: list[list[str]]
    """The first rows below it, as long as the header."""
    candidates: dict[str, list[int]]
    filters: dict[str, int]
    """The columns of ``where`` that it has."""
    found: set[str]
    """The columns named in options that it has."""
    class_columns: dict[int, str]
    """Columns that may hold a class's probability, with that class; empty for plain trials."""
    votes: dict[int, str]
    """Columns that may hold a class's votes, with their names; empty for other tables."""
    responses: dict[int, str]
    """Several columns of responses, each with the system that pools it, if any; else empty."""
    extractions: list[Extraction]
    """Those that take a role from its cells."""
    correct: int | None
    """The column of ``correct``, where that gives the truth."""
    marks: list[int]
    """The columns that may say whether each response was right."""
    kind_of_row: int | None
    """The column by which its program marks the rows that are trials."""

    def values(self, at: int) -> list[str]:
        """The first cells of a column that are not empty."""
        return [row[at] for row in self.sample if row[at]]


def find_header(sheet: Sheet, options: Options) -> Header | None:
    """The first row that names a truth, if no option gives one, and responses of some kind."""
    for row, names in enumerate(sheet.top):
        derived = options.gives_truth or columns_called(names, options.correct or "")
        if not (derived or candidates_of(names, options, ["truth"])["truth"]):
            continue
        header = _header(sheet, row, options)
        answers = header.candidates["response"] or header.class_columns or header.votes
        if answers and (derived or header.candidates["truth"]) and _is_header(sheet, header):
            return header
    return None


def likeliest_header(sheet: Sheet) -> int:
    words = [len({text for text in row if not is_number(text)} - {""}) for row in sheet.top]
    return words.index(max(words))


def missing_columns(sheet: Sheet, options: Options) -> str:
    """Why a sheet is no table of trials: what its likeliest column names lack."""
    names = sheet.top[likeliest_header(sheet)]
    candidates = candidates_of(names, options, ["truth", "response"])
    columns = f"read as {sheet.format}, its columns are {listed(filter(None, names), 40)}"
    marks = columns_called(names, options.correct or "")
    if options.gives_truth or marks:
        candidates = {
            "truth": [0],
            "response": [c for c in candidates["response"] if c not in marks],
        }
    if options.votes and not candidates["truth"]:
        return (
            f"Votes need each stimulus' true class, and it has no column of them ({columns}). "
            "Name one with `truth=`, take it from a name with `extract=`, or from a second table "
            "with `key=`. The most voted class is no truth, since the votes would judge themselves."
        )
    if options.votes:
        return f"It has no columns of whole numbers that are named as its classes ({columns})."
    given = {rule.role: (rule.column, "extract") for rule in options.extractions}
    given |= {"truth": (options.correct, "correct")} if options.correct else {}
    given |= {role: (column, role) for role, column in options.columns.items()}
    roles = [role for role, found in candidates.items() if not found] or list(candidates)
    wanted = ("'{}' for `{}=`".format(*given[r]) if r in given else f"for `{r}=`" for r in roles)
    return f"It has no column {' and none '.join(wanted)} ({columns})."


def other_sources(sheet: Sheet, options: Options) -> str:
    """The options for a role that no single column holds."""
    found = candidates_of(sheet.top[likeliest_header(sheet)], options, ["truth", "response"])
    if not sheet.added_rows and _first_row_recurs(sheet):
        return " If its first row is a trial, give `no_header=True` and the columns' numbers."
    if options.votes or (found["response"] and options.gives_truth):
        return ""
    if found["truth"] or options.gives_truth:
        return " If each class has a column that counts who chose it, give `votes=True`."
    return " The truth may also come from `key=`, `extract=`, `correct=` or `true_class=`."


def _first_row_recurs(sheet: Sheet) -> bool:
    first, *below = sheet.top
    return 2 * sum(
        any(row[at : at + 1] == [cell] for row in below) for at, cell in enumerate(first)
    ) > len(first)


def choose_columns(header: Header, cells: dict[int, Coded]) -> dict[str, int]:
    """One column for each role. Of several, those that differ and could be right are refused."""
    chosen = {}
    for role, columns in header.candidates.items():
        if role == "response" and header.responses:
            columns = columns[:1]
        if len(columns) > 1:
            columns = _rivals(role, header, cells)
        if len(columns) > 1:
            raise InputError(
                f"The {role} could be any of {listed(header.names[at] for at in columns)}. "
                f"Name one with `{role}=`, renaming any that share a name. The columns are "
                f"{listed(filter(None, header.names), 40)}."
            )
        if columns:
            chosen[role] = columns[0]
    return chosen


def check_truth_is_no_response(
    parsed: ParsedInput, header: Header, chosen: dict[str, int], options: Options
) -> None:
    """Some programs, such as Brain-Score, keep a copy of the answer in a column ``label``."""
    if "truth" not in chosen or parsed.applied:
        return
    name, truth = header.names[chosen["truth"]], parsed.columns["truth"]
    if name_key(name) not in NEUTRAL or options.columns.get("truth") in header.found:
        return
    classes = set(truth.distinct())
    others = [
        other
        for at, other in enumerate(header.names)
        if at not in chosen.values()
        and len(shown := set(header.values(at))) > 1
        and (2 * len(shown & classes) > len(shown) or classes < shown)
        and header.values(at) != header.values(chosen["truth"])
        and not all(map(is_number, shown - classes or ["x"]))
    ]
    if others and len(np.unique(parsed.origin[truth.differs(parsed.columns["response"])])) < len(
        parsed.origins
    ):
        raise InputError(
            f"Its column '{name}' equals the response in every trial, so it may hold the answers. "
            f"Give {option('truth', others[0])} if that holds the true classes, or "
            f"{option('truth', name)} if the system never errs."
        )


def _rivals(role: str, header: Header, cells: dict[int, Coded]) -> list[int]:
    def labels(columns: Iterable[int]) -> set[str]:
        return {label_key(name) for at in columns for name in cells[at].distinct()[:10_000]}

    columns = sorted(header.candidates[role], key=lambda at: name_key(header.names[at]) != role)
    if role in ("truth", "response"):
        # A column that shares no label with the other side is something else of the same name.
        other = labels(header.candidates["response" if role == "truth" else "truth"])
        other |= set(map(label_key, header.class_columns.values()))
        columns = [at for at in columns if labels([at]) & other] or columns
    else:
        columns = [at for at in columns if name_key(header.names[at]) == role] or columns
    return [columns[0], *(at for at in columns[1:] if cells[at].differs(cells[columns[0]]).any())]


def _header(sheet: Sheet, row: int, options: Options) -> Header:
    names = sheet.header(row)
    sample = [(cells + [""] * len(names))[: len(names)] for cells in sheet.top[row + 1 :]]
    candidates = candidates_of(names, options, SPELLINGS)
    extractions = []
    for rule in options.extractions:
        columns = _columns_matching(names, rule.column)
        cells = (cells[at] for cells in sample for at in columns)
        if rule.column == PATH and not any(map(rule.find, cells)):
            columns = []
        if columns:
            candidates[rule.role] = columns
            extractions.append(rule)
    if correct := columns_called(names, options.correct or ""):
        candidates = {role: [at for at in c if at not in correct] for role, c in candidates.items()}
        if not columns_called(names, options.columns.get("truth", "")):
            candidates["truth"] = []
    if options.true_class:
        candidates["truth"] = []
    filters = {test.column: columns_called(names, test.column) for test in options.filters}
    given = [*filters, *filter(None, [*options.columns.values(), options.correct])]
    named = _response_columns(names, options)
    pools = {at: pool for pool, columns in named.values() for at in columns}
    several = len(candidates["response"]) > 1 and (
        any(rule.role == "response" for rule in extractions) or len(pools) > 1
    )

    classes = first_classes(sample, candidates["truth"], extractions, options)
    votes = vote_columns(names, sample, candidates, classes, options) if options.votes else {}
    class_columns = (
        {} if votes else probability_columns(names, sample, candidates, classes, options)
    )
    if votes:
        candidates["response"] = candidates["count"] = []
    wide = not votes and (several or any(pools.values()))
    kinds = [at for name in program_of(names).trials for at in columns_called(names, name)][:1]
    is_derived = not (candidates["truth"] or options.true_class)
    marks = [] if is_derived else correct
    if options.correct != "" and not correct:
        used = set().union(*candidates.values(), class_columns)
        answers = [names[at] for at in candidates["response"]] or [""]
        called = {at for name in answers for at in mark_columns(names, name)}
        marks = sorted(filter(sheet.has_values, called - used))
    return Header(
        row=row,
        names=names,
        sample=sample,
        candidates={
            role: [at for at in columns if wide or at not in class_columns]
            for role, columns in candidates.items()
        },
        filters={column: found[0] for column, found in filters.items() if found},
        found={column for column in given if columns_called(names, column)} | set(named),
        class_columns={} if wide else class_columns,
        votes=votes,
        responses={at: pools.get(at, "") for at in candidates["response"]} if wide else {},
        extractions=extractions,
        correct=correct[0] if correct and is_derived else None,
        marks=[] if wide or votes else marks,
        kind_of_row=kinds[0] if kinds and kinds not in filters.values() else None,
    )


def columns_called(names: Sequence[str], wanted: str) -> list[int]:
    """The columns of a name as typed, or else of that name in another case or punctuation.

    A number also stands for a column that has no name of its own: 2 for ``column2``.
    """
    if not wanted:
        return []
    exact = [at for at, name in enumerate(names) if name and name == wanted.strip()]
    key = name_key(wanted)
    alike = [at for at, name in enumerate(names) if key and name_key(name) == key]
    return exact or alike or [at for at, name in enumerate(names) if key and name == f"column{key}"]


def _columns_matching(names: Sequence[str], glob: str) -> list[int]:
    """The same for a name with wildcards. These pass over the usual names of the other roles."""
    if glob in names or not re.search(r"[*?]|\[.+\]", glob):
        return columns_called(names, glob)
    others = set().union(*(words for role, words in SPELLINGS.items() if role != "response"))
    free = {at: name for at, name in enumerate(names) if name and name_key(name) not in others}
    loose = re.sub(r"[^*?\[\]]+", lambda part: name_key(part[0]), glob)
    return [at for at, name in free.items() if fnmatchcase(name.casefold(), glob.casefold())] or [
        at for at, name in free.items() if fnmatchcase(name_key(name), loose)
    ]


def _response_columns(names: Sequence[str], options: Options) -> dict[str, tuple[str, list[int]]]:
    """For each entry of ``response`` that the table has, any pool's name, and its columns."""
    given = (name for role, name in options.columns.items() if role != "response")
    taken = {at for name in given for at in columns_called(names, name)}
    found = {}
    for text in options.responses:
        pool, _, glob = ("", "", text) if text in names else text.rpartition("=")
        if columns := [at for at in _columns_matching(names, glob) if at not in taken]:
            found[text] = (pool.strip(), columns)
    return found


def candidates_of(
    names: Sequence[str], options: Options, roles: Iterable[str]
) -> dict[str, list[int]]:
    """An option wins where the table has its column; other tables use the usual spellings."""
    given = {role: columns_called(names, name) for role, name in options.columns.items() if name}
    named = _response_columns(names, options).values()
    given["response"] = sorted({at for _, columns in named for at in columns})
    taken = {at for columns in given.values() for at in columns}
    for rule in options.extractions:
        if rule.column != PATH:
            given[rule.role] = columns_called(names, rule.column) or given.get(rule.role, [])
    keys = [name_key(name) for name in names]
    fixed = geirhos.COLUMNS if geirhos.is_geirhos(names) else program_columns(names)
    candidates = {}
    for role in roles:
        usual = {fixed[role]} if role in fixed else SPELLINGS[role]
        guessed = [at for at, key in enumerate(keys) if key in usual and at not in taken]
        if role == "image":
            guessed = best_named(guessed, keys)
        elif role == _role_of_answer(keys, given):
            guessed += [at for at, key in enumerate(keys) if key == "answer" and at not in taken]
        candidates[role] = [] if options.columns.get(role) == "" else given.get(role) or guessed
    return candidates


def _role_of_answer(keys: Sequence[str], given: dict[str, list[int]]) -> str:
    """In a table of questions, a column ``answer`` is the side that no other column holds."""
    if QUESTION_NAMES.isdisjoint(keys):
        return ""
    has_truth = given.get("truth") or not (SPELLINGS["truth"] - NEUTRAL).isdisjoint(keys)
    has_response = given["response"] or not SPELLINGS["response"].isdisjoint(keys)
    if bool(has_truth) == bool(has_response):
        return ""
    return "response" if has_truth else "truth"


def _is_header(sheet: Sheet, header: Header) -> bool:
    """Words such as ``true`` and ``response`` also turn up in data, and round a matrix."""
    columns = header.candidates["truth"] + header.candidates["response"]
    filled = [at for at, name in enumerate(header.names) if name]
    above, below = sheet.top[: header.row], sheet.top[header.row + 1 :]
    if len(filled) == 2 and below and any(below[0][filled[1] + 1 :]) and not below[0][filled[0]]:
        return False  # Two axis titles above a matrix's column labels.
    recurs = any(
        row != header.names and row[at] == header.names[at]
        for row in header.sample
        for at in columns
    )
    return not (recurs and any(sum(map(bool, row)) >= len(filled) for row in above))
