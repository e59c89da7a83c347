"""The noise-adjusted consistency of systems with a reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from errshape.data import Integers
from errshape.signatures.choices import Choices
from errshape.signatures.consistency_noise import chance_spread, with_noise
from errshape.signatures.dprime import MAX_CELLS, cell_count, saturation
from errshape.signatures.experiment import Experiment
from errshape.signatures.method import (
    IMAGE_LEVEL,
    MAX_SATURATION,
    MIN_IMAGES,
    MIN_RELIABILITY,
    OBJECT_LEVEL,
    SHARE_RIGHT,
    Method,
)
from errshape.signatures.overlap import Overlap, overlap
from errshape.signatures.reliability import Correlations, correlate, mean_defined
from errshape.signatures.split_half import Halves, Scheme, halve, scheme_for
from errshape.uncertainty import Estimate, interval_of

MIN_CELLS = 4

NOISELESS = "taken as noiseless"
FEW_ERRORS = (
    "errors are too few for an image's d', which pulls this value towards zero; "
    "rankings and verdicts leave it out"
)
FLOORED = "stand at half of the least positive one"


@dataclass(frozen=True, eq=False)
class Score:
    """One metric of one system. The terms are None where no correlation could be taken.

    ``whole`` says that the system was taken as noiseless, ``single`` that it has one answer an
    image, and ``graded`` that the score comes from its probabilities. ``one_answer`` is what any
    one subject would score with one answer an image, where that was asked for. ``chance`` is
    the `chance_spread`.
    """

    estimate: Estimate = field(default_factory=Estimate)
    terms: Correlations | None = None
    note: str = ""
    whole: bool = False
    single: bool = False
    graded: bool = False
    few_errors: bool = False
    chance: float = 0.0
    one_answer: Estimate = field(default_factory=Estimate)

    @property
    def defined(self) -> bool:
        return not math.isnan(self.estimate.value)

    @property
    def usable(self) -> bool:
        """Whether a ranking or a verdict may rest on it."""
        return self.defined and not self.few_errors

    @cached_property
    def with_luck(self) -> Estimate:
        """Adds the Mantel permutation variance, for testing whether the two are related at all."""
        luck = self.chance * max(1 - self.estimate.value**2, 0)
        return self.estimate.allowing(("classes", ""), luck)

    @property
    def interval(self) -> tuple[float, float]:
        """Where errors are few, the truth may be any amount further from zero."""
        low, high = interval_of(self.estimate, self.with_luck)
        if self.few_errors:
            return min(low, -1) if low < 0 else low, max(high, 1) if high > 0 else high
        return low, high

    def may_lag(self, graded: bool) -> bool:
        """Whether noise that was not allowed for could hold it below a like system's score.

        ``graded`` describes that other system. Probabilities have none of the noise of choices.
        """
        return self.whole and (graded or not self.graded)

    def mean(self, term: str) -> float:
        return float(mean_defined(getattr(self.terms, term))) if self.terms else math.nan


@dataclass(frozen=True, eq=False)
class Comparison:
    """A system beside the reference. ``halves`` has both sides' for each metric computed."""

    overlap: Overlap
    scores: dict[str, Score]
    halves: dict[str, tuple[Halves, Halves]]


class Reference:
    """The reference of one experiment. It keeps its halves for the next system that needs them.

    ``given`` holds first halves (entries, splits) by system, to use in place of random ones.
    """

    def __init__(
        self,
        experiment: Experiment,
        name: str,
        method: Method,
        *,
        jackknife: bool = True,
        given: dict[str, Integers] | None = None,
    ) -> None:
        self.experiment, self.name, self.method = experiment.under(method.convention), name, method
        self._jackknife, self._given = jackknife, given or {}
        self._kept: tuple[object, Halves] | None = None

    def compare(
        self, system: str, metrics: Sequence[str], *, one_answer: bool = False
    ) -> Comparison:
        """``one_answer`` scores what one observer of the system would, with one answer an image."""
        experiment = self.experiment
        common = overlap(experiment.decisions[system], experiment.decisions[self.name])
        whole = self.sides(system)
        sides = [side.on(common.kept) for side in whole]
        reasons = {
            metric: comparison_obstacle(metric, sides, common, self.method) for metric in metrics
        }
        if one_answer and common.reason:
            reasons = dict.fromkeys(metrics, common.reason)
        scores = {metric: Score(note=reason) for metric, reason in reasons.items()}
        if not (possible := [metric for metric in metrics if not reasons[metric]]):
            return Comparison(common, scores, {})
        key = (common.kept.tobytes(), common.shared, possible)
        if self._kept is None or self._kept[0] != key:
            self._kept = key, self._halve(whole[1], common, possible, True)
        if one_answer and not sides[0].answers_once:
            own = halve(sides[0], possible, self.method, "one answer")
        else:
            own = self._halve(whole[0], common, possible, False)
        pair = own, self._kept[1]
        scores |= {metric: score(*pair, metric, self.method) for metric in possible}
        return Comparison(common, scores, dict.fromkeys(possible, pair))

    def sides(self, system: str) -> tuple[Choices, Choices]:
        """The system's choices and the reference's."""
        return self.experiment.choices(system), self.choices

    @cached_property
    def choices(self) -> Choices:
        return self.experiment.choices(self.name)

    def _halve(
        self, whole: Choices, common: Overlap, metrics: list[str], is_reference: bool
    ) -> Halves:
        choices = whole.on(common.kept)
        scheme: Scheme = scheme_for(
            choices, self.method, shared=common.shared, is_reference=is_reference
        )
        given = self._given.get(whole.system) if scheme != "whole" else None
        if given is not None:
            given, scheme = given[common.kept[whole.item]], "trials"
        return halve(choices, metrics, self.method, scheme, jackknife=self._jackknife, given=given)


def comparison_obstacle(
    metric: str, sides: Sequence[Choices], common: Overlap, method: Method
) -> str:
    """Why a metric cannot be computed for two systems; empty where it can."""
    if not common.kept.any() or (common.reason and metric not in OBJECT_LEVEL):
        return common.reason
    if common.reason and method.convention == "brainscore":
        return f"Brain-Score's convention works image by image, and {common.reason}"
    for side in sides:
        if not len(side):
            return f"'{side.system}' has no choice between two of the classes"
        if reason := signature_obstacle(metric, side, method):
            return reason
    if not (sides[0].classes_shown & sides[1].classes_shown).any():
        return "the two have no class in common"
    flawless = [side.system for side in sides if side.never_errs]
    return f"'{flawless[0]}' never errs, so its signature does not vary" if flawless else ""


def signature_obstacle(metric: str, choices: Choices, method: Method) -> str:
    """Why one system has no signature of this kind; empty where it has."""
    items = choices.items
    if metric not in OBJECT_LEVEL and not choices.seen.any():
        return f"the trials of '{choices.system}' name no images"
    hard = choices.design == "many-class" and choices.answers_once
    if hard and metric in IMAGE_LEVEL:
        return (
            f"'{choices.system}' has one response an image, which gives no d' for an image; "
            "see item_likeness, or supply probabilities"
        )
    cells = cell_count(items, metric, method.convention)
    # The jackknife holds an object-level table for every fold.
    limit = MAX_CELLS // 8 if metric in OBJECT_LEVEL else MAX_CELLS
    if cells > limit and metric != SHARE_RIGHT:
        return f"it would take {cells:,} cells, and the limit is {limit:,}"
    return ""


def score(system: Halves, reference: Halves, metric: str, method: Method) -> Score:
    """The consistency of two systems' halves, with its noise where the halves carry folds."""
    own = system.values[metric]
    terms = correlate(own, reference.values[metric], method)
    names = (system.choices.system, reference.choices.system)
    images = len(system.choices.items)
    needed = MIN_CELLS if metric in OBJECT_LEVEL else max(MIN_CELLS, min(MIN_IMAGES, images // 2))
    if terms.cells.mean() < needed:
        if own.shape[-1] < needed:
            return Score(note=f"a correlation needs {needed} cells, and there are fewer")
        return Score(note="too few trials in a cell to split them in halves")
    if reason := unreliable(terms, names):
        return Score(terms=terms, note=reason)

    note = ""
    if "images" in (system.scheme, reference.scheme):
        note = "each side is measured on its own images"
    elif system.scheme == "whole" or reference.scheme == "whole":
        whole = [half.choices.system for half in (system, reference) if half.scheme == "whole"]
        note = f"{' and '.join(map(repr, whole))} {NOISELESS} (too low, if it is not)"
    if system.cut or reference.cut:
        fewer = f"only {len(terms.raw)} splits, to bound the work on so many cells"
        note = "; ".join(filter(None, [note, fewer]))
    if floored := [half.choices.system for half in (system, reference) if half.choices.floored]:
        zeros = f"zero probabilities of {' and '.join(map(repr, floored))} {FLOORED}"
        note = "; ".join(filter(None, [note, zeros]))
    few_errors = metric in IMAGE_LEVEL and any(
        saturation(half.choices, metric) > MAX_SATURATION for half in (system, reference)
    )
    if few_errors:
        note = "; ".join(filter(None, [FEW_ERRORS, note]))
    estimate, chance = Estimate(terms.value), 0.0
    if system.folds:
        estimate = with_noise(terms, system, reference, metric, method)
        chance = chance_spread(system, reference, metric)
    one_answer = estimate
    if system.scheme == "one answer" and (subjects := len(system.choices.regulars)) > 1:
        spread = math.sqrt(mean_defined((terms.ratios - terms.value) ** 2))
        draws = min(subjects, len(terms.raw))
        estimate = estimate.allowing(("drawn", names[0]), spread / math.sqrt(max(draws - 1, 1)))
        one_answer = estimate.allowing(("one subject", names[0]), spread)
    return Score(
        estimate,
        terms,
        note,
        whole=system.scheme == "whole",
        single=system.choices.answers_once,
        graded=system.choices.design == "probabilities",
        few_errors=few_errors,
        chance=chance,
        one_answer=one_answer,
    )


def unreliable(terms: Correlations, names: Sequence[str]) -> str:
    """Why the reliabilities cannot be divided by; empty where they can."""
    for name, reliability in zip(names, terms.means[1:3], strict=True):
        if math.isnan(reliability):
            return f"the signature of '{name}' does not vary"
        if reliability < MIN_RELIABILITY:
            shown = math.floor(100 * reliability) / 100
            return (
                f"the split-half reliability of '{name}' is {shown:.2f}, "
                f"too low to divide by (under {MIN_RELIABILITY})"
            )
    return ""
