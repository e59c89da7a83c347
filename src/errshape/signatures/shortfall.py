"""Whether a system matches the reference, or falls short of it, and by how much."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errshape.data import Mask, Record, TrialsLike
from errshape.errors import InputError
from errshape.signatures.choices import Choices
from errshape.signatures.comparison import Comparison, Reference, Score
from errshape.signatures.dprime import Tally
from errshape.signatures.experiment import on_one_evidence
from errshape.signatures.method import (
    IMAGE_LEVEL,
    MARGIN,
    RUNGS,
    Convention,
    Correlation,
    Seed,
)
from errshape.signatures.zones import Zone, find_zones, named_reference, names_of
from errshape.uncertainty import (
    LEVEL,
    Deviations,
    Estimate,
    benjamini_hochberg,
    interval_of,
    mean_of,
    weighted_sum,
)

REASONS = {
    "": "",
    "at_chance": "its answers are at, near or below chance",
    "no_errors": "it makes no errors",
    "reference_at_chance": "the reference's answers are at, near or below chance",
    "reference_no_errors": "the reference makes no errors",
    "no_value": "its consistency is undefined",
    "few_errors": "errors are too few for an image's d'",
    "noise_unknown": "the sampling noise is unknown",
    "too_wide": "the interval is too wide to show either a match or a shortfall",
    "no_zone": (
        "the subjects have too few errors to be measured on this metric, and may be as far below 1"
    ),
    "single_answers": (
        "no verdict: it falls short if single answers are free of noise, as a deterministic "
        "network's are, but noise could explain as much; supply probabilities or repeated answers"
    ),
}
"""Why a verdict is neither ``matches`` nor ``falls_short``, by its code."""

MATCHES = "it matches on {}, which compares {}, and not how often the two err"

_UNKNOWN = Estimate()


@dataclass(frozen=True, repr=False, kw_only=True)
class ZoneTest(Record):
    """Whether a system, or a family of systems on average, behaves like the reference.

    Attributes
    ----------
    verdict
        ``matches``: it is shown to be less than ``margin`` below the edge. ``falls_short``: it is
        shown to be below the edge, and is estimated to be more than ``margin`` below.
        ``at_chance`` or ``no_errors``: its errors cannot be compared. Otherwise ``cannot_tell``.
    value, low, high
        Its consistency, with a 95% interval. Where the edge is that of a subject with one answer an
        image, it is that of one of the system's subjects with one answer an image.
    zone_low
        The lower edge of the zone. Where the data give no zone it is NaN, and the edge is 1.
    shortfall, shortfall_low, shortfall_high
        The edge less the value, with a 95% interval.
    margin
        The largest shortfall that still counts as a match: by default a tenth of the edge.
    p, p_match
        One-sided: against no shortfall, and against one of the margin or more.
    reaches
        Whether the verdict is ``matches``.
    reason, note
        Why it is neither that nor ``falls_short``, as a code and in words. Of a match, the
        note says in what.
    """

    metric: str
    verdict: str
    value: float
    low: float
    high: float
    zone_low: float
    shortfall: float
    shortfall_low: float
    shortfall_high: float
    margin: float
    p: float
    p_match: float
    reaches: bool
    reason: str
    note: str


@dataclass(frozen=True, eq=False)
class Gap:
    """A consistency beside the edge that it is tested against."""

    value: Estimate = _UNKNOWN
    with_luck: Estimate = _UNKNOWN
    edge: Estimate | None = None
    """None where there is no zone, and the edge is 1."""
    least: Estimate = _UNKNOWN
    """The shortfall that remains if its single answers are noisy."""
    reason: str = ""
    """Why there is no value."""
    no_zone: bool = False
    """Whether there are subjects to set the edge, who cannot be measured."""
    measured: float = 1.0
    """The share of a true disagreement that the signature's cells have enough errors to show."""
    rescored: bool = False
    """Whether the value is that of single answers, and so not the system's plain consistency."""

    @classmethod
    def mean(cls, gaps: Sequence["Gap"]) -> "Gap":
        """Over those with a value, which must all have a zone or all lack one."""
        known = [gap for gap in gaps if not gap.reason]
        if not known:
            reasons = [gap.reason for gap in gaps]
            return cls(edge=gaps[0].edge, reason=max(reasons, key=reasons.count))
        edges = [gap.edge for gap in known if gap.edge]
        value, with_luck, least = (
            mean_of([getattr(gap, name) for gap in known])
            for name in ("value", "with_luck", "least")
        )
        no_zone = any(gap.no_zone for gap in known)
        edge, measured = mean_of(edges) if edges else None, min(gap.measured for gap in known)
        rescored = any(gap.rescored for gap in known)
        return cls(value, with_luck, edge, least, "", no_zone, measured, rescored)

    def beyond(self, margin: float) -> Estimate:
        """How far the shortfall passes the margin: below zero is a match.

        Cells without errors look alike on both sides, whatever their true rates. A zone's edge
        gains from that as much as the system does, but an edge of 1 cannot. There the shortfall is
        scaled up by what such cells hide.
        """
        if self.edge is None:
            return self.shortfall / self.measured - margin
        return self.short_of(1 - margin)

    @cached_property
    def shortfall(self) -> Estimate:
        return self.short_of(1)

    def short_of(self, share: float) -> Estimate:
        """How far the value is below a share of the edge."""
        if self.edge is None:
            return -self.value + share
        return weighted_sum([self.edge, self.value], [share, -1])


def zone_test(
    trials: TrialsLike,
    reference: str,
    system: str | Sequence[str],
    *,
    lower: str | None = None,
    metric: str = "O2",
    margin: float = MARGIN,
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    rng: Seed = 0,
) -> ZoneTest:
    """Test whether a system, or a family of them, matches the lower edge of the `reference_zone`.

    ``margin`` is the share of the edge by which a match may fall short of it. ``system`` names
    one system or several. ``trials``, ``reference``, ``lower``, ``metric``, ``experiment``,
    ``condition``, ``convention``, ``correlation`` and ``rng`` are as in `reference_zone`.

    Returns
    -------
    ZoneTest
        The ``verdict``, the shortfall with its interval, and the tests behind them.

    Examples
    --------
    >>> people = np.array([[80, 15, 4, 1], [12, 70, 16, 2], [3, 20, 70, 7], [1, 1, 5, 93]]) * 50
    >>> systems = {"people": people, "twin": 2 * people, "other": np.roll(people, 2, (0, 1))}
    >>> [zone_test(systems, "people", name).verdict for name in ("twin", "other")]
    ['matches', 'falls_short']
    """
    check_margin(margin)
    names = [*names_of(system), lower or reference]
    target, (*systems, lower) = named_reference(
        trials, reference, names, metric, experiment, condition, convention, correlation, rng
    )
    if target.name in systems:
        raise InputError(f"'{reference}' is the reference, so it cannot be tested against it.")
    (coded,) = on_one_evidence([target.experiment], systems)
    target = Reference(coded, target.name, target.method)
    found = {name: target.compare(name, [metric]) for name in systems}
    zones, _ = find_zones(target, lower, [metric], list(found.values()))
    gaps = gaps_to(zones, target, found)[metric]
    return judge_gaps([family(list(gaps.values()))], [metric], margin)[0][0]


def check_margin(margin: float) -> None:
    if not isinstance(margin, float | int) or not 0 < margin < 1:
        raise InputError(f"The margin is a share between 0 and 1, such as 0.1, not {margin!r}.")


def gaps_to(
    zones: dict[str, Zone], reference: Reference, found: dict[str, Comparison]
) -> dict[str, dict[str, Gap]]:
    """Each system's gap to each zone, by metric and system."""
    experiment = reference.experiment
    decided = experiment.from_decisions(found)
    once = Reference(decided, reference.name, reference.method)
    gaps: dict[str, dict[str, Gap]] = {metric: {} for metric in zones}
    noisy = reference.choices.answers_once and reference.choices.design != "probabilities"
    flawless = reference.choices.never_errs and "reference_no_errors"
    for system, compared in found.items():
        scores, kept = compared.scores, compared.overlap.kept
        # Noise that is left in the edge must be left in the system's value too.
        again = [
            metric
            for metric, zone in zones.items()
            if zone.single_answers and (scores[metric].graded or not scores[metric].single)
        ]
        if again:
            scores = scores | once.compare(system, again, one_answer=True).scores
        own, theirs = (experiment.decisions[name].on(kept) for name in (system, reference.name))
        states = {
            "at_chance": own.at_chance,
            "no_errors": len(own) and own.never_errs and system not in experiment.probabilities,
            "reference_at_chance": theirs.at_chance,
        }
        state = next((name for name, holds in states.items() if holds), "")
        for metric, zone in zones.items():
            gap = _gap(scores[metric], zone, state or flawless or "", noisy)
            if metric == "O2" and gap.edge is None and not gap.reason:
                gap = replace(gap, measured=_measured_pairs(reference.sides(system), kept))
            pools = zone.lower_pool != reference.name or len(theirs.regulars) > 1
            measurable = pools and reference.method.convention == "author"
            if measurable and gap.edge is None and metric in IMAGE_LEVEL and not gap.reason:
                gap = replace(gap, least=_UNKNOWN, no_zone=True)
            gaps[metric][system] = replace(gap, rescored=True) if metric in again else gap
    return gaps


def _measured_pairs(sides: Sequence[Choices], kept: Mask) -> float:
    """The share of a true disagreement in O2 that the emptier side's cells can show.

    A half's d' follows log(k / 2 + 0.5) for k errors, whose slope in log k is k / (k + 1). A
    disagreement is a variance, and so shrinks by the square of the mean slope.
    """
    slopes = [1.0]
    for side in (each.on(kept) for each in sides if each.design != "probabilities"):
        right, wrong = Tally(side, side.count[:, None] * 1.0).object_pairs()
        rarer = np.minimum(right, wrong)[right + wrong > 0]
        slopes.append(float(np.sum(rarer / (rarer + 1)) / max(len(rarer), 1)))
    return max(min(slopes), 0.01) ** 2


def _gap(score: Score, zone: Zone, reason: str, noisy_reference: bool) -> Gap:
    edge = None if math.isnan(zone.low) else zone.bound
    if reason or not score.usable:
        return Gap(edge=edge, reason=reason or ("few_errors" if score.few_errors else "no_value"))
    gap = Gap(score.estimate, score.with_luck, edge)
    least = gap.shortfall
    if noisy_reference:
        least = _UNKNOWN
    elif score.may_lag(zone.one_answer.graded) and not zone.single_answers:
        # Its own noise is still in its value, so it must fall short of a noisy edge as well.
        least = zone.one_answer.estimate - score.estimate
    return replace(gap, least=least)


def family(members: Sequence[Gap]) -> Gap:
    """The mean of some systems, whose differences are one more source of noise."""
    gap, values = Gap.mean(members), [each.value.value for each in members if not each.reason]
    if len(values) < 2 or not gap.value.deviations:
        return gap
    spread = Estimate(0, {("members", ""): Deviations.of_mean(np.array(values))})
    return replace(
        gap,
        value=gap.value + spread,
        with_luck=gap.with_luck + spread,
        least=gap.least - spread,
    )


def judge_gaps(
    gaps: Sequence[Gap], metrics: Sequence[str], margin: float
) -> list[tuple[ZoneTest, float, float]]:
    """Tests that share a false-discovery rate, each with the q of its ``p`` and ``p_match``."""
    plain, least, match = np.array([_p_values(gap, margin) for gap in gaps]).reshape(-1, 3).T
    # Where only the noise of single answers stands between a system and a shortfall, there is no p.
    doubtful = (plain < LEVEL) & ~(least < LEVEL)
    p = np.where(doubtful, np.nan, np.where(plain < LEVEL, np.maximum(plain, least), plain))
    q, q_match = benjamini_hochberg(p), benjamini_hochberg(match)
    tests = []
    for n, (gap, metric) in enumerate(zip(gaps, metrics, strict=True)):
        edge, shortfall = gap.edge.value if gap.edge else 1.0, gap.shortfall
        verdict, reason = "cannot_tell", gap.reason
        if reason in ("at_chance", "no_errors"):
            verdict = reason
        elif q_match[n] < LEVEL:
            verdict = "matches"
        elif q[n] < LEVEL and shortfall.value > margin * edge:
            verdict = "falls_short"
        elif not reason:
            wide = "noise_unknown" if math.isnan(plain[n]) else "too_wide"
            reason = "no_zone" if gap.no_zone else "single_answers" if doubtful[n] else wide
        (low, high), (least_short, most_short) = (
            interval_of(gap.value, gap.with_luck),
            shortfall.interval,
        )
        test = ZoneTest(
            metric=metric,
            verdict=verdict,
            value=gap.value.value,
            low=low,
            high=high,
            zone_low=edge if gap.edge else math.nan,
            shortfall=shortfall.value,
            shortfall_low=least_short,
            shortfall_high=most_short,
            margin=margin * abs(edge),
            p=float(p[n]),
            p_match=float(match[n]),
            reaches=verdict == "matches",
            reason=reason,
            note=MATCHES.format(metric, RUNGS[metric]) if verdict == "matches" else REASONS[reason],
        )
        tests.append((test, float(q[n]), float(q_match[n])))
    return tests


def _p_values(gap: Gap, margin: float) -> tuple[float, float, float]:
    """Of a shortfall, of one beyond the noise of single answers, and of a match."""
    plain, above_zero = gap.shortfall.p_above_zero, gap.with_luck.p_above_zero
    least = gap.least.p_above_zero if plain < LEVEL else math.nan
    # An edge near zero must not let an unrelated system match.
    return plain, least, float(np.maximum(gap.beyond(margin).p_below_zero, above_zero))
