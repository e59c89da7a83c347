"""The one path from coded trials to a value, an interval and a p for every pair of systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, Mask, sums_by
from errshape.likeness.answers import FOLDS
from errshape.likeness.coded import MOST_OBSERVERS, Coded
from errshape.likeness.inference import MANTEL_RANGE, Tested, degrees_of_freedom, tested
from errshape.likeness.measure import REASONS, Batch, Compared, Likeness, Yardsticks
from errshape.likeness.pairs import Side
from errshape.likeness.wrong_answers import most_rows
from errshape.parallel import Workers
from errshape.uncertainty import IMAGES, Deviations, Estimate, Source, benjamini_hochberg
from errshape.uncertainty.estimate import OVERLAP
from errshape.uncertainty.estimates import SUBJECTS, TRIALS, UNSEEN

# The cells of a side's largest table, and of a batch's sums. They bound the memory.
TABLE_CELLS, SUM_CELLS = 6 * 10**7, 35 * 10**5
# A thread keeps the memory that it has freed, which costs more than it gains on a few batches.
THREADED_BATCHES = 8


@dataclass(frozen=True, eq=False)
class _Part:
    first: Integers
    second: Integers
    compared: Compared
    tested: Tested

    @classmethod
    def of(cls, batch: Batch, compared: Compared) -> "_Part":
        return cls(batch.first, batch.second, replace(compared, linear=None), tested(compared))


@dataclass(frozen=True, eq=False)
class Comparison:
    """One measure for pairs of systems. Matrices have `Coded.systems` on both axes.

    A system with itself stands for two of its subjects.
    """

    coded: Coded
    likeness: Likeness
    parts: list[_Part]
    _yardsticks: dict[int, Yardsticks] = field(default_factory=dict)

    @property
    def value(self) -> Floats:
        return self.numbers["value"]

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """``value``, ``low``, ``high``, ``p`` and the measure's further columns."""
        size = len(self.coded.systems)
        found: dict[str, Floats] = {}
        for part in self.parts:
            columns = vars(part.tested) | dict(part.compared.columns)
            turned = _turned(columns) if self.likeness.signed else columns
            for name, values in columns.items():
                if name not in found:
                    found[name] = np.full((size, size), np.nan)
                matrix = found[name]
                matrix[np.ix_(part.second, part.first)] = turned[name].T
                matrix[np.ix_(part.first, part.second)] = values
        # The two orders of a pair differ by rounding, and must not.
        lower = np.tri(size, k=-1, dtype=bool)
        turned = _turned(found) if self.likeness.signed else found
        for name, matrix in found.items():
            matrix[lower] = turned[name].T[lower]
        counted = np.outer(self.coded.counted, self.coded.counted)
        for name in ("low", "high", "p"):
            found[name][~counted] = np.nan
        # A difference in accuracy needs no counts. Every likeness does.
        defined = np.isfinite(found["value"]) & (counted | self.likeness.signed)
        defined &= ~np.diag((self.coded.observers == 1) & ~self.coded.votes | self.likeness.signed)
        # The number of items says why there is no value, and so stays.
        for name in found.keys() - {"items"}:
            found[name][~defined] = np.nan
        return found

    @cached_property
    def reasons(self) -> np.ndarray:
        """The code in `REASONS` of why a pair has no test; empty where it has one."""
        found = np.full(self.value.shape, "", object)
        for part in self.parts:
            own = np.full((len(part.first), len(part.second)), "", object)
            for code, holds in reversed([*part.compared.reasons.items()]):
                own[np.broadcast_to(holds, own.shape)] = code
            found[np.ix_(part.second, part.first)] = own.T
            found[np.ix_(part.first, part.second)] = own
        # Counts in place of proportions would not name the items.
        uncounted = ~np.outer(self.coded.counted, self.coded.counted)
        found[uncounted & (found != "no_shared_items")] = "proportions"
        found[np.isfinite(self.numbers["p"])] = ""
        return found

    def note(self, system: int, other: int) -> str:
        """In words: why a pair has no test, or what its value leaves out."""
        if code := self.reasons[system, other]:
            return REASONS[code]
        if "left_out" in self.numbers and (share := self.numbers["left_out"][system, other]) > 0:
            return (
                f"without {share:.0%} of the pairs of observers in a condition, in which one is "
                "always right, or always wrong"
            )
        return ""

    def p_against(self, mark: Floats) -> Floats:
        """Two-sided p values against other values than zero, on the scale of Fisher's z."""
        p = np.full(self.value.shape, np.nan)
        for part in self.parts:
            at, own = np.ix_(part.first, part.second), part.compared.estimates
            r, rho = (np.clip(each, -0.999, 0.999) for each in (own.value, mark[at]))
            p[at] = tested(Compared(own.at((np.arctanh(r) - np.arctanh(rho)) * (1 - r**2)))).p
        return np.where(np.isfinite(self.value), np.fmax(p, p.T), np.nan)

    def rows(self, first: Integers, second: Integers) -> pd.DataFrame:
        """A row for each of these pairs. ``q`` corrects for their number."""
        names = pd.Index(self.coded.systems, dtype=str)
        table = {"system": names.take(first), "other": names.take(second)}
        table |= {name: matrix[first, second] for name, matrix in self.numbers.items()}
        return pd.DataFrame(table | {"q": benjamini_hochberg(table["p"])})

    def estimate(self, system: str | int, other: str | int) -> Estimate:
        """One pair's value with its noise, so that it can be set against another pair's."""
        return self._mean(np.array([self.place(system)]), np.array([self.place(other)]))

    def mantel(self, system: int, other: int) -> float:
        """One pair's `Compared.mantel`, within the bounds that `tested` keeps; 0 without one."""
        number, row, column, _ = self._homes[:, system, other]
        mantel = self.parts[number].compared.mantel
        return 0.0 if mantel is None else float(np.clip(mantel[row, column], *MANTEL_RANGE))

    def mean_over(self, chosen: Mask) -> Estimate:
        """The mean of the chosen pairs that have a value, each in the order that is chosen."""
        return self._mean(*np.nonzero(chosen))

    def _mean(self, first: Integers, second: Integers) -> Estimate:
        known = np.isfinite(self.value[first, second])
        first, second = first[known], second[known]
        if not len(first):
            return Estimate()
        value = float(self.value[first, second].mean())
        if not self.coded.counted[np.append(first, second)].all():
            return Estimate(value)
        number, row, column, turned = self._homes[:, first, second]
        weight = np.where(turned & self.likeness.signed, -1, 1) / len(first)
        noise = _Noise(self.coded)
        for at in np.unique(number):
            own = number == at
            noise.add(self.parts[at], row[own], column[own], weight[own])
        return Estimate(value, noise.deviations())

    def yardsticks(self, system: str | int) -> Yardsticks:
        place = self.place(system)
        if place not in self._yardsticks:
            known = np.isfinite(self.value[place]).any() and not self.likeness.signed
            among = self.estimate(place, place)
            found = self.likeness.yardsticks(self.coded, place, among) if known else Yardsticks()
            self._yardsticks[place] = found
        return self._yardsticks[place]

    def place(self, system: str | int) -> int:
        return self.coded.systems.index(system) if isinstance(system, str) else system

    @cached_property
    def _homes(self) -> Integers:
        """For each pair: its part, its row and column there, and whether it is turned round."""
        homes = np.zeros((4, *self.value.shape), np.int32)
        for number, part in enumerate(self.parts):
            row, column = np.indices((len(part.first), len(part.second)))
            first, second, same = part.first[row], part.second[column], np.ones_like(row)
            # Of a pair that was computed in both orders, the one above the diagonal counts.
            kept = (first <= second) | ~np.isin(first, part.second) | ~np.isin(second, part.first)
            for turned, (one, other) in enumerate([(first, second), (second, first)]):
                own = np.array([number * same, row, column, turned * same])
                homes[:, one[kept], other[kept]] = own[:, kept]
        return homes


def compare(
    coded: Coded,
    likenesses: Mapping[str, Likeness],
    *,
    reference: str | None = None,
    among: Sequence[str] | None = None,
    workers: Workers | None = None,
) -> dict[str, Comparison]:
    """Each measure for all pairs, or with a ``reference`` only for the pairs that it is in.

    ``among`` leaves out the other systems.
    """
    in_use: WeakValueDictionary[object, Side] = WeakValueDictionary()
    latest: list[Side] = []

    def work(planned: Batch) -> dict[str, _Part]:
        # A batch keeps its tables, so a copy takes them, and lets them go when it is done. Its
        # sides stay until the next begins, since that has one of them too as a rule.
        batch, parts = replace(planned, memory={}, sides=in_use), {}
        latest[:] = [side for pairs in batch.experiments for side in (pairs.first, pairs.second)]
        for name, likeness in likenesses.items():
            usable = likeness.needs != "classes" or coded.answers == "classes"
            found = likeness.compare(batch) if usable else Compared.undefined(batch, "no_classes")
            parts[name] = _Part.of(batch, found)
        return parts

    planned = batches_of_pairs(coded, reference=reference, among=among)
    workers = (workers or Workers(jobs=1)).local()
    if len(planned) < THREADED_BATCHES:
        workers = replace(workers, jobs=1)
    done = workers.map(work, planned, stage="Comparing systems")
    return {
        n: Comparison(coded, each, [parts[n] for parts in done]) for n, each in likenesses.items()
    }


def batches_of_pairs(
    coded: Coded, *, reference: str | None = None, among: Sequence[str] | None = None
) -> list[Batch]:
    """The batches that cover the pairs. Pools stand apart, since each needs many columns."""
    places = np.flatnonzero(pd.Index(coded.systems).isin(coded.systems if among is None else among))
    own = None if reference is None else np.array([coded.systems.index(reference)])
    others = places if own is None else np.setdiff1d(places, own)
    chunks = []
    for systems in (others[coded.observers[others] == 1], others[coded.observers[others] > 1]):
        if len(systems) > 1:
            size = max(_most_columns(coded) // coded.observers[systems].max(), 1)
            chunks += np.array_split(systems, -(-len(systems) // size))
        elif len(systems):
            chunks.append(systems)
    if own is None:
        pairs = list(combinations_with_replacement(chunks, 2))
    else:
        pairs = [(chunk, own) for chunk in chunks]
        pairs += [(own, own)] * int(coded.observers[own[0]] > 1 or not chunks)
    votes = [np.array([at]) for at in (places if own is None else own) if coded.votes[at]]
    return [Batch(coded, *pair) for pair in pairs] + [
        Batch(coded, v, v, halved=True) for v in votes
    ]


def _most_columns(coded: Coded) -> int:
    every = coded.experiments
    # A side keeps about ten tables of items, and has one of wrong answers at a time.
    answers = max((most_rows(each, len(coded.labels)) for each in every), default=0)
    rows = answers + 10 * sum(len(each.items) for each in every)
    sums = [FOLDS * len(each.conditions) + each.items.by_stratum.size for each in every]
    return min(TABLE_CELLS // max(rows, 1), int((SUM_CELLS / max(sums, default=1)) ** 0.5))


def _turned(columns: dict[str, Floats]) -> dict[str, Floats]:
    """A difference's columns, with the two systems in the other order."""
    turned = columns | {
        "value": -columns["value"],
        "low": -columns["high"],
        "high": -columns["low"],
    }
    for name in [name for name in columns if name.endswith("_system")]:
        other = name.replace("_system", "_other")
        turned[name], turned[other] = columns[other], columns[name]
    return turned


class _Noise:
    """The deviations of a weighted sum of pairs, with each system's subjects under its name."""

    def __init__(self, coded: Coded) -> None:
        self.coded = coded
        self.items = np.zeros(FOLDS)
        self.dof: list[float] = []
        self.people: dict[Source, dict[int, Floats]] = {SUBJECTS[0]: {}, TRIALS[0]: {}}
        self.unseen: list[tuple[Integers, Floats]] = []

    def add(self, part: _Part, row: Integers, column: Integers, weight: Floats) -> None:
        systems = part.first[row], part.second[column]
        for source, every in part.compared.estimates.deviations.items():
            moves = np.broadcast_to(every, (len(every), len(part.first), len(part.second)))
            moves = moves[:, row, column] * weight
            if source == IMAGES:
                self.items[: len(moves)] += moves.sum(axis=1)
                exact = part.compared.dof
                dof = degrees_of_freedom(moves) if exact is None else exact[row, column]
                self.dof.append(float(dof.max()))
            elif source == UNSEEN:
                pair = np.minimum(*systems) * len(self.coded.systems) + np.maximum(*systems)
                self.unseen.append((pair, moves[0]))
            else:
                kind = SUBJECTS if source in SUBJECTS else TRIALS
                owner, sums = systems[kind.index(source)], self.people[kind[0]]
                for system in np.unique(owner).tolist():
                    own = sums.setdefault(system, np.zeros(FOLDS * MOST_OBSERVERS))
                    own[: len(moves)] += moves[:, owner == system].sum(axis=1)

    def deviations(self) -> dict[Source, Deviations]:
        found = {IMAGES: Deviations(np.arange(FOLDS), self.items, max(self.dof))}
        for system, moves in self.people[SUBJECTS[0]].items():
            if len(units := np.flatnonzero(moves)):
                own = Deviations(units, moves[units], float(degrees_of_freedom(moves)))
                found[SUBJECTS[0][0], self.coded.systems[system]] = own
        if trials := self.people[TRIALS[0]]:
            size = FOLDS * MOST_OBSERVERS
            units = (np.array(list(trials))[:, None] * size + np.arange(size)).ravel()
            values = np.concatenate(list(trials.values()))
            moved = values != 0
            found[OVERLAP, SUBJECTS[0][0]] = Deviations(units[moved], values[moved], np.inf)
        if self.unseen:
            pairs, values = map(np.concatenate, zip(*self.unseen, strict=True))
            pairs, which = np.unique(pairs, return_inverse=True)
            found[UNSEEN] = Deviations(pairs, sums_by(which, values), np.inf)
        return found
