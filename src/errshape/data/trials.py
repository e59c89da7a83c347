"""Trials as every analysis receives them, with the account of where they came from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from errshape.data.arrays import Floats, as_frame, is_text
from errshape.data.codes import used_labels
from errshape.data.confusion import Confusion
from errshape.data.labels import label_order, label_text
from errshape.data.spelling import find_name
from errshape.errors import InputError

BLOCK_KEYS = ["experiment", "condition", "system"]
CONDITION_KEYS = BLOCK_KEYS[:2]
LABEL_COLUMNS = [*BLOCK_KEYS, "group", "subject", "image", "truth", "response", "distractor"]
OWN = "own:"
"""Stands before the name of each of the user's own columns that a trial table keeps."""
_TEXT = pd.Index([], dtype=str).dtype

Answers: TypeAlias = Literal["classes", "options", "text", "marks"]


@dataclass(frozen=True, kw_only=True)
class Source:
    """One input (a file, a sheet or a frame): how it was understood, and where its rows went.

    ``rows`` is the sum of the six counts after it. A row of a matrix or of a table with a count
    column stands for that many trials, and is accounted for as that many.
    """

    path: str
    sha256: str = ""
    layout: str
    """``trials``, ``matrix``, ``probabilities``, ``key``, ``duplicate`` or ``skipped``."""
    understood: str
    """In words: the format, and the columns or axis taken as the truth; or why it was left out."""
    rows: float = 0
    used: float = 0
    filtered: float = 0
    not_a_trial: float = 0
    duplicate: float = 0
    unanswered: float = 0
    off_list: float = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Probabilities:
    """One system's class probabilities in one experiment."""

    experiment: str
    system: str
    rows: pd.DataFrame
    """Text columns ``condition``, ``subject``, ``image`` and ``truth``; an image may recur."""
    labels: tuple[str, ...]
    values: Floats
    """Shape (rows, labels)."""


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """The trials of any number of systems in one table. `read_trials` makes them.

    Parameters
    ----------
    table
        A row for each trial, or for each cell where the input held counts. It needs ``truth`` and
        ``response`` (missing where unanswered), and is completed with ``experiment`` and
        ``condition`` (empty text), ``system``, ``group`` (the system's own name), ``subject``,
        ``image`` and ``distractor`` (missing), all as categorical text. The categories of ``truth``
        give the order of the classes. ``count`` is the number of trials that a row stands for,
        unless ``unweighted`` marks it as a proportion. ``image`` names the item, of any kind.
        ``options`` is the number of options that a multiple-choice item offered, and 0 where
        that is unknown. The user's own columns are kept as ``own:NAME``.
    probabilities
        Class probabilities, by experiment and system. Their decisions are also in ``table``.
    sources
        How each input was understood, and where its rows went.
    notes
        Advice about the input as a whole.
    answers
        What a response is. ``classes``: one of a list that all items share. ``options``: a
        position in multiple choice; the categories of ``truth`` are then the positions in order,
        and an item offered the first ``options`` of them. ``text``: free text. ``marks``: only
        right or wrong, so every truth is ``right`` and a response is ``right`` or ``wrong``.
    noun
        What the data call an item: ``image``, ``question`` or ``item``.
    ordered
        Whether the classes are steps of a scale, such as ratings.

    Examples
    --------
    >>> Trials(pd.DataFrame({"truth": ["cat", "dog"], "response": ["cat", "cat"]}))
    Trials: 2 trials, 1 systems, 1 experiments, 2 classes
    """

    table: pd.DataFrame
    probabilities: tuple[Probabilities, ...] = ()
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    answers: Answers = "classes"
    noun: str = "image"
    ordered: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", _complete_table(as_frame(self.table)))

    @property
    def systems(self) -> tuple[str, ...]:
        return tuple(sorted(used_labels(self.table["system"].array), key=label_order))

    def system_named(self, name: str) -> str:
        """The system of that name, in any letter case."""
        return find_name(name, self.systems, "system")

    @property
    def own_columns(self) -> tuple[str, ...]:
        """The names of the user's own columns that were kept."""
        return tuple(name.removeprefix(OWN) for name in self.table if name.startswith(OWN))

    def column(self, name: str) -> pd.Series:
        """One of the user's own columns, or a role such as ``condition``, in any letter case."""
        own = self.own_columns
        name = find_name(name, [*own, *(n for n in LABEL_COLUMNS if n not in own)], "column")
        return self.table[OWN + name if name in own else name]

    def select(self, kept: Callable[[pd.DataFrame], NDArray[np.bool_]]) -> "Trials":
        """Some of the trials, with their probabilities.

        ``kept`` marks rows by their ``experiment``, ``condition``, ``system`` and ``image``.
        """
        graded = []
        for each in self.probabilities:
            rows = kept(each.rows.assign(experiment=each.experiment, system=each.system))
            if rows.any():
                own = each.rows[rows].reset_index(drop=True)
                graded.append(replace(each, rows=own, values=each.values[rows]))
        table = self.table[kept(self.table)].reset_index(drop=True)
        return replace(self, table=table, probabilities=tuple(graded))

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        table = self.table
        return (
            f"Trials: {table['count'].sum():,.0f} trials, {len(self.systems)} systems, "
            f"{table['experiment'].nunique()} experiments, {table['truth'].nunique()} classes"
        )


MatrixLike: TypeAlias = Confusion | pd.DataFrame | ArrayLike
"""A confusion matrix: a square array, tensor or nested list, a labelled table, or a `Confusion`."""

TrialsLike: TypeAlias = (
    Trials | MatrixLike | str | PathLike[str] | Iterable[object] | Mapping[str, object]
)
"""`Trials`, or whatever `read_trials` takes: paths, pandas, polars and Arrow tables, matrices,
a pair ``(y_true, y_pred)``, a list of those, or a mapping from systems' names to them."""


def _complete_table(table: pd.DataFrame) -> pd.DataFrame:
    """Every column in its type, with defaults for those that are absent."""
    for name in ("truth", "response"):
        if name not in table:
            raise InputError(f"Trials need a '{name}' column; read_trials finds other spellings.")
    size = len(table)
    defaults = {"experiment": "", "condition": "", "system": "system"}
    columns: dict[str, object] = {}
    for name in LABEL_COLUMNS:
        if name == "image" and name in table and _is_numbered(table[name]):
            columns[name] = table[name].array
        elif name in table:
            columns[name] = _categorical(table[name])
        elif name == "group":
            columns[name] = columns["system"]
        else:
            names = [defaults[name]] if name in defaults else []
            codes = np.full(size, len(names) - 1, dtype=np.int8)
            columns[name] = pd.Categorical.from_codes(
                codes, pd.Index(names, dtype=str), validate=False
            )
    columns["count"] = table["count"].to_numpy(np.float64) if "count" in table else np.ones(size)
    columns["unweighted"] = (
        table["unweighted"].to_numpy(bool) if "unweighted" in table else np.zeros(size, bool)
    )
    columns["options"] = (
        table["options"].to_numpy(np.int16) if "options" in table else np.zeros(size, np.int16)
    )
    columns |= {name: _categorical(table[name]) for name in table if str(name).startswith(OWN)}
    return pd.DataFrame(columns, copy=False)


def _is_numbered(column: pd.Series) -> bool:
    """Items that are known only by their place keep their numbers: a million names are slow."""
    return isinstance(getattr(column.dtype, "categories", None), pd.RangeIndex)


def _categorical(column: pd.Series) -> pd.Categorical:
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    if is_coded and column.dtype.categories.dtype == _TEXT and is_text(column.dtype.categories):
        return column.array
    codes, distinct = pd.factorize(column)
    # An index would widen a float32's 0.1 to 0.10000000149.
    values = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct
    texts = [label_text(value) for value in values]
    names = pd.Index(sorted(set(texts), key=label_order), dtype=str)
    return pd.Categorical.from_codes(np.append(names.get_indexer(texts), -1)[codes], names)
