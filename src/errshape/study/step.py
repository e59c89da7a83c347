"""The one form of every step of an analysis: it takes a `Study` and returns `Findings`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from threading import Lock
from typing import Any, TypeVar

import pandas as pd

from errshape.data import Block, Trials
from errshape.likeness.coded import Coded
from errshape.likeness.path import Comparison
from errshape.parallel import BATCHES_A_PROCESS, Workers
from errshape.results import BlockResult
from errshape.signatures.experiment import Experiment, experiments
from errshape.study.settings import Settings
from errshape.uncertainty import Estimate

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Omission:
    """An analysis that the data cannot support, and why, in words for the reader."""

    analysis: str
    reason: str


@dataclass(frozen=True, eq=False)
class Findings:
    """What a step adds to a study.

    A table's rows go under those of an earlier table of the same name. The exception is
    ``blocks``, which is indexed by the `Block` objects, and whose columns are joined on them.
    ``estimates`` holds, by name, the blocks' values with their noise, for later steps to combine,
    and ``comparisons`` each measure of two systems.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    omitted: list[Omission] = field(default_factory=list)
    arrays: dict[Block, BlockResult] = field(default_factory=dict)
    estimates: dict[str, dict[Block, Estimate]] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    def __add__(self, new: "Findings") -> "Findings":
        tables = dict(self.tables)
        for name, table in new.tables.items():
            merge = _join_columns if name == "blocks" else _stack_rows
            tables[name] = merge(tables[name], table) if name in tables else table
        return Findings(
            tables,
            self.omitted + new.omitted,
            self.arrays | new.arrays,
            self.estimates | new.estimates,
            self.comparisons | new.comparisons,
        )


@dataclass(frozen=True, eq=False)
class Study:
    """The data, the options, and what the steps so far have ``found``.

    Steps that work on the blocks alone can run without ``trials``.
    """

    blocks: list[Block]
    settings: Settings = field(default_factory=Settings)
    workers: Workers = field(default_factory=Workers)
    trials: Trials | None = None
    found: Findings = field(default_factory=Findings)
    memory: dict[Any, Any] = field(default_factory=dict)

    @property
    def coded(self) -> Coded:
        """The trials by item and observer, as the likenesses take them."""
        assert self.trials is not None
        return self.kept((Coded, self.trials), partial(Coded.of, self.trials))

    @property
    def experiments(self) -> list[Experiment]:
        """The trials as choices between two classes, as the signatures take them."""
        assert self.trials is not None
        return self.kept((Experiment, self.trials), partial(_all_experiments, self.trials))

    def kept(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """What is computed when a step first asks for it, and kept for the other steps."""
        with self.memory.setdefault((Lock, key), Lock()):
            if key not in self.memory:
                self.memory[key] = compute()
        return self.memory[key]

    def run(self, *steps: "Step", stage: str = "Analysing") -> Findings:
        """All that is found once these steps have run, each seeing the findings before it."""
        found = self.found
        for done, step in enumerate(steps):
            self.workers.report(stage, done, len(steps))
            found += step(replace(self, found=found))
        self.workers.report(stage, len(steps), len(steps))
        return found

    def run_at_once(self, runs: Mapping[str, Sequence["Step"]]) -> Findings:
        """Runs of steps, by the names of their stages.

        The first has this process, and goes on from what was found before. The others have the
        workers, and each sees only its own findings; see `Workers.beside`.
        """
        fresh = replace(self, found=Findings())
        jobs = [
            partial((fresh if at else self).run, *steps, stage=name)
            for at, (name, steps) in enumerate(runs.items())
        ]
        # A few blocks give a worker nothing to do, and runs at once would only add up their memory.
        few = len(self.blocks) < 2 * BATCHES_A_PROCESS
        first, others = (self.workers.local() if few else self.workers).beside(*jobs)
        return sum(others, first)


Step = Callable[[Study], Findings]


def for_classes(step: Step) -> Step:
    """A step that means nothing for multiple choice, free text, or marks of right and wrong."""

    @wraps(step)
    def where_it_applies(study: Study) -> Findings:
        assert study.trials is not None
        return step(study) if study.trials.answers == "classes" else Findings()

    return where_it_applies


def joined_notes(*notes: str) -> str:
    """Several notes as one, each said once."""
    return "; ".join(dict.fromkeys(part for note in notes for part in note.split("; ") if part))


def _all_experiments(trials: Trials) -> list[Experiment]:
    return list(experiments(trials))


def _join_columns(table: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    notes = table["note"].combine(part["note"].reindex(table.index, fill_value=""), joined_notes)
    return table.drop(columns="note").join(part.drop(columns="note")).assign(note=notes)


def _stack_rows(*tables: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
