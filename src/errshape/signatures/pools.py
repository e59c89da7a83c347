"""Consistency of pools of one, two and more subjects."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from errshape.data import Floats, Integers, read_only
from errshape.parallel import stream
from errshape.signatures import splitting
from errshape.signatures.choices import Choices
from errshape.signatures.comparison import Reference, Score, comparison_obstacle, score, unreliable
from errshape.signatures.dprime import cell_count
from errshape.signatures.extrapolation import Form, PoolCurve, extrapolate
from errshape.signatures.method import IMAGE_LEVEL, Method
from errshape.signatures.overlap import Overlap, overlap
from errshape.signatures.reliability import Correlations
from errshape.signatures.split_half import JACKKNIFE_SPLITS, halve, scheme_for
from errshape.uncertainty import Deviations, Estimate, mean_of

SMALL_POOL = 5
"""Up to this many subjects are pooled in every way; as many are held out of a reference."""
_SPLITS = 10
_CELLS_IN_SPLITS = 300_000

Pools = dict[int, list[Integers]]
"""The subjects of each pool, by its size."""
Found = dict[int, list[Correlations]]


@dataclass(frozen=True, eq=False)
class OwnPool:
    """A reference's subjects against the rest of it."""

    curve: PoolCurve
    single: Estimate
    """The consistency of one subject."""
    one_answer: Score
    """That of one subject with one answer an image, where it was asked for."""
    single_answers: bool
    """Whether ``single`` is of one decision an image, and so still holds their noise."""


def curves_of_pools(
    reference: Reference, systems: Sequence[str], metrics: Sequence[str], form: Form = "variance"
) -> dict[str, PoolCurve]:
    """Pools of one system's subjects, or of several systems as subjects, against the reference."""
    sides = [reference.sides(system) for system in systems]
    pool, target = sides[0] if len(sides) == 1 else (_as_subjects(sides), sides[0][1])
    reasons: dict[str, str] = dict.fromkeys(metrics, "it has only one subject")
    found: dict[str, Found] = {}
    if len({own.design for own, _ in sides}) > 1:
        reasons = dict.fromkeys(metrics, "its members' answers are of different kinds")
    elif len(pool.regulars) > 1:
        rng = stream(reference.method.seed, "pools", pool.experiment, pool.system)
        pools = _pools(rng.permutation(np.sort(pool.regulars)))
        common = overlap(pool, target)
        found, reasons = _pool_correlations(pool, target, pools, common, metrics, reference.method)
    return {name: _curve(found.get(name, {}), reasons[name], form) for name in metrics}


def own_pools(
    reference: Reference,
    metrics: Sequence[str],
    *,
    apart: str = "",
    form: Form = "variance",
    one_answer: bool = False,
) -> dict[str, OwnPool]:
    """Pools held out of the reference, against its other subjects.

    A pool inside its target would share its noise, so the two never have a subject in common.
    ``apart`` is why other systems are not compared image by image; then neither are the subjects.
    """
    answers = {}
    whole = reference.choices
    people = whole.regulars
    size = min(SMALL_POOL, len(people) // 2)
    found: dict[str, Found] = {metric: {} for metric in metrics}
    drawn: dict[str, list[Correlations]] = {metric: [] for metric in metrics}
    reasons = dict.fromkeys(metrics, f"'{reference.name}' has only one subject")
    singly = False
    for held in people[: 2 * size].reshape(-1, 2).T if size else ():
        inside = np.isin(whole.subject, held)
        pool = replace(whole.take(inside), system=f"{whole.system}, held out")
        target = whole.take(~inside)
        common = overlap(pool, target)
        if apart:
            common = replace(common, kept=np.ones(len(whole.items), bool), reason=apart)
        pools = {n: _windows(held, n) for n in range(1, size + 1)}
        terms, reasons = _pool_correlations(pool, target, pools, common, metrics, reference.method)
        for metric, by_size in terms.items():
            for n, each in by_size.items():
                found[metric].setdefault(n, []).extend(each)
        singly = common.shared and _answer_once(pool.on(common.kept), held)
        if one_answer and common.shared and not singly:
            singles = {1: pools[1]}
            terms, _ = _pool_correlations(
                pool, target, singles, common, metrics, reference.method, True
            )
            for metric, by_size in terms.items():
                drawn[metric].extend(by_size[1])
    for metric in metrics:
        curve = _curve(found[metric], reasons[metric], form)
        scale = _to_whole_pool(curve.limit, 1 - size / max(len(people), 1))
        values, fitted = read_only(curve.values * scale), read_only(curve.fitted * scale)
        curve = replace(curve, values=values, fitted=fitted, limit=curve.limit * scale)
        single = _single(found[metric].get(1, []), scale)
        once = _any_one(drawn[metric], scale) if drawn[metric] else single
        rows = whole.design == "probabilities"
        answers[metric] = OwnPool(curve, single, Score(once, graded=rows), singly and not rows)
    return answers


def is_crowd(reference: Reference) -> bool:
    """Whether its subjects each saw only a part of the images."""
    whole = reference.experiment.decisions[reference.name]
    typical = whole.take(whole.subject == whole.regulars[len(whole.regulars) // 2])
    return bool(2 * typical.seen.sum() <= whole.seen.sum())


def one_of_the_crowd(reference: Reference, metrics: Sequence[str]) -> dict[str, Estimate]:
    """What one of the reference's answers to each image scores against its other answers.

    It stands for a subject where none saw enough of the images, or where they have no names.
    Metrics that it cannot measure are left out.
    """
    crowd = reference.choices.in_order()
    crowd = crowd.on(crowd.seen & (crowd.trials > 2))
    if crowd.design == "probabilities" or not len(crowd):
        return {}
    method = replace(reference.method, splits=JACKKNIFE_SPLITS)
    rng = stream(0, "crowd", crowd.experiment, crowd.system)
    # The noise of the draws is in the jackknife, and a large crowd has little of it.
    draws = min(max(_CELLS_IN_SPLITS // len(crowd), 1), _SPLITS)
    scores: dict[str, list[Estimate]] = defaultdict(list)
    for drawn in splitting.one_answer(crowd, draws, rng).T:
        one = replace(crowd, system="one answer", subject=0 * crowd.subject, count=drawn)
        rest = replace(crowd, count=crowd.count - drawn)
        one, rest = one.take(one.count > 0), rest.take(rest.count > 0)
        common = overlap(one, rest)
        if not (
            metrics := [
                m for m in metrics if not comparison_obstacle(m, [one, rest], common, method)
            ]
        ):
            return {}
        scheme = scheme_for(rest, method, shared=True, is_reference=True)
        halves = halve(one, metrics, method, "whole"), halve(rest, metrics, method, scheme)
        for metric in metrics:
            if (found := score(*halves, metric, method)).usable:
                scores[metric].append(found.estimate)
    return {metric: mean_of(scores[metric]) for metric in metrics if scores[metric]}


def _as_subjects(sides: Sequence[tuple[Choices, Choices]]) -> Choices:
    members = [own for own, _ in sides]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(member, name) for member in members])
        for name in ("item", "rival", "right", "wrong", "count")
    }
    subject = np.arange(len(members)).repeat([len(member) for member in members])
    name = " + ".join(member.system for member in members)
    return replace(members[0], system=name, subject=subject, **columns)


def _pools(people: Integers) -> Pools:
    if len(people) <= SMALL_POOL:
        sizes = range(1, len(people) + 1)
        return {n: [np.array(pool) for pool in combinations(people, n)] for n in sizes}
    spread = np.unique(np.geomspace(1, len(people), SMALL_POOL + 1).round().astype(int))
    return {int(n): _windows(people, n) for n in spread}


def _windows(people: Integers, size: int) -> list[Integers]:
    """Pools of one size that use the subjects about equally often."""
    starts = np.arange(min(-(-len(people) // size), 2 * SMALL_POOL)) * size
    if len(people) <= SMALL_POOL and len(people) % size:
        starts = np.arange(len(people))
    return [people.take(np.arange(start, start + size), mode="wrap") for start in starts]


def _pool_correlations(
    pool: Choices,
    target: Choices,
    pools: Pools,
    common: Overlap,
    metrics: Sequence[str],
    method: Method,
    one_answer: bool = False,
) -> tuple[dict[str, Found], dict[str, str]]:
    """The correlations of each pool with the target, and why a metric has none."""
    pool, target = pool.on(common.kept), target.on(common.kept)
    reasons = {
        metric: comparison_obstacle(metric, [pool, target], common, method) for metric in metrics
    }
    # Subjects who answer each image once have no reliability of their own, so pools of every
    # size are taken as they are. Their noise then shrinks with the size, as their differences do.
    once = common.shared and _answer_once(pool, np.concatenate(pools[1]))
    if once and pool.design != "probabilities":
        sparse = [metric for metric in metrics if metric in IMAGE_LEVEL]
        reasons |= dict.fromkeys(sparse, "one answer an image gives a subject no d' for it")
    possible = [metric for metric in metrics if not reasons[metric]]
    if not possible:
        return {}, reasons

    cells = max(cell_count(pool.items, metric, method.convention) for metric in possible)
    splits = max(min(method.split_count, _SPLITS, _CELLS_IN_SPLITS // cells), 1)
    method = replace(method, splits=splits)
    scheme = scheme_for(target, method, shared=common.shared, is_reference=True)
    theirs = halve(target, possible, method, scheme, jackknife=False)
    if once or one_answer:
        scheme = "whole" if once else "one answer"
    else:
        scheme = scheme_for(pool, method, shared=common.shared, whole=False)
    found: dict[str, Found] = {metric: {size: [] for size in pools} for metric in possible}
    for size, members in pools.items():
        for subjects in members:
            choices = pool.take(np.isin(pool.subject, subjects))
            if not len(choices):
                continue
            own = halve(choices, possible, method, scheme, jackknife=False)
            for metric in possible:
                scored = score(own, theirs, metric, method)
                if scored.terms is None or scored.few_errors:
                    reasons[metric] = scored.note
                else:
                    found[metric][size].append(scored.terms)
    return found, reasons


def _answer_once(pool: Choices, subjects: Integers) -> bool:
    """Whether each of these subjects answered most of the images, and each image once."""
    singles = (pool.take(pool.subject == subject) for subject in subjects)
    return all(one.answers_once and one.seen.mean() > 0.5 for one in singles)


def _stacked(terms: Sequence[Correlations]) -> Correlations:
    """The terms of several pools, each averaged over its splits, as if they were splits."""
    return Correlations(*np.transpose([each.means for each in terms]))


def _curve(found: Found, reason: str, form: Form) -> PoolCurve:
    sizes = sorted(found)
    values: Floats = np.full(len(sizes), np.nan)
    for place, size in enumerate(sizes):
        if found[size]:
            terms = _stacked(found[size])
            if trouble := unreliable(terms, [f"a pool of {size}", "the target"]):
                reason = reason or trouble
            else:
                values[place] = terms.pooled_ratio
    curve = extrapolate(sizes, values, form=form)
    return (
        replace(curve, note=reason or curve.note) if np.isnan(values).any() or not sizes else curve
    )


def _to_whole_pool(limit: float, share: float) -> float:
    """How much higher consistency is with the whole reference than with a share of it.

    An infinite pool falls short of a target of m subjects only by the target's own differences:
    its consistency is ``1 / sqrt(1 + v / m)``. That gives v, and so the value for any other m.
    """
    if not 0 < limit < 1:
        return 1.0
    return 1 / math.sqrt(limit**2 + share * (1 - limit**2))


def _any_one(terms: Sequence[Correlations], scale: float) -> Estimate:
    """The same as `_single`, with the spread of a further subject and not of the mean."""
    mean = _single(terms, scale)
    return (mean * math.sqrt(len(terms) + 1)).at(mean.value)


def _single(terms: Sequence[Correlations], scale: float) -> Estimate:
    """The first point of a curve, with its noise from leaving out each subject."""
    if len(terms) < 2 or unreliable(_stacked(terms), ["", ""]):
        return Estimate()
    others = [_stacked([*terms[:n], *terms[n + 1 :]]).pooled_ratio for n in range(len(terms))]
    known = np.isfinite(others).sum() > 1
    moves = {("held out", ""): Deviations.of_replicates(np.array(others))} if known else {}
    return Estimate(float(_stacked(terms).pooled_ratio) * scale, moves)
