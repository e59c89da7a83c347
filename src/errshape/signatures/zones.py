"""The zone of consistencies that a reference pool spans, and whether systems reach it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from errshape.data import Record, TrialsLike
from errshape.signatures.comparison import Comparison, Reference, Score
from errshape.signatures.extrapolation import Form, PoolCurve
from errshape.signatures.method import (
    METRICS,
    Convention,
    Correlation,
    Method,
    Seed,
    check_choice,
    seed_of,
)
from errshape.signatures.named_systems import named_systems
from errshape.signatures.overlap import Overlap
from errshape.signatures.pools import (
    OwnPool,
    curves_of_pools,
    is_crowd,
    one_of_the_crowd,
    own_pools,
)
from errshape.uncertainty import Estimate


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Zone(Record):
    """The consistencies with a reference that count as behaving like it.

    Attributes
    ----------
    low
        An infinite pool of ``lower_pool``; where that is the reference itself, one of its subjects.
    high
        An infinite pool of the reference's own subjects.
    single_answers
        The lower edge is of one decision an image, so systems are tested with one as well.
    bound
        ``low`` with its sampling noise.
    one_answer
        What one subject of ``lower_pool`` scores with one answer an image, where a test needs it.
    """

    metric: str
    low: float
    high: float
    lower_pool: str
    upper_pool: str
    note: str
    single_answers: bool = False
    bound: Estimate = field(default_factory=Estimate)
    one_answer: Score = field(default_factory=Score)


def pool_curve(
    trials: TrialsLike,
    reference: str,
    system: str | Sequence[str] | None = None,
    *,
    metric: str = "O2",
    form: Form = "variance",
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    rng: Seed = 0,
) -> PoolCurve:
    """Consistency with the reference against pool size, and its limit.

    Parameters
    ----------
    trials
        `Trials`, or a data frame with ``system`` and ``subject`` columns.
    reference
        The name of the system to compare with.
    system
        The system whose subjects are pooled, or several systems to pool as "model subjects".
        By default the reference's own subjects, held out of it.
    form
        See `extrapolate`.
    metric, experiment, condition, convention, correlation, rng
        As in `consistency`.

    Returns
    -------
    PoolCurve
        The consistency of pools of each size, and its ``limit`` for infinitely many subjects.

    Examples
    --------
    >>> import pandas as pd
    >>> subject, truth = np.indices((6, 3000)).reshape(2, -1) % 6
    >>> errs = np.random.default_rng(0).random(18_000) < (1 + truth) / 12  # the same for everyone
    >>> trials = pd.DataFrame({"subject": subject, "truth": truth, "response": (truth + errs) % 6})
    >>> pool_curve({"people": trials}, "people", metric="O1").subjects.tolist()
    [1.0, 2.0, 3.0]
    """
    names = names_of(system or reference)
    target, systems = named_reference(
        trials, reference, names, metric, experiment, condition, convention, correlation, rng
    )
    if systems == [target.name]:
        return own_pools(target, [metric], form=form)[metric].curve
    return curves_of_pools(target, systems, [metric], form)[metric]


def reference_zone(
    trials: TrialsLike,
    reference: str,
    *,
    lower: str | None = None,
    metric: str = "O2",
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    rng: Seed = 0,
) -> Zone:
    """The "primate zone" of Rajalingham, Issa et al. (2018), for any one or two pools.

    ``lower`` names the pool that bounds the zone from below, such as monkeys. Without it the
    lower edge is a single subject of the reference. ``trials``, ``reference``, ``metric``,
    ``experiment``, ``condition``, ``convention``, ``correlation`` and ``rng`` are as in
    `pool_curve`.

    Returns
    -------
    Zone
        Its ``low`` and ``high`` edges, which are NaN, with a note, where the data give none.

    Examples
    --------
    >>> import pandas as pd
    >>> subject, truth = np.indices((6, 3000)).reshape(2, -1) % 6
    >>> errs = np.random.default_rng(0).random(18_000) < (1 + truth) / 12  # the same for everyone
    >>> trials = pd.DataFrame({"subject": subject, "truth": truth, "response": (truth + errs) % 6})
    >>> reference_zone({"people": trials}, "people", metric="O1").low > 0.9
    True
    """
    names = names_of(lower or reference)
    target, (lower,) = named_reference(
        trials, reference, names, metric, experiment, condition, convention, correlation, rng
    )
    return find_zones(target, lower, [metric])[0][metric]


def find_zones(
    reference: Reference,
    lower: str | None,
    metrics: Sequence[str],
    tested: Sequence[Comparison] = (),
) -> tuple[dict[str, Zone], dict[str, dict[str, PoolCurve]]]:
    """The zone of each metric, and the curves behind it by pool and metric.

    The pools are measured on the images on which most of the ``tested`` systems were.
    """
    apart = ""
    if usual := _usual([each.overlap for each in tested]):
        apart = usual.reason
        reference = Reference(reference.experiment.on(usual.kept), reference.name, reference.method)
    lower = lower or reference.name
    graded = lower in reference.experiment.probabilities
    lagging = any(score.may_lag(graded) for each in tested for score in each.scores.values())
    alone = lower == reference.name
    own = own_pools(reference, metrics, apart=apart, one_answer=lagging and alone)
    curves = {reference.name: {metric: own[metric].curve for metric in metrics}}
    if alone:
        unmeasured = [
            metric
            for metric in metrics
            if any(each.scores[metric].may_lag(False) for each in tested)
            and (is_crowd(reference) or math.isnan(own[metric].single.value))
        ]
        if unmeasured and not apart:
            for metric, edge in one_of_the_crowd(reference, unmeasured).items():
                own[metric] = OwnPool(own[metric].curve, edge, Score(edge), True)
        return {metric: _of_one(metric, reference, own[metric]) for metric in metrics}, curves
    curves[lower] = curves_of_pools(reference, [lower], metrics)
    whole = reference.compare(lower, metrics).scores
    zones = {
        metric: _of_two(metric, reference, own[metric], lower, curves[lower][metric], whole[metric])
        for metric in metrics
    }
    if lagging:
        for metric, score in reference.compare(lower, metrics, one_answer=True).scores.items():
            any_one = replace(score, estimate=score.one_answer)
            zones[metric] = replace(zones[metric], one_answer=any_one)
    return zones, curves


def _usual(overlaps: Sequence[Overlap]) -> Overlap | None:
    """The way in which most systems overlap the reference, on shared images if any do."""
    usable = [each for each in overlaps if each.shared] or [e for e in overlaps if e.kept.any()]
    keys = [each.kept.tobytes() for each in usable]
    return usable[keys.index(Counter(keys).most_common(1)[0][0])] if usable else None


def _of_one(metric: str, reference: Reference, own: OwnPool) -> Zone:
    """From one subject of the reference to infinitely many."""
    bound, note = own.single, ""
    if math.isnan(bound.value):
        note = own.curve.note or "a single subject has too few trials to be measured"
    if reference.method.convention == "brainscore":
        bound = Estimate()
        note = "Brain-Score's convention leaves a single subject's noise in; name a second pool"
    zone = _between(metric, bound, note, own, reference.name, reference.name)
    singly = own.single_answers and not math.isnan(bound.value)
    return replace(zone, one_answer=own.one_answer, single_answers=singly)


def _of_two(
    metric: str, reference: Reference, own: OwnPool, lower: str, curve: PoolCurve, whole: Score
) -> Zone:
    """From an infinite second pool to an infinite reference. ``whole``: that pool as it is."""
    if whole.few_errors:
        return _between(metric, Estimate(), whole.note, own, lower, reference.name)
    if math.isnan(curve.limit):
        note = f"the lower edge is '{lower}' as it is, not extrapolated: {curve.note}"
        note = note if whole.defined else whole.note
        return _between(metric, whole.estimate, note, own, lower, reference.name)
    scale = max(curve.limit / whole.estimate.value, 1) if whole.estimate.value > 0 else 1
    bound = (scale * whole.estimate).at(curve.limit)
    return _between(metric, bound, "", own, lower, reference.name)


def _between(metric: str, bound: Estimate, note: str, own: OwnPool, lower: str, upper: str) -> Zone:
    # A true consistency cannot pass 1, though an estimate can.
    low = float(np.minimum(bound.value, 1))
    high = float(np.minimum(own.curve.limit, 1))
    if math.isnan(low):
        high = math.nan
    elif math.isnan(high):
        high = 1.0
        note = "; ".join(filter(None, [note, f"the upper edge is taken as 1: {own.curve.note}"]))
    return Zone(
        metric=metric,
        low=low,
        high=max(high, low),
        lower_pool=lower,
        upper_pool=upper,
        note=note,
        bound=bound.at(low),
    )


def names_of(system: str | Sequence[str]) -> list[str]:
    return [system] if isinstance(system, str) else list(system)


def named_reference(
    trials: TrialsLike,
    reference: str,
    systems: Sequence[str],
    metric: str,
    experiment: str | None,
    condition: str | float | None,
    convention: Convention,
    correlation: Correlation,
    rng: Seed,
) -> tuple[Reference, list[str]]:
    check_choice("metric", metric, METRICS)
    method = Method(convention=convention, correlation=correlation, seed=seed_of(rng))
    coded, names = named_systems(trials, [reference, *systems], experiment, condition)
    return Reference(coded, names[0], method), names[1:]
