"""`plan`, and what it returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from errshape.changes.sample_size import POWER
from errshape.data import Trials, TrialsLike, listed
from errshape.data.spelling import by_name, find_name
from errshape.defaults import PlanDefaults
from errshape.designs.components import Components
from errshape.designs.simulated import SimulatedObservers
from errshape.diffing import read_versions
from errshape.errors import InputError
from errshape.inputs import as_trials
from errshape.parallel import Progress, Workers, stream
from errshape.planning.gate import has_repeats, pilot_versions, seed_components, single_runs
from errshape.planning.pilot import Question
from errshape.planning.questions import allowing, deciding, pilot_components
from errshape.planning.scores import Phases
from errshape.planning.sentences import Wording
from errshape.planning.sizes import Planner
from errshape.registry import MEASURES
from errshape.results.folder import Location, check_target, publishing
from errshape.results.manifest import write_run
from errshape.results.store import save_tables
from errshape.study.settings import Settings
from errshape.study.support import reference_of

# Subjects and images a class of the simulated pilot: so many that its own luck is small.
SIMULATED = 60, 100


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan:
    """The smallest study that has 80% power, and the power of other sizes. It prints the answer.

    Attributes
    ----------
    smallest
        As ``smallest.csv``: for each measure, the ``subjects``, ``images_per_class`` and ``trials``
        that are needed, and that as a ``sentence``. ``reached`` is false if no size will do.
        The pilot's luck leaves the power between ``power_low`` and ``power_high``, and at
        ``safe_subjects`` and ``safe_images_per_class`` even the lower is 80%.
    table
        As ``plan.csv``: for each measure, system and size, the ``power`` of the test and the
        ``width`` of its 95% interval. Both are NaN at sizes too small for the pilot to speak for.
    advice
        For each measure and system, that width at the pilot's size and with twice the subjects or
        the images, and which of those ``helps_more``.
    unplanned
        The measures and systems that the pilot cannot speak for, each with its ``reason``.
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
    unplanned: pd.DataFrame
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
    phases: Sequence[str] | str | None = None,
    max_drop: float | None = None,
    subjects: Sequence[int] = PlanDefaults.subjects,
    images_per_class: Sequence[int] = PlanDefaults.images_per_class,
    out: Location | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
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
        The true difference that the study should show. For a likeness, how far the value that
        its interval should exclude lies from the pilot's, towards 0.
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
    phases
        Two phases of the pilot's subjects, to plan for `compare_phases`. With ``test="groups"``,
        the plan is for whether two groups change differently.
    max_drop
        Plan for this gate of `diff` instead. The pilot holds two versions of a model, and any
        seeds are its subjects.
    subjects, images_per_class
        The sizes to try first; images are for each subject, class and condition.
    out
        A folder for the tables, the figure and a short report. Nothing is written without it.
    jobs, progress
        Where the work runs and how it reports; see `Workers`. They never change an answer.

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
        as_diff = max_drop is not None and not isinstance(pilot, Mapping)
        trials, size = read_versions(pilot, [], {}) if as_diff else as_trials(pilot), None
        words = f"a pilot of {trials.table['count'].sum():,.0f} trials"
    reference = reference_of(trials, reference)
    named = [
        *dict.fromkeys(map(trials.system_named, [system] if isinstance(system, str) else system))
    ]
    if len(named) > 2:
        raise InputError("`system=` takes one system, or two whose difference is planned for.")

    phases = Settings(phases=phases).phases
    timing = Phases.of(trials, phases) if phases else None
    if max_drop is not None and (measure not in (None, "accuracy") or test or timing):
        raise InputError("`max_drop=` plans for a gate, without `measure=`, `test=` or `phases=`.")
    if not shared and (max_drop is not None or timing):
        raise InputError(
            "`items='separate'` is for two groups. Phases and gates get the items that they have "
            "in the pilot: the same, or new ones."
        )

    found: dict[Question, Components | str] | None = None
    if max_drop is None:
        _check_difference(difference, measure)
        found = pilot_components(
            trials,
            measure=measure,
            test=test,
            named=named,
            reference=reference,
            phases=timing,
            workers=Workers(jobs=jobs, progress=progress),
        )
    else:
        difference, versions = max_drop, pilot_versions(trials, named, reference, max_drop)
        if has_repeats(trials, versions):
            found = dict(seed_components(trials, versions))
    if found is None:
        table = single_runs(trials, versions, difference)
        smallest = table[table["power"] == POWER].nlargest(1, "trials").assign(reached=True)
        table = table.drop(columns=["sentence", "safe_images_per_class"])
        tables = {"smallest": smallest, "plan": table}
    else:
        asked = Wording(
            difference=abs(difference),
            shared=timing.shared if timing else shared,
            phases=timing.names if timing else (),
            noun=trials.noun,
            by_class=trials.answers == "classes",
            names_experiment=len({each.experiment for each in found}) > 1,
        )
        planner = Planner(
            found={
                question: allowing(question, own, abs(difference))
                for question, own in found.items()
                if isinstance(own, Components)
            },
            subjects=people,
            items=images,
            asked=asked,
            sampled=pilot is not None,
        )
        tables = _tables(planner, found, size)
        grouped = tables["smallest"]["test"][0] == "groups"
        if not shared and (not grouped or trials.table["image"].isna().all()):
            raise InputError(
                "`items='separate'` is for two groups of subjects, and needs a pilot in which "
                "several subjects saw items that have names."
            )
    result = Plan(
        smallest=tables["smallest"].reset_index(drop=True),
        table=tables["plan"],
        advice=tables.get("advice", pd.DataFrame()),
        unplanned=tables.get("unplanned", pd.DataFrame()),
        difference=float(difference),
        pilot=words,
        reference=reference,
    )
    if out is not None:
        inputs = [source.path for source in trials.sources if source.sha256]
        with publishing(out, inputs) as staging:
            _write(result, tables, trials, staging)
    return result


def _check_difference(difference: float, measure: str | None) -> None:
    if each := MEASURES.get(by_name(MEASURES)(str(measure or "accuracy"))):
        least, most = each.range
        if abs(difference) >= most - least:
            raise InputError(
                f"{each.title} lies between {least:g} and {most:g}, so it cannot differ by "
                f"{difference:g}. For 5 percentage points, give `difference=0.05`."
            )


def _tables(
    planner: Planner, found: Mapping[Question, Components | str], size: tuple[int, int] | None
) -> dict[str, pd.DataFrame]:
    unplanned = {question: own for question, own in found.items() if isinstance(own, str)}
    rows = []
    for questions in deciding(found):
        lacking = [each for each in questions if each in unplanned]
        if planned := [each for each in questions if each not in unplanned]:
            rows.append(planner.smallest(planned, [*dict.fromkeys(q.system for q in lacking)]))
    if not rows and unplanned:
        question, reason = next(iter(unplanned.items()))
        systems = dict.fromkeys(each.system for each in unplanned)
        raise InputError(
            f"The pilot cannot support a plan of {question.measure} for {listed(systems)}: "
            f"{reason}."
        )
    if not rows:
        raise InputError(
            "The pilot shows no sampling noise to plan that by. It needs counts of trials, some "
            "right and some wrong; for proportions, give `trials_per_class=`. A test of groups or "
            "phases needs `subject=`, and a likeness a `reference=`."
        )
    smallest = pd.DataFrame(rows)
    safe = {name: "Int64" for name in smallest if str(name).startswith("safe_")}
    tables = {"smallest": smallest.astype(safe), "plan": planner.table()}
    tables["advice"] = planner.advice(size)
    if unplanned:
        tables["unplanned"] = pd.DataFrame(vars(q) | {"reason": r} for q, r in unplanned.items())
    return tables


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
