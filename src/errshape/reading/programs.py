"""The columns that well-known programs write, where the usual spellings would not find them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from errshape.data.roles import name_key


class Program(NamedTuple):
    name: str
    marks: tuple[str, ...]
    """The columns by which its files are known."""
    columns: Mapping[str, tuple[str, ...]]
    """For a role, the columns that may hold it, the best first."""
    systems: tuple[str, ...] = ()
    """Columns that together tell its systems apart."""
    trials: Mapping[str, str] = {}
    """Columns that tell trials from screens, each with a pattern for its value in a trial."""


PROGRAMS = (
    Program(
        "Gorilla",
        ("Participant Private ID", "Response"),
        {
            "subject": ("Participant Private ID",),
            "truth": ("Spreadsheet: Correct Answer", "Spreadsheet: Answer"),
        },
        trials={"Response Type": "response", "Zone Type": "(response|timelimit).*"},
    ),
    Program(
        "tidymodels",
        (".row", ".config"),
        {"image": (".row",)},
        systems=("wflow_id", ".config"),
    ),
    # OSWeb's subject_nr is for counterbalancing, and many people share one.
    Program("OSWeb", ("subject_nr", "jatosStudyResultId"), {"subject": ("jatosStudyResultId",)}),
)
UNKNOWN = Program("", (), {})


def program_of(header: Sequence[str]) -> Program:
    keys = set(map(name_key, header))
    return next((each for each in PROGRAMS if keys >= set(map(name_key, each.marks))), UNKNOWN)


def system_columns(header: Sequence[str]) -> list[int]:
    return [header.index(name) for name in program_of(header).systems if name in header]


def program_columns(header: Sequence[str]) -> dict[str, str]:
    """For each role that the table's program has a column for, the `name_key` of that column."""
    keys = set(map(name_key, header))
    return {
        role: found[0]
        for role, names in program_of(header).columns.items()
        if (found := [key for key in map(name_key, names) if key in keys])
    }
