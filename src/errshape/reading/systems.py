"""Which system, subject and group each row belongs to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from errshape.data import label_order, listed
from errshape.data.codes import distinct_rows
from errshape.data.spelling import tidy
from errshape.errors import InputError, option
from errshape.reading.coded import Coded, cell_text
from errshape.reading.formats import stem
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import SeveralSystemsError


def name_systems(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """Give every parsed its ``system`` column, and return any advice."""
    unnamed = [
        origin
        for parsed in parts
        for origin in parsed.origins
        if not origin.system and "system" not in parsed.columns
    ]
    members = defaultdict(list)
    for origin in (origin for parsed in parts for origin in parsed.origins if origin.system):
        members[origin.system].append(origin)
    subjects: dict[Origin, str] = {}
    for group in members.values():
        subjects |= short_names(group, "subject") if len(group) > 1 else {}
    stated = (parsed.columns["system"].distinct() for parsed in parts if "system" in parsed.columns)
    own_names = short_names(unnamed, "system", set(members).union(*stated) if unnamed else ())

    notes = _shared_subjects([parsed for parsed in parts if "subject" in parsed.columns])
    for parsed in parts:
        _check_systems(parsed)
        for origin in parsed.origins:
            origin.system = own_names.get(origin, origin.system)
        _fill(parsed, "system", [origin.system for origin in parsed.origins], overrule=True)
        _fill(parsed, "subject", [subjects.get(origin, "") for origin in parsed.origins])
    if len(unnamed) > 1 and any(origin.file for origin in unnamed):
        notes.append(
            f"Each input without a system column is its own system "
            f"({listed(own_names.values(), 3)}). To pool files as the subjects of one system, "
            "give `name='NAME=GLOB'`."
        )
    return notes


def _shared_subjects(parts: Sequence[ParsedInput]) -> list[str]:
    """Pooled files may be one person's sessions, or people with one counterbalancing number."""
    files: dict[tuple[str, str], list[Origin]] = defaultdict(list)
    for parsed in (parsed for parsed in parts if any(origin.system for origin in parsed.origins)):
        subject = parsed.columns["subject"]
        for row in distinct_rows(parsed.origin, subject.codes)[1].tolist():
            origin = parsed.origins[parsed.origin[row]]
            if origin.system and origin.file and subject[row]:
                files[origin.system, subject[row]].append(origin)
    for (_, name), origins in files.items():
        if len(places := dict.fromkeys(origin.place for origin in origins)) > 1:
            return [
                f"{listed(places, 3)} all name the subject '{name}', and are read as one person's. "
                "If each file is a subject, give `subject=''`."
            ]
    return []


def short_names(
    origins: Sequence[Origin], default: str, taken: Collection[str] = ()
) -> dict[Origin, str]:
    """For each origin, the shortest end of its path that tells it from the others."""
    sheets = Counter(origin.path for origin in origins)
    choices = {
        origin: _candidate_names(origin, sheets[origin.path] > 1, len(sheets) > 1)
        for origin in origins
    }
    if len(origins) == 1 and origins[0].file is None and default not in taken:
        return {origins[0]: default}
    uses = Counter(name for names in choices.values() for name in set(names))
    uses.update(taken)
    return {
        origin: next((name for name in names if uses[name] == 1), f"{names[0]} {number}")
        for number, (origin, names) in enumerate(choices.items(), 1)
    }


def _candidate_names(origin: Origin, by_sheet: bool, among_files: bool) -> list[str]:
    if origin.file is None:
        return [origin.path.strip("<>")]
    if by_sheet and not among_files:
        return [tidy(origin.sheet)]
    folders = origin.file.absolute().parent.parts[1:]
    sheet = [origin.sheet] if by_sheet else []
    return [
        tidy(cell_text("/".join([*folders[len(folders) - depth :], name, *sheet])))
        for name in (stem(origin.file), origin.file.name)
        for depth in range(len(folders) + 1)
    ]


def _check_systems(parsed: ParsedInput) -> None:
    if (systems := parsed.columns.get("system")) is None:
        return
    free = np.array([not origin.system for origin in parsed.origins])
    blank = systems.holds("")
    if blank.any() and (blank := blank & free[parsed.origin]).any():
        raise InputError(
            f"{parsed.origins[parsed.origin[blank.argmax()]].place}: {blank.sum():,} trials have "
            "no system. Fill in the column, leave them out with `where=`, or give `system=''`."
        )
    if free.all():
        return
    _, example = distinct_rows(parsed.origin, systems.codes)
    for number, origin in enumerate(parsed.origins):
        held = systems.take(example[parsed.origin[example] == number]).distinct()
        if origin.system and len(held) > 1:
            raise SeveralSystemsError(
                f"{origin.place}: It holds several systems ({listed(held)}), so it cannot be the "
                f"one system '{origin.system}'. Use `group=`, or give `system=''` to pool them."
            )


def _fill(parsed: ParsedInput, role: str, names: list[str], *, overrule: bool = False) -> None:
    """Enter a name for each origin that has one: in every row, or only where the cell is empty."""
    if not any(names):
        return
    given, own = parsed.by_origin(names), parsed.columns.get(role)
    if own is not None:
        use = ~given.holds("") if overrule else own.holds("")
        both = Coded.joined([given, own])
        given = Coded(np.where(use, both.codes[: len(own)], both.codes[len(own) :]), both.names)
    parsed.columns[role] = given


def assign_groups(system: Coded, column: Coded, options: Options) -> tuple[Coded, list[str]]:
    """Each row's group: by ``group``, else by a ``group`` column, else its system."""
    systems = system.texts()
    groups, notes = list(systems), []
    if any(column.texts()):
        _, example = distinct_rows(system.codes, column.codes)
        stated: dict[int, set[str]] = defaultdict(set)
        for row in example.tolist():
            stated[int(system.codes[row])] |= {column[row]} - {""}
        if mixed := [systems[code] for code, names in stated.items() if len(names) > 1]:
            notes.append(
                f"The column 'group' varies within {listed(mixed, 3)}, so it is not used. "
                "To compare those groups, give `system='group'`."
            )
        else:
            for code, names in stated.items():
                groups[code] = min(names, default=systems[code])

    given: dict[int, str] = {}
    for name, glob in options.groups:
        members = [at for at, text in enumerate(systems) if text == glob or fnmatchcase(text, glob)]
        if not members:
            raise InputError(
                f"{option('group', f'{name}={glob}')} matches no system. "
                f"The systems are {listed(sorted(systems, key=label_order), 30)}."
            )
        for code in members:
            if given.setdefault(code, name) != name:
                raise InputError(
                    f"The system '{systems[code]}' is in both '{given[code]}' and '{name}'. "
                    "Narrow the patterns of `group=`."
                )
            groups[code] = name
    return Coded.of(system.codes, groups), notes
