"""Plan the next experiment: how many subjects and items it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from errshape.changes.sample_size import items_needed
from errshape.data import Trials, TrialsLike, listed
from errshape.data.spelling import find_name
from errshape.defaults import PlanDefaults
from errshape.designs.components import Components
from errshape.designs.simulated import SimulatedObservers
from errshape.diffing import diff
from errshape.errors import InputError
from errshape.inputs import as_trials
from errshape.likeness.sentences import QUESTIONS
from errshape.parallel import stream
from errshape.registry import LIKENESSES
from errshape.results.folder import Location, check_target, publishing
from errshape.results.manifest import write_run
from errshape.results.store import save_tables
from errshape.study.groups_and_phases.scores import DETECTION, OF_TRIALS
from errshape.study.pilot_variances import Question, profile_components, score_components
from errshape.study.sample_sizes import POWER, Planner
from errshape.study.support import reference_of

# Subjects and images a class of the simulated pilot: so many that its own luck is small.
SIMULATED = 60, 100
# With fewer, a pilot's variance between subjects is often off by half.
FEW_SUBJECTS = 10
OF_GROUPS = [*OF_TRIALS, *DETECTION, "sink_strength"]
OF_SYSTEMS = [*QUESTIONS, "error_consistency"]
USUAL = [*OF_SYSTEMS, "sink_strength"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan:
    """The smallest study that has 80% power, and the power of other sizes. It prints the answer.

    Attributes
    ----------
    smallest
        As ``smallest.csv``: for each measure, the ``subjects``, ``images_per_class`` and ``trials``
        that are needed, and that as a ``sentence``. ``reached`` is false if no size will do.
    table
        As ``plan.csv``: for each measure, system and size, the ``power`` of the test and the
        ``width`` of its 95% interval.
    advice
        For each measure and system, that width at the pilot's size and with twice the subjects or
        the images, and which of those ``helps_more``.
    difference
        The difference that ``power`` is for, or the gate's limit.
    pilot
        In words, what the plan rests on.
    reference
        The system that others are compared with, if any.
    """

    smallest: pd.DataFrame
    table: pd.DataFrame
    advice: pd.DataFrame
    difference: float
    pilot: str
    reference: str | None

    @property
    def sentence(self) -> str:
        """The answer for the first measure."""
        return str(self.smallest["sentence"].iloc[0])

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        return f"{self.sentence}\nThe plan rests on {self.pilot}."


def plan(
    pilot: TrialsLike | None = None,
    *,
    measure: str | None = None,
    difference: float = PlanDefaults.difference,
    test: Literal["groups", "profile"] | None = None,
    items: Literal["shared", "separate"] = "shared",
    system: str | Sequence[str] = (),
    reference: str | None = None,
    max_drop: float | None = None,
    subjects: Sequence[int] = PlanDefaults.subjects,
    images_per_class: Sequence[int] = PlanDefaults.images_per_class,
    out: Location | None = None,
) -> Plan:
    """Find the smallest study that has 80% power, from the variances in a pilot.

    Parameters
    ----------
    pilot
        `Trials`, or anything that `read_trials` takes. Without one, simulated observers stand in.
    measure
        The one to plan for. By default accuracy comes first, and the tables hold the profile's
        measures, error consistency and sink strength too.
    difference
        The true difference that the study should show.
    test
        ``"groups"`` plans for `compare_groups`, on two groups like the pilot's subjects.
        ``"profile"`` plans for a system against the reference. By default the first, where the
        measure has it and the system has subjects.
    items
        Whether the two groups see ``"shared"`` items, or ``"separate"`` ones.
    system
        The one to plan for; by default the least favourable. With two, the plan is for the
        difference between their values.
    reference
        The system that others are compared with. By default ``humans``, where present.
    max_drop
        Plan for this gate of `diff` instead. The pilot holds two versions of a model.
    subjects, images_per_class
        The sizes to try first; images are for each subject, class and condition.
    out
        A folder for the tables, the figure and a short report. Nothing is written without it.

    Returns
    -------
    Plan
        The answer as a ``sentence``, and the ``table`` of powers.

    Examples
    --------
    >>> found = plan([[40, 10], [10, 40]], difference=0.1, images_per_class=[50, 200])
    >>> found.smallest[["images_per_class", "trials"]].to_numpy().tolist()
    [[200, 400]]
    """
    people, images = _sizes(subjects, "subjects"), _sizes(images_per_class, "images_per_class")
    if not isinstance(difference, Real) or not 0 < abs(difference) < math.inf:
        raise InputError(f"`difference=` must be a number other than 0, not {difference!r}.")
    shared = find_name(items, ["shared", "separate"], "kind of items") == "shared"
    if out is not None:
        check_target(out)
    if pilot is None:
        observers = SimulatedObservers()
        trials = Trials(observers.trials(*SIMULATED, stream(0, "plan")))
        words, size = str(observers), (people[len(people) // 2], images[len(images) // 2])
    else:
        trials, size = as_trials(pilot), None
        words = f"a pilot of {trials.table['count'].sum():,.0f} trials"
    reference = reference_of(trials, reference)
    named = [
        *dict.fromkeys(map(trials.system_named, [system] if isinstance(system, str) else system))
    ]
    if len(named) > 2:
        raise InputError("`system=` takes one system, or two whose difference is planned for.")

    if max_drop is not None:
        table = _gate(trials, named, reference, max_drop)
        smallest = table[table["power"] == POWER].nlargest(1, "trials").assign(reached=True)
        tables = {"smallest": smallest, "plan": table.drop(columns="sentence")}
        difference = max_drop
    else:
        found = _components(trials, measure, test, named, reference)
        found = {q: _allowing(q, each, abs(difference)) for q, each in found.items()}
        planner = Planner(
            found=found,
            subjects=people,
            items=images,
            difference=abs(difference),
            shared=shared,
            noun=trials.noun,
            by_class=trials.answers == "classes",
        )
        deciding = _deciding(list(found))
        smallest = pd.DataFrame(map(planner.smallest, deciding))
        if 1 < (fewest := min(found[each].pilot.subjects for each in deciding[0])) < FEW_SUBJECTS:
            words += f". Its {fewest} subjects show their spread only roughly, so plan for more"
        if not shared and (smallest["test"][0] != "groups" or trials.table["image"].isna().all()):
            raise InputError(
                "`items='separate'` is for two groups of subjects, and needs a pilot in which "
                "several subjects saw items that have names."
            )
        tables = {"smallest": smallest, "plan": planner.table(), "advice": planner.advice(size)}
    result = Plan(
        smallest=smallest.reset_index(drop=True),
        table=tables["plan"],
        advice=tables.get("advice", pd.DataFrame()),
        difference=float(difference),
        pilot=words,
        reference=reference,
    )
    if out is not None:
        inputs = [source.path for source in trials.sources if source.sha256]
        with publishing(out, inputs) as staging:
            _write(result, tables, trials, staging)
    return result


def _components(
    trials: Trials, measure: str | None, test: str | None, named: list[str], reference: str | None
) -> dict[Question, Components]:
    """Each system's measures, under the test that it would get, in the order of the measures."""
    known = list(dict.fromkeys([*OF_GROUPS, *OF_SYSTEMS]))
    measures = USUAL if measure is None else [find_name(measure, known, "measure")]
    test = None if test is None else find_name(test, ["groups", "profile"], "test")
    systems, apart = named or list(trials.systems), len(named) == 2
    sizes = trials.table.groupby("system", observed=True)["subject"].nunique()
    pools = [name for name in systems if sizes[name] > 1]
    found: dict[Question, Components] = {}
    if test != "groups":
        wanted = [name for name in measures if name in LIKENESSES]
        if reference is not None:
            found.update(profile_components(trials, systems, reference, wanted, apart))
        elif apart:
            found.update(profile_components(trials, named[:1], named[1], wanted, False))
        for name in pools if reference is None and not apart else ():
            found.update(profile_components(trials, [name], name, wanted, False))
    for name in systems if not apart else ():
        if name in pools and test != "profile":
            found = {q: v for q, v in found.items() if (q.measure, q.system) != ("accuracy", name)}
            wanted = [each for each in measures if each in OF_GROUPS]
            found.update(score_components(trials, name, wanted, "groups"))
        elif test != "groups" and reference in (None, name) and "accuracy" in measures:
            found.update(score_components(trials, name, ["accuracy"], "profile"))
    if not found:
        raise InputError(
            f"The pilot shows no sampling noise to plan {measure or 'anything'} by. It needs "
            "counts of trials, some right and some wrong; for proportions, give "
            "`trials_per_class=`. A test of groups needs `subject=`, and a likeness a `reference=`."
        )
    return dict(sorted(found.items(), key=lambda each: measures.index(each[0].measure)))


def _allowing(question: Question, found: Components, difference: float) -> Components:
    """Two observers whose accuracies differ by d disagree on at least that share of the items.

    So an item's variance is at least d (1 - d), however well they agreed in the pilot.
    """
    if question.measure != "accuracy" or not question.other or found.has_subjects:
        return found
    size = found.pilot
    least = difference * (1 - difference) / (size.classes * size.conditions * size.repeats)
    return replace(found, by_item=max(found.by_item, least))


def _deciding(questions: list[Question]) -> list[list[Question]]:
    """For each measure, the questions of its main test: groups, or else a system with another."""

    def rank(question: Question) -> tuple[bool, bool]:
        return question.test == "groups", question.other not in ("", question.system)

    found = []
    for measure in dict.fromkeys(each.measure for each in questions):
        own = [each for each in questions if each.measure == measure]
        found.append([each for each in own if rank(each) == max(map(rank, own))])
    return found


def _gate(trials: Trials, named: list[str], reference: str | None, limit: float) -> pd.DataFrame:
    """At several powers, the items with which each new version passes if it is as good."""
    systems = named if len(named) == 2 else list(trials.systems)
    if reference is None and len(systems) != 2:
        raise InputError(
            "A gate's pilot needs two versions of a model on the same items. Of "
            f"{listed(systems)}, name the old one with `reference=`."
        )
    old = systems[0] if reference is None or len(named) == 2 else reference
    classes = trials.table["truth"].nunique() if trials.answers == "classes" else 1
    rows = []
    for new in [name for name in named if name != old] or [n for n in systems if n != old]:
        found = diff(old, new, table=trials, max_drop=limit)
        if found.broken is None or found.fixed is None or max(found.seeds) > 1 or not limit:
            raise InputError(
                "A gate can be planned for a limit above 0, from one run of each version on the "
                "same items."
            )
        # A pilot without a single discordant item does not show that there are none.
        discordant = max(found.broken + found.fixed, 1) / found.size
        for power in (0.5, 0.6, 0.7, POWER, 0.9, 0.95):
            needed = int(items_needed(limit, discordant, power=power))
            sentence = (
                f"To show that accuracy falls by at most {limit:g} from {old} to {new}, if in "
                f"truth it is the same, you need {needed:,} {trials.noun}s: {2 * needed:,} trials "
                f"in all, with {power:.0%} power. In the pilot, {discordant:.1%} of the "
                f"{trials.noun}s are right in only one version."
            )
            row = {"measure": "accuracy", "system": new, "subjects": 1}
            row |= {"images_per_class": math.ceil(needed / classes), "width": math.nan}
            row |= {"power": power, "trials": 2 * needed, "test": "gate", "other": old}
            rows.append(row | {"experiment": "", "sentence": sentence})
    if not rows:
        raise InputError("A gate's pilot needs two versions of a model on the same items.")
    return pd.DataFrame(rows)


def _sizes(values: Sequence[int], name: str) -> list[int]:
    sizes = np.ravel(np.array(values, object)).tolist()
    if not sizes or not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
        raise InputError(f"`{name}=` takes whole numbers from 1 up, not {values!r}.")
    return sorted(set(map(int, sizes)))


def _write(found: Plan, tables: dict[str, pd.DataFrame], trials: Trials, folder: Path) -> None:
    from errshape.report.plan_page import plan_document
    from errshape.report.writing import write_document

    run = {"difference": found.difference, "pilot": found.pilot, "reference": found.reference}
    run["items"] = f"{trials.noun}s" + " a class" * (trials.answers == "classes")
    save_tables(tables, folder)
    write_document(plan_document(tables, run), folder)
    write_run(folder, "plan", run)
