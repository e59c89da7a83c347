"""The questions of a study, one call each. They run the steps of `analyze` that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike

import pandas as pd

from errshape.data import Block, Trials, TrialsLike, listed
from errshape.data.arrays import as_frame
from errshape.data.spelling import find_name
from errshape.designs.levels import LevelsLike
from errshape.designs.screening import screen_subjects
from errshape.errors import InputError
from errshape.inputs import as_trials, within
from errshape.parallel import Workers
from errshape.reading import read_trials
from errshape.reading.side_tables import read_grains
from errshape.study.block_accuracy import measure_accuracy
from errshape.study.block_measures import measure_blocks
from errshape.study.block_statistics import measure_statistics
from errshape.study.class_map import as_grains
from errshape.study.curves import trace_curves
from errshape.study.grains import compare_grains
from errshape.study.groups_and_phases import (
    Comparison,
    between_changes,
    between_groups,
    between_phases,
    with_verdicts,
)
from errshape.study.likenesses import compare_conditions
from errshape.study.ordered_errors import measure_ordered_errors
from errshape.study.pipeline import prepared
from errshape.study.sampling_noise import sampling_noise
from errshape.study.settings import Settings
from errshape.study.step import Study


@dataclass(frozen=True, eq=False, repr=False)
class _Tables:
    table: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{self.table.round(3)}"


@dataclass(frozen=True, eq=False, repr=False)
class Curves(_Tables):
    """Measures over the conditions of an experiment.

    Attributes
    ----------
    table
        As ``curves.csv``: a row for each condition, system and measure, with its ``level``.
    thresholds
        As ``thresholds.csv``: where each system's accuracy passes the criterion, that less the
        reference's, and its trend. It is empty where the conditions have no order.
    notes
        What was left out, such as a condition whose name gives no level.
    """

    thresholds: pd.DataFrame
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class SubjectComparison(_Tables):
    """Two groups of subjects, or two phases of the same subjects.

    Attributes
    ----------
    table
        As ``subject_tests.csv``: for each measure, the ``difference`` of ``first`` less ``second``
        with its 95% interval, each side's mean and SD, ``t``, ``dof``, ``effect_size``, ``p``,
        ``q`` for the table's rows together, and all that as a ``sentence``.
    scores
        Each subject's value on each measure.
    flagged
        The subjects who are at chance or unlike the rest. They are in the comparison all the same.
    """

    scores: pd.DataFrame
    flagged: pd.DataFrame

    @property
    def sentences(self) -> list[str]:
        """Each test in words, as a paper would report it."""
        return list(filter(None, self.table["sentence"]))

    def __repr__(self) -> str:
        lines, numbers = [], ["difference", "low", "high", "t", "dof", "p", "q"]
        for keys, rows in self.table.groupby(["system", "first", "second", "design"], sort=False):
            system, first, second, design = keys
            lines.append(f"{first} less {second}{f' in {system}' * bool(system)}, {design}")
            shown = rows.set_index("measure").rename_axis(None)
            shown = shown[numbers + ["adjusted_for"] * any(rows["adjusted_for"])]
            lines += [
                shown.to_string(float_format="{:.3f}".format, formatters={"dof": "{:.1f}".format}),
                *filter(None, rows["note"].unique()),
            ]
        for flag, rows in self.flagged.groupby("flag"):
            names = listed(dict.fromkeys(rows["system"] + "/" + rows["subject"]))
            lines.append(f"flagged {flag}, and kept: {names}")
        return "\n".join(lines)


def curves(
    trials: TrialsLike,
    *,
    reference: str | None = None,
    levels: LevelsLike | None = None,
    criterion: float | None = None,
    likenesses: str | Sequence[str] = (),
    accuracy_only: bool = False,
    experiment: str | None = None,
) -> Curves:
    """Each system's measures against the level of the condition, its threshold and its trend.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes, with a ``condition`` column.
    reference
        The system that others are compared with. By default ``humans``, where present.
    levels
        Each condition's level, as in ``{"easy": 1, "hard": 4}``, or the conditions in their order.
        By default the levels come from the names, such as ``c05``, ``-6db`` or ``inf``.
    criterion
        The accuracy at which every system's threshold is read. By default halfway from chance to 1.
    likenesses
        Any measures of `pairwise`, such as ``"capa"``, to add for each system with the reference.
        Error consistency is there without asking.
    accuracy_only
        Leave out the other measures, which is much quicker on many conditions.
    experiment
        Take only this one. By default, all.

    Returns
    -------
    Curves
        The ``table`` of values with 95% intervals, and the ``thresholds``.

    Examples
    --------
    >>> rows = [(noise, truth, response, right if truth == response else 100 - right)
    ...         for noise, right in [("n0", 90), ("n10", 80), ("n20", 60)]
    ...         for truth in "ab" for response in "ab"]
    >>> counts = pd.DataFrame(rows, columns=["condition", "truth", "response", "count"])
    >>> curves(counts).thresholds[["threshold", "criterion"]].round(2).to_numpy().tolist()
    [[12.5, 0.75]]
    """
    settings = Settings(
        reference=reference, levels=levels, criterion=criterion, curves=likenesses, draws=19
    )
    study = _study(trials, settings, experiment)
    if accuracy_only:
        found = study.run(measure_accuracy, trace_curves, *[compare_conditions] * bool(likenesses))
    else:
        counts = partial(measure_blocks, fit_costs=False)
        steps = counts, sampling_noise, measure_statistics, measure_ordered_errors
        found = study.run(*steps, trace_curves, compare_conditions)
    tables = found.tables
    if "curves" not in tables:
        raise InputError("A curve needs several conditions. Name their column with `condition=`.")
    return Curves(
        tables["curves"].reset_index(drop=True),
        tables.get("thresholds", pd.DataFrame()),
        tuple(f"No {o.analysis}: {o.reason}." for o in found.omitted if "curves" in o.analysis),
    )


def grains(
    trials: TrialsLike,
    maps: Mapping[str, Mapping[str, str]] | pd.DataFrame | str | PathLike[str],
    *,
    reference: str | None = None,
) -> pd.DataFrame:
    """Accuracy, information and the profile at several *grains*: groupings of the classes.

    At each grain, a confusion within a group counts as a right answer.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes.
    maps
        Each grain's class map, by its name. Or a table or its file, with the classes in the first
        column and a column for each grain.
    reference
        The system that others are compared with. By default ``humans``, where present.

    Returns
    -------
    pandas.DataFrame
        As ``grains.csv``: a ``value`` with its 95% interval for each ``grain``, ``measure``, system
        and condition. ``overall`` rows cover all conditions, and the profile's name the ``other``.

    Examples
    --------
    >>> heard = pd.DataFrame({"truth": [*"pbtd"] * 10, "response": [*"pbpb"] * 10})
    >>> maps = {"voiced": dict(p=0, t=0, b=1, d=1), "lips": dict(p=1, b=1, t=0, d=0)}
    >>> grains(heard, maps).query("measure == 'accuracy'")[["grain", "value"]].to_numpy().tolist()
    [['all classes', 0.5], ['voiced', 1.0], ['lips', 0.5]]
    """
    given = read_grains(maps) if isinstance(maps, str | PathLike) else as_grains(as_frame(maps))
    study = _study(trials, Settings(reference=reference, grains=given), None)
    return study.run(compare_grains).tables["grains"]


def compare_groups(
    trials: TrialsLike,
    first: str,
    second: str,
    *,
    phases: Sequence[str] | None = None,
    covariates: Sequence[str] = (),
    experiment: str | None = None,
    condition: str | float | None = None,
) -> SubjectComparison:
    """Compare two groups of different subjects, such as patients and controls, by Welch's test.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes, with a ``subject`` column.
    first, second
        Two systems, two groups of systems, or two conditions that different subjects were in.
        Subjects are never paired, even where both groups number theirs from 1.
    phases
        Two conditions or experiments, the earlier first. The test is then whether the two groups
        changed differently between them.
    covariates
        Columns with one value for each subject, such as age or sex, to hold equal.
    experiment, condition
        Take only this one. By default, all that both groups saw.

    Returns
    -------
    SubjectComparison
        ``first`` less ``second`` on each measure. Asymmetry and sinks are at equal accuracy.

    Examples
    --------
    >>> import numpy as np
    >>> subject, trial = np.indices((8, 100)).reshape(2, -1)
    >>> errs = trial < np.array([30, 34, 38, 42, 10, 14, 18, 22])[subject]
    >>> answers = {"truth": trial % 4, "response": (trial + errs) % 4}
    >>> trials = pd.DataFrame({"subject": subject, **answers})
    >>> trials["system"] = np.where(subject < 4, "patients", "controls")
    >>> found = compare_groups(trials, "patients", "controls").table
    >>> found.loc[0, ["difference", "low", "high"]].astype(float).round(2).tolist()
    [-0.2, -0.29, -0.11]
    """
    study = _study(trials, Settings(phases=phases, covariates=covariates), experiment, condition)
    assert study.trials is not None
    role, groups = _members(study.blocks, [first, second])
    phases, covariates = study.settings.phases, study.settings.covariates
    if phases is not None:
        found = [between_changes(groups, study.trials, phases, covariates)]
    elif not (found := between_groups(groups, study.trials, role, covariates)):
        raise InputError(
            f"'{first}' and '{second}' have no condition in which both have subjects. Give the "
            "subjects' column with `subject=`."
        )
    return _comparison(found, [block for own in groups.values() for block in own], study.trials)


def compare_phases(
    trials: TrialsLike,
    before: str,
    after: str,
    *,
    covariates: Sequence[str] = (),
    experiment: str | None = None,
) -> SubjectComparison:
    """Compare two phases of the same subjects, such as before and after training, in pairs.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes, with a ``subject`` column.
    before, after
        Two conditions, two experiments or two systems. Subjects are paired by their names, within
        each system unless the phases are the systems.
    covariates
        Columns with one value for each subject. The change is then that of the average subject.
    experiment
        Take only this one. By default, all.

    Returns
    -------
    SubjectComparison
        ``after`` less ``before`` on each measure. Asymmetry and sinks are at equal accuracy.

    Examples
    --------
    >>> import numpy as np
    >>> phase, subject, trial = np.indices((2, 4, 100)).reshape(3, -1)
    >>> errs = trial < np.array([[10, 20, 30, 40], [6, 14, 26, 34]])[phase, subject]
    >>> answers = {"truth": trial % 4, "response": (trial + errs) % 4}
    >>> trials = pd.DataFrame({"subject": subject, **answers})
    >>> trials["condition"] = np.where(phase, "after", "before")
    >>> found = compare_phases(trials, "before", "after").table
    >>> found.loc[0, ["difference", "low", "high"]].astype(float).round(2).tolist()
    [0.05, 0.03, 0.07]
    """
    study = _study(trials, Settings(phases=[before, after], covariates=covariates), experiment)
    assert study.trials is not None
    phases = study.settings.phases or ()
    blocks = [block for block in study.blocks if {*block.key} & {*phases}]
    found = between_phases(blocks, study.trials, phases, study.settings.covariates)
    return _comparison(found, blocks, study.trials)


def _study(
    data: TrialsLike,
    settings: Settings,
    experiment: str | None,
    condition: str | float | None = None,
) -> Study:
    if settings.covariates and not isinstance(data, Trials):
        data = read_trials(data, keep=settings.covariates)
    trials = within(as_trials(data), experiment, condition)
    return prepared(trials, settings, Workers(jobs=1))


def _members(blocks: list[Block], names: list[str]) -> tuple[str, dict[str, list[Block]]]:
    """What tells two groups apart, and the blocks of each."""
    known = {role: {getattr(b, role) for b in blocks} for role in ("group", "system", "condition")}
    choices = sorted(set.union(*known.values()) - {""})
    groups: dict[str, list[Block]] = {}
    for name in (find_name(each, choices, "group") for each in names):
        role = next(role for role in known if name in known[role])
        groups[name] = [block for block in blocks if getattr(block, role) == name]
    if len(groups) < 2 or set.intersection(*map(set, groups.values())):
        raise InputError(f"The groups {listed(names)} must not share trials.")
    return role, groups


def _comparison(found: list[Comparison], blocks: list[Block], trials: Trials) -> SubjectComparison:
    checks = screen_subjects(blocks, trials.table["subject"].cat.categories)
    flagged = checks[checks["flag"] != ""].reset_index(drop=True)
    tests, scores = with_verdicts(found)
    if tests.empty:
        raise InputError(
            "The two sides have no class in common, or no subject of one side has every covariate."
        )
    return SubjectComparison(tests, scores, flagged)
