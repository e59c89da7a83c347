"""The results of an analysis, in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from errshape.data import Confusion, listed
from errshape.data.spelling import find_name
from errshape.errors import InputError
from errshape.likeness.sentences import PROFILE_COLUMNS, Sentence, in_lines, sentences
from errshape.ratedistortion import CostFit, Frontier
from errshape.registry import MEASURES
from errshape.results.difference import Difference, stored_difference
from errshape.results.manifest import FORMAT

VERDICT_COLUMNS = [
    *["topic", "system", "code", "measure", "value", "low", "high", "q", "reason", "group"],
    *["rank", "shortfall", "shortfall_low", "shortfall_high", "margin", "zone_low", "adjusted"],
    *["found", "tested", "truth", "response", "reverse_rate", "other"],
]


class Run(TypedDict):
    """The record of an analysis, as ``run.json`` holds it."""

    version: str
    options: dict[str, object]
    inputs: list[dict[str, str | float]]
    accounting: dict[str, float]
    notes: list[str]
    omitted: list[dict[str, str]]
    about: NotRequired[str]
    """What the data are, for the top of the report."""
    noun: NotRequired[str]
    answers: NotRequired[str]
    recurring: NotRequired[bool]
    ordered: NotRequired[bool]
    models: NotRequired[dict[str, dict[str, object]]]
    """How `benchmark` ran each model."""


@dataclass(frozen=True, eq=False)
class BlockResult:
    """The arrays of one block: one system in one condition of one experiment.

    Attributes
    ----------
    confusion, fit, frontier
        Its counts, the costs fitted to them, and the frontier under those costs. Each is None
        where the block's ``note`` says why.

    Examples
    --------
    >>> from errshape import analyze
    >>> analyze(Confusion([[40, 10], [5, 45]], ["cat", "dog"])).block().fit.labels
    ('cat', 'dog')
    """

    confusion: Confusion | None = None
    fit: CostFit | None = None
    frontier: Frontier | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """Everything that `analyze` found, and that `load` reads back.

    Attributes
    ----------
    tables
        Tidy tables by name. ``profile``, ``verdicts``, ``blocks``, ``pairs``, ``consistency``
        and ``comparisons`` are attributes too, which have no rows where the data do not support
        them. Any other table is there only if it has rows.
    arrays
        The confusion matrix, cost fit and frontier of each row of ``blocks``.
    run
        ``version``, ``options`` (with ``reference`` and ``seed``), ``inputs`` (each file's hash,
        how it was understood and where its rows went), ``accounting`` (those rows summed),
        ``notes`` and ``omitted`` (analyses that the data could not support, with the reason).
    format
        The version of the format that they were stored in. Those before 3 have no profile.

    Examples
    --------
    >>> from errshape import analyze
    >>> results = analyze({"humans": [[45, 5], [5, 45]], "net": [[30, 20], [10, 40]]})
    >>> results.profile.loc[0, ["measure", "system", "verdict"]].tolist()
    ['accuracy', 'net', 'lower']
    """

    tables: Mapping[str, pd.DataFrame]
    arrays: tuple[BlockResult, ...]
    run: Run
    format: int = FORMAT

    @property
    def command(self) -> str:
        """What made these results. Those of any command but ``analyze`` have only their tables."""
        return str(self.run.get("command", "analyze"))

    def require_analysis(self) -> None:
        """Raise unless these are the results of ``analyze``."""
        if self.command != "analyze":
            raise InputError(
                f"These are the results of 'errshape {self.command}', not of an analysis. They "
                f"have only the tables {listed(list(self.tables), 30)}."
            )

    @property
    def profile(self) -> pd.DataFrame:
        return self.tables.get("profile", pd.DataFrame(columns=PROFILE_COLUMNS))

    @property
    def verdicts(self) -> pd.DataFrame:
        return self.tables.get("verdicts", pd.DataFrame(columns=VERDICT_COLUMNS))

    @property
    def blocks(self) -> pd.DataFrame:
        return self.tables["blocks"]

    @property
    def pairs(self) -> pd.DataFrame:
        return self.tables.get("pairs", pd.DataFrame())

    @property
    def consistency(self) -> pd.DataFrame:
        return self.tables.get("consistency", pd.DataFrame())

    @property
    def comparisons(self) -> pd.DataFrame:
        return self.tables.get("comparisons", pd.DataFrame())

    @property
    def reference(self) -> str | None:
        name = self.run["options"]["reference"]
        return None if name is None else str(name)

    @property
    def noun(self) -> str:
        """What the data call an item: ``image``, ``question`` or ``item``."""
        return self.run.get("noun", "image")

    @property
    def answers(self) -> str:
        """What a response is, as in `Trials.answers`."""
        return self.run.get("answers", "classes")

    def sentences(
        self, *, name: Callable[[str], str] = str, focus: str | None = None
    ) -> list[Sentence]:
        """The profile in words. ``name`` gives a system's words, and ``focus`` picks one."""
        return sentences(
            self.profile,
            noun=self.noun,
            name=name,
            focus=focus,
            positions=self.tables.get("positions"),
            recurring=self.run.get("recurring", False),
        )

    def block(
        self,
        system: str | None = None,
        *,
        experiment: str | None = None,
        condition: str | float | None = None,
    ) -> BlockResult:
        """The arrays of the one block that matches. Name only what tells it apart."""
        self.require_analysis()
        chosen = np.ones(len(self.blocks), bool)
        wanted = {"system": system, "experiment": experiment, "condition": condition}
        for column, name in wanted.items():
            if name is not None:
                known = self.blocks[column][chosen].unique().tolist()
                chosen &= (self.blocks[column] == find_name(name, known, column)).to_numpy()
        if chosen.sum() > 1:
            varying = [name for name in wanted if self.blocks[name][chosen].nunique() > 1]
            raise InputError(f"{chosen.sum()} blocks match. Name the {' and '.join(varying)} too.")
        return self.arrays[int(chosen.argmax())]

    def difference(self, a: str, b: str, measure: str) -> Difference:
        """System ``a`` less system ``b``, paired on the images and subjects that they share.

        ``measure`` is ``accuracy``, ``information``, ``asymmetry_corrected``, ``sink_strength``,
        or any likeness to the reference in ``ranking``, such as ``error_consistency``.

        Returns
        -------
        Difference
            Its ``value``, a 95% interval from ``low`` to ``high``, and a two-sided ``p``.

        Examples
        --------
        >>> from errshape import analyze
        >>> results = analyze({"one": [[90, 10], [10, 90]], "other": [[70, 30], [30, 70]]})
        >>> found = results.difference("one", "other", "accuracy")
        >>> round(found.value, 2), round(found.low, 2), found.p < 0.001
        (0.2, 0.12, True)
        """
        if "differences" not in self.tables:
            raise InputError(
                "These results hold no differences. They need two systems with counts of trials, "
                "and results of errshape 0.1 must be analysed again."
            )
        systems = self.blocks["system"].unique().tolist()
        names = (find_name(name, systems, "system") for name in (a, b))
        return stored_difference(self.tables["differences"], *names, measure=measure)

    def summary(self) -> pd.DataFrame:
        """A row per group: its blocks, and the means of the headline measures over them."""
        self.require_analysis()
        measures = [name for name, each in MEASURES.items() if each.summary and name in self.blocks]
        grouped = self.blocks.groupby("group", sort=False)
        means = grouped[measures].mean()
        means.insert(0, "blocks", grouped.size())
        return means.sort_index(key=lambda names: names != self.reference, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        return self.blocks.copy()

    def __repr__(self) -> str:
        if self.command != "analyze":
            return f"Results of 'errshape {self.command}'; tables: {', '.join(self.tables)}"
        blocks = "1 block" if len(self.blocks) == 1 else f"{len(self.blocks):,} blocks"
        heading = f"Results of {blocks}; tables: {', '.join(self.tables)}"
        summary = self.summary().to_string(float_format="{:.3f}".format, max_rows=12)
        return "\n\n".join(filter(None, [in_lines(self.sentences()), summary, heading]))

    def _repr_html_(self) -> str | None:
        if self.command != "analyze":
            return None
        said = (f"<p><b>{escape(s.question)}</b> {escape(s.text)}</p>" for s in self.sentences())
        return "".join(said) + self.summary().to_html(float_format="{:.3f}".format, max_rows=40)
