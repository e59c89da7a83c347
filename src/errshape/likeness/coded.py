"""The trials of a study as integer codes, made once for every comparison of two systems."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Floats, Integers, Mask, Trials, label_order
from errshape.data.codes import dense_codes, distinct_rows, narrowed, recoded, sorted_unique
from errshape.likeness.answers import FOLDS, Answers, Items
from errshape.likeness.probabilities import with_two_way_answers
from errshape.parallel import stream

MOST_OBSERVERS = 32
"""A system with more subjects has them dealt into so many panels, each of which is one observer."""
# A true answer in free text that recurs this often, such as "yes", is treated as a class.
RECURRING = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Coded:
    """All the trials of a study."""

    systems: tuple[str, ...]
    labels: tuple[str, ...]
    """The classes, and then the other responses."""
    answers: str
    """As `Trials.answers`."""
    images: pd.Index
    experiments: tuple[Answers, ...]
    subjects: tuple[Integers, ...]
    """For each system, its subjects' codes in the trial table. Observer n is the nth of them."""
    votes: Mask
    """The systems that answered items many times, without saying who did."""
    counted: Mask
    """The systems whose trials are counts, and not proportions."""
    recurring: bool
    """Whether some stimulus was shown in several conditions, or with several distractors."""
    memory: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def observers(self) -> Integers:
        return np.array([min(max(len(own), 1), MOST_OBSERVERS) for own in self.subjects])

    @cached_property
    def classes(self) -> Integers:
        """The codes of the labels that are the truth of some item."""
        return sorted_unique(np.concatenate([each.items.truth for each in self.experiments]))

    @property
    def comparable(self) -> bool:
        """Whether there are two systems, or one with subjects or votes."""
        return len(self.systems) > 1 or bool(self.observers[0] > 1 or self.votes[0])

    def keeping(self, kept: Callable[[Answers], Mask]) -> "Coded":
        """Some of each experiment's entries."""
        parts = (each.keeping(kept(each)) for each in self.experiments)
        return self.on([each for each in parts if len(each.item)])

    def on(self, experiments: Sequence[Answers]) -> "Coded":
        return replace(self, experiments=tuple(experiments), memory={})

    @classmethod
    def of(cls, trials: Trials) -> "Coded":
        trials = with_two_way_answers(trials)
        table, systems = trials.table, trials.systems
        classes, responses = table["truth"].cat.categories, table["response"].cat.categories
        labels = classes.append(responses.difference(classes))
        system = recoded(table["system"].array, pd.Index(systems))
        observer, subjects = _observers(system, table["subject"].array.codes, len(systems))
        image, truth = table["image"].array.codes, table["truth"].array.codes
        stimulus, stimuli = _refined(image, truth)
        columns = {
            "system": system,
            "observer": observer,
            "stimulus": stimulus,
            "response": recoded(table["response"].array, labels),
            "count": table["count"].to_numpy(),
            "options": table["options"].to_numpy(),
            **{n: table[n].array.codes for n in ("condition", "truth", "image", "distractor")},
        }
        folds = _Folds(len(stimuli))
        experiments = tuple(
            _experiment(name, {k: v[rows] for k, v in columns.items()}, trials, len(systems), folds)
            for name, rows in _by_experiment(table, system)
        )
        proportions = np.bincount(system[table["unweighted"].to_numpy()], minlength=len(systems))
        unnamed = np.array([own.tolist() == [UNKNOWN] for own in subjects])
        return cls(
            systems=systems,
            labels=tuple(labels),
            answers=trials.answers,
            images=table["image"].cat.categories,
            experiments=experiments,
            subjects=subjects,
            votes=np.array([u and _repeats(experiments, n) for n, u in enumerate(unnamed)]),
            counted=proportions == 0,
            recurring=folds.recurring,
        )


def dealing_order(stratum: Integers) -> Integers:
    """The items of one stratum after another, each shuffled."""
    order = stream(0, "folds").permutation(len(stratum))
    if not len(stratum) or stratum.min() == stratum.max():
        return order
    return order.take(np.argsort(narrowed(stratum).take(order), kind="stable"))


class _Folds:
    """Deals stimuli into folds in turn, which keeps conditions and classes even across the folds.

    A stimulus keeps its fold wherever it recurs. The deal is part of the method, not a sample: the
    same trials get the same interval under every seed.
    """

    def __init__(self, stimuli: int) -> None:
        self.fold = np.full(stimuli, UNKNOWN, np.int8)
        self.dealt = 0
        self.recurring = False

    def deal(self, stimulus: Integers, stratum: Integers) -> Integers:
        """The fold of each item."""
        new = stimulus[dealing_order(stratum)]
        new = new[self.fold[new] == UNKNOWN]
        if len(new) and np.bincount(new).max() > 1:
            new = pd.unique(new)
        self.fold[new] = np.arange(self.dealt, self.dealt + len(new), dtype=np.int32) % FOLDS
        self.dealt += len(new)
        self.recurring |= len(new) < len(stimulus)
        return self.fold[stimulus]


def _by_experiment(table: pd.DataFrame, system: Integers) -> list[tuple[str, Integers | slice]]:
    """Each experiment's rows that hold trials, in the order of the systems."""
    names = table["experiment"].cat.categories
    code = np.where(
        table["count"].to_numpy() > 0, table["experiment"].array.codes, np.int8(UNKNOWN)
    )
    if len(code) and code.min() == code.max() != UNKNOWN and (system[1:] >= system[:-1]).all():
        return [(names[code[0]], slice(None))]
    order = np.lexsort((system, code))
    runs = np.split(order, np.searchsorted(code[order], np.arange(len(names))))[1:]
    found: list[tuple[str, Integers | slice]] = [
        (name, rows) for name, rows in zip(names, runs, strict=True) if len(rows)
    ]
    return sorted(found, key=lambda each: label_order(each[0]))


def _experiment(
    name: str, rows: dict[str, np.ndarray], trials: Trials, systems: int, folds: _Folds
) -> Answers:
    two_way = rows["distractor"] != UNKNOWN
    # With two classes, a distractor says nothing new.
    if two_way.any() and np.count_nonzero(np.bincount(rows["truth"])) <= 2:
        two_way[:] = False
    distractor = np.where(two_way, rows["distractor"], np.int8(UNKNOWN))
    item, first = _refined(rows["stimulus"], rows["condition"], distractor)
    truth, image, options = (rows[key][first] for key in ("truth", "image", "options"))
    # Choices between two classes and among all have different chance levels, and so never meet.
    condition, conditions = dense_codes(rows["condition"][first] * np.int32(2) + two_way[first])
    condition, distractor = narrowed(condition), distractor[first]

    kind = truth
    if trials.answers == "text":
        kind = np.where(np.bincount(truth)[truth] >= RECURRING, truth, UNKNOWN)
    stratum = distinct_rows(condition, kind, options, distractor)[0]
    group = distinct_rows(condition, truth)[0] if trials.answers == "classes" else stratum
    named, fold = image != UNKNOWN, np.full(len(first), UNKNOWN, np.int8)
    fold[named] = folds.deal(rows["stimulus"][first[named]], stratum[named])

    shared = named & (np.bincount(item, rows["count"]) > 1)
    entry, entry_fold, count = _with_folds(fold[item], item, rows)
    item = item[entry]
    lone = ~shared[item]
    # Trials that nothing can be paired with are merged, so that they cost next to nothing.
    alone, alone_fold = item[lone], entry_fold[lone]
    merged, example = distinct_rows(group[alone], truth[alone], alone_fold)
    kept = np.append(np.flatnonzero(shared), alone[example])
    item = (np.cumsum(shared, dtype=np.int32) - 1)[item]
    item[lone] = shared.sum() + merged
    return Answers(
        name=name,
        conditions=tuple(trials.table["condition"].cat.categories[conditions // 2]),
        two_choice=conditions % 2 == 1,
        items=Items(
            shared=int(shared.sum()),
            condition=condition[kept].astype(np.int32),
            truth=truth[kept].astype(np.int32),
            image=image[kept],
            options=np.where(distractor == UNKNOWN, options, 2)[kept],
            fold=np.append(fold[shared], alone_fold[example]).astype(np.int32),
            group=group[kept],
            mix=(group if trials.answers == "classes" else condition)[kept].astype(np.int32),
            stratum=stratum[kept],
        ),
        start=np.searchsorted(rows["system"][entry], narrowed(np.arange(systems + 1))),
        observer=rows["observer"][entry],
        item=item,
        response=rows["response"][entry],
        count=count,
    )


def _with_folds(
    fold: Integers, item: Integers, rows: dict[str, np.ndarray]
) -> tuple[Integers | slice, Integers, Floats]:
    """Rows, each with a fold and a count. Trials without a named item are dealt at random."""
    if not len(loose := np.flatnonzero(fold == UNKNOWN)):
        return slice(None), fold, rows["count"]
    named = np.flatnonzero(fold != UNKNOWN)
    parts = [(named, fold[named], rows["count"][named])]
    system, observer, response = (rows[key][loose] for key in ("system", "observer", "response"))
    kind, example = distinct_rows(system, observer, item[loose], response)
    counts = np.bincount(kind, rows["count"][loose])
    for own in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(system[example])) + 1):
        # A system's counts name their own stream, so neither the order of the rows nor the other
        # systems change the deal.
        content = zlib.crc32(counts[own].tobytes() + response[example[own]].astype(int).tobytes())
        whole = np.ceil(np.minimum(counts[own], 1e15)).astype(np.int64)
        shares = stream(0, "trials", content).multinomial(whole, np.full(FOLDS, 1 / FOLDS))
        row, dealt = np.nonzero(shares)
        parts.append(
            (loose[example[own]][row], dealt, shares[row, dealt] * (counts[own] / whole)[row])
        )
    entry, fold, count = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(entry, kind="stable")
    return entry[order], fold[order], count[order]


def _refined(codes: Integers, *others: Integers) -> tuple[Integers, Integers]:
    """`distinct_rows`, made quick for the usual case that the first column decides the others."""
    code, example = distinct_rows(codes)
    for column in others:
        if len(column) and column.min() < column.max() and (column[example][code] != column).any():
            code, example = distinct_rows(column, code)
    return code, example


def _observers(
    system: Integers, subject: Integers, systems: int
) -> tuple[Integers, tuple[Integers, ...]]:
    """Each trial's observer within its system, and each system's subjects."""
    if subject.max(initial=UNKNOWN) == UNKNOWN:
        return np.zeros(len(system), np.int8), (np.array([UNKNOWN]),) * systems
    code, example = distinct_rows(system, subject)
    start = np.searchsorted(system[example], np.arange(systems))
    place = np.arange(len(example)) - start[system[example]]
    return (place % MOST_OBSERVERS).astype(np.int8)[code], (*np.split(subject[example], start[1:]),)


def _repeats(experiments: tuple[Answers, ...], system: int) -> bool:
    """Whether the system answered most of its items more than once."""
    once = again = 0
    for each in experiments:
        own = each.entries(system)
        trials = np.bincount(each.item[own], each.count[own])[: each.items.shared]
        once, again = once + int(np.sum(trials == 1)), again + int(np.sum(trials > 1))
    return bool(again > once)
