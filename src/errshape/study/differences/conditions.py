"""The sums of every two systems in one condition, on shared items and at equal trial counts."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement, product

import numpy as np
from numpy.typing import ArrayLike

from errshape.asymmetries.subsamples import error_counts, guessed, subsampled, thinned
from errshape.data import Block, Floats, Integers
from errshape.parallel import stream
from errshape.ratedistortion import Prior
from errshape.study.auc_refits import fitted_auc
from errshape.study.differences.matching import CodedBlock, Shared, by_design, shared_by
from errshape.study.differences.noise import Sums
from errshape.study.differences.observers import Observers
from errshape.study.differences.shape_sums import OF_ALL_PAIRS, published_sums

FEWEST_SUBJECTS, MOST_SUBJECTS = 4, 256
"""How many of a crowd are measured: the fewer, the larger their matrices."""
USUAL_CLASSES = 16
"""Beyond these, the draws fall as the cells grow."""
STACK_CELLS = 300_000
"""Matrix cells that are worked on at once."""
MOST_DESIGNS = 24
"""Each two designs are matched afresh. With more, each is matched with the reference alone."""
MOST_FITTED_CLASSES = 128
"""A cost fit's time grows with about the cube of the classes."""

PLAIN, THINNED, GUESSED = WAYS = range(3)
"""As they are; with errors made right, down to the lower rate; with guesses, up to the higher."""
Kind = tuple[str, int]
"""The name of some sums, and one of the `WAYS` of treating accuracy."""


@dataclass(frozen=True, kw_only=True)
class DrawPlan:
    """What is the same in every condition."""

    order: dict[str, int]
    """Each system's number. The lower is the first of a pair, and the reference has the highest."""
    reference: str | None
    experiments: list[str]
    draws: int
    fits: int
    seed: int
    prior: Prior


@dataclass(eq=False)
class Links:
    """Rows of sums, and for each pair of systems the two rows that are set against each other."""

    sums: list[Sums] = field(default_factory=list)
    pairs: list[Integers] = field(default_factory=list)
    """Each of shape (pairs, 2, 2): by side, the system's number and its row."""
    rows: int = 0

    def add(self, sums: Sums, systems: ArrayLike) -> Integers:
        """Returns each system's number with its row."""
        self.sums.append(sums)
        self.rows += len(sums)
        return np.column_stack([systems, np.arange(self.rows - len(sums), self.rows)])


def measure_condition(blocks: list[Block], plan: DrawPlan) -> tuple[dict[Kind, Links], bool]:
    """The sums of each kind, and whether every two systems were matched."""
    found: dict[Kind, Links] = defaultdict(Links)
    systems = by_design(blocks)
    reference = [own for design in systems for own in design if own.system == plan.reference]
    designs = [[own for own in design if own.system != plan.reference] for design in systems]
    designs = [design for design in designs if design]
    pairs = [(design, design) for design in designs]
    if complete := len(designs) <= MOST_DESIGNS:
        pairs = list(combinations_with_replacement(designs, 2))
    matcher = _Matcher(blocks[0].key[:2], plan, found)
    for first, second in [*pairs, *product(designs, [reference] * len(reference))]:
        if (first is not second or len(first) > 1) and (shared := shared_by(first[0], second[0])):
            sides = [matcher.observers(design, shared) for design in (first, second)]
            matcher.add_corrected(*sides)
            if second is reference:
                for own in sides[0]:
                    matcher.add_published(own, sides[1][0])
    return dict(found), complete


class _Matcher:
    """Adds the sums of two designs to what was ``found``."""

    def __init__(
        self, condition: tuple[str, str], plan: DrawPlan, found: dict[Kind, Links]
    ) -> None:
        self.plan, self.found = plan, found
        self.experiment = plan.experiments.index(condition[0])
        self.rng = stream(plan.seed, "differences", *condition)
        # A design often shares the same trials with several others.
        self._observers: dict[tuple[str, bytes, bytes], list[Observers]] = {}
        self._rows: dict[tuple[Observers, bytes], dict[Kind, Integers]] = {}

    def observers(self, systems: list[CodedBlock], shared: Shared) -> list[Observers]:
        """The systems, in as many stacks as memory needs."""
        key = systems[0].system, shared.classes.tobytes(), shared.images.tobytes()
        if key not in self._observers:
            room = STACK_CELLS // len(shared.classes) ** 2
            most = min(max(room, FEWEST_SUBJECTS), MOST_SUBJECTS)
            stacks = -(-len(systems) // max(room // max(self.plan.draws, 16), 1))
            parts = np.array_split(np.array(systems), stacks)
            self._observers[key] = [Observers(list(part), shared, most) for part in parts]
        return self._observers[key]

    def add_corrected(self, first: list[Observers], second: list[Observers]) -> None:
        """Information and the unbiased squares, which are alike for any partner of one design."""
        rows = [
            [self._corrected(observers, other[0]) for observers in own]
            for own, other in ((first, second), (second, first))
        ]
        for kind in rows[0][0]:
            sides = [np.concatenate([part[kind] for part in side]) for side in rows]
            one, two = np.indices((len(sides[0]), len(sides[1]))).reshape(2, -1)
            pairs = np.stack([sides[0][one], sides[1][two]], axis=1)
            swapped = pairs[:, 0, 0] > pairs[:, 1, 0]
            pairs[swapped] = pairs[swapped, ::-1]
            self.found[kind].pairs.append(pairs[one < two] if first is second else pairs)

    def _corrected(self, own: Observers, other: Observers) -> dict[Kind, Integers]:
        """The rows of these observers, each cut down to the trials of one of the others."""
        shape = self._draws(own, other), own.totals.shape[1]
        totals = np.minimum(np.resize(own.totals, shape), np.resize(other.totals, shape))
        if not own.repeats and (totals == np.resize(own.totals, shape)).all():
            totals = own.totals
        if (key := (own, totals.tobytes())) not in self._rows:
            counts = subsampled(own.drawn(len(totals), self.rng), totals, self.rng)[None]
            self._rows[key] = {}
            for name, measure in OF_ALL_PAIRS.items():
                sums = own.summarised(*measure(counts), self.experiment)
                sums = replace(sums, per_class=np.full(len(sums), totals.mean()))
                self._rows[key][name, PLAIN] = self.found[name, PLAIN].add(sums, self._numbers(own))
        return self._rows[key]

    def add_published(self, own: Observers, reference: Observers) -> None:
        """The paper's measures against the reference, at equal trials and at equal errors too."""
        draws, size = self._draws(own, reference), own.totals.shape[1]
        drawn = [side.drawn(draws, self.rng)[..., :size] for side in (own, reference)]
        both = np.array(np.broadcast_arrays(*drawn))
        totals = both.sum(axis=-1).min(axis=0)
        plain = subsampled(both, totals, self.rng)
        errors = error_counts(plain)
        fewer = thinned(plain, errors.min(axis=0), self.rng)
        kept, guesses = guessed(plain, errors.max(axis=0), self.rng)
        ways = {PLAIN: (plain, plain), THINNED: (fewer, fewer), GUESSED: (kept + guesses, kept)}
        for chosen in [list(WAYS)] if plain.size < 2 * STACK_CELLS else [[way] for way in WAYS]:
            counts, real = np.array([ways[way] for way in chosen]).transpose(1, 2, 0, 3, 4, 5, 6)
            rows, systems = defaultdict(list), len(own.names)
            for side, *matrices in zip((own, reference), counts, real, strict=True):
                numbers = np.resize(self._numbers(side), systems)
                for name, sums in self._published(side, *matrices).items():
                    for place, way in enumerate(chosen):
                        part = sums[place * systems : (place + 1) * systems]
                        part = replace(part, per_class=totals.mean(axis=(1, 2)))
                        rows[name, way].append(self.found[name, way].add(part, numbers))
            for kind, sides in rows.items():
                self.found[kind].pairs.append(np.stack(sides, axis=1))

    def _published(self, side: Observers, counts: Floats, real: Floats) -> dict[str, Sums]:
        """Of counts (ways, systems, draws, K, K), of which the ``real`` ones are no guesses."""
        # The reference is one system, with a version for each way and each partner.
        counts = counts.reshape(-1, len(side.names), *counts.shape[2:])
        values, effects = published_sums(counts)
        # A guess is no trial of the data: its noise is that of the draws.
        effects *= real.reshape(counts.shape) / np.maximum(counts, 1e-9)
        found = {"published": side.summarised(values, effects, self.experiment)}
        if self.plan.fits and counts.shape[-1] <= MOST_FITTED_CLASSES:
            found["auc"] = self._auc(side, counts)
        return found

    def _auc(self, side: Observers, counts: Floats) -> Sums:
        """A fit has no influence function, so its noise is that of a parametric bootstrap."""
        subjects = side.subjects.shape[1]
        counts = counts[:, :, : max(self.plan.fits, subjects)]
        totals = counts.sum(axis=-1, keepdims=True)
        again = self.rng.multinomial(totals[..., 0].astype(int), counts / np.maximum(totals, 1))
        matrices = np.reshape([counts, again], (-1, *counts.shape[-2:]))
        distinct, which = np.unique(matrices, axis=0, return_inverse=True)
        fitted = np.array([fitted_auc(each, self.plan.prior) for each in distinct])
        auc, resampled = fitted[which.ravel()].reshape(2, *counts.shape[:3])
        sums = side.summarised(auc[None], 0 * counts[None], self.experiment)
        share = totals.mean(axis=2).sum(axis=(-2, -1)) / side.totals.sum()
        variance = (np.square(resampled - auc).mean(axis=-1) * share).reshape(-1, 1, 1)
        dof = np.full(len(sums), counts.shape[2])
        value = np.where(np.isnan(variance[:, 0]), np.nan, sums.value)
        return replace(sums, value=value, own=sums.own + variance, independent=variance, dof=dof)

    def _draws(self, *sides: Observers) -> int:
        """The planned number, or fewer for large matrices, in whole rounds of the subjects."""
        subjects, classes = max(side.subjects.shape[1] for side in sides), sides[0].totals.shape[1]
        draws = min(self.plan.draws, max(self.plan.draws * USUAL_CLASSES**2 // classes**2, 2))
        return subjects * max(draws // subjects, 1)

    def _numbers(self, observers: Observers) -> list[int]:
        return [self.plan.order[name] for name in observers.names]
