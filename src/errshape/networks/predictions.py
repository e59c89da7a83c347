"""Class probabilities for images, as the table that `read_trials` reads, and its file."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from errshape.data import Floats, listed
from errshape.data.formula_guard import guard_formula
from errshape.errors import InputError
from errshape.hashing import file_hash

KEY_COLUMNS = ("system", "subject", "experiment", "condition", "image", "truth", "response")


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """What a network or a decoder answered.

    Attributes
    ----------
    table
        A row for each image and condition: ``image``, ``truth``, ``response`` and a column of
        probabilities for each class, after those of ``system``, ``subject``, ``experiment`` and
        ``condition`` that apply. `analyze` takes it as it is.
    choices
        Everything that the answers depend on.
    unreadable
        The files that were passed over, each with its reason.
    """

    table: pd.DataFrame
    choices: Mapping[str, object]
    unreadable: Mapping[str, str] = field(default_factory=dict)

    @property
    def correct(self) -> int:
        return int((self.table["truth"] == self.table["response"]).sum())

    @property
    def accuracy(self) -> float:
        return self.correct / len(self.table)

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def summary(self) -> pd.DataFrame:
        """Trials, correct trials and accuracy in each condition."""
        table = self.table
        right = table["truth"] == table["response"]
        conditions = table.get("condition", pd.Series("", table.index, name="condition"))
        groups = right.groupby(conditions, sort=False)
        summary = groups.agg(trials="size", correct="sum", accuracy="mean")
        return summary.reset_index(drop="condition" not in table)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, and the choices beside it in ``<name>.choices``, as JSON.

        Each is moved into place when whole. Only a table that was saved in this way, and has
        not been changed since, is ever replaced.
        """
        target = Path(path)
        check_destination(target)
        text = {
            name: self.table[name].map(guard_formula) for name in KEY_COLUMNS if name in self.table
        }
        table = self.table.assign(**text).rename(columns=guard_formula)
        with staging(target) as staged:
            table.to_csv(staged, index=False, float_format="%.7g", lineterminator="\n")
            record = {
                **self.choices,
                "unreadable": dict(self.unreadable),
                "table_sha256": file_hash(staged),
            }
            choices_file(staged).write_text(json.dumps(record, indent=1) + "\n")
            staged.replace(target)
            choices_file(staged).replace(choices_file(target))

    def __repr__(self) -> str:
        lines = [f"Predictions: {self.correct:,} of {len(self.table):,} correct"]
        lines += [f"  unreadable: {path} ({why})" for path, why in self.unreadable.items()]
        return "\n".join(lines)


def probability_table(
    keys: Mapping[str, object], labels: Sequence[str], probabilities: Floats
) -> pd.DataFrame:
    """``keys`` holds a text or a column for each key; those that are None or empty are left out."""
    check_labels(labels)
    given = {name: keys.get(name) for name in KEY_COLUMNS}
    columns = {
        name: value
        for name, value in given.items()
        if value is not None and np.any(np.asarray(value, dtype=object) != "")
    }
    numbers = pd.DataFrame(probabilities, columns=list(labels), copy=False)
    return pd.concat([pd.DataFrame(columns, numbers.index, dtype=str), numbers], axis=1)


def check_labels(labels: Sequence[str]) -> None:
    if taken := [label for label in labels if label.casefold() in (*KEY_COLUMNS, "")]:
        raise InputError(
            f"A class cannot be called {listed(taken)}: the table has a column for each class "
            f"beside {listed(KEY_COLUMNS)}. Rename the class."
        )


def choices_file(table: Path) -> Path:
    """Its suffix is not .json, so that `read_trials` does not look for trials in it."""
    return table.with_suffix(".choices")


def check_destination(target: Path) -> None:
    """Refuse a path that cannot be written, or whose file is not an earlier table of ours."""
    if target.suffix.lower() != ".csv" or target.is_dir():
        raise InputError(f"{target}: the table goes to a file whose name ends in .csv.")
    with staging(target):
        if target.exists() and target.stat().st_size and not _is_ours(target):
            raise InputError(
                f"{target} exists, and is not a table as errshape saved it. "
                "Choose another name, or remove the file."
            )


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """A scratch path beside ``target``, from which what is whole can be moved into place."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            yield Path(scratch, target.name)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error


def _is_ours(table: Path) -> bool:
    try:
        return json.loads(choices_file(table).read_bytes())["table_sha256"] == file_hash(table)
    except (OSError, ValueError, KeyError, TypeError):
        return False
