"""The three designs, and which of them `analyze` runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from errshape.data import Block, Trials, label_order, listed
from errshape.data.spelling import by_name
from errshape.designs.screening import screen_subjects
from errshape.errors import InputError
from errshape.study.groups_and_phases.scores import score_sides
from errshape.study.groups_and_phases.sides import Side
from errshape.study.groups_and_phases.t_tests import Comparison, with_verdicts
from errshape.study.step import Findings, Omission, Study

ROLES = ("condition", "experiment", "system")
FEWEST_SUBJECTS = 3
MOST_POOLS = 4


def compare_subjects(study: Study) -> Findings:
    """``subject_checks`` and, for pools of subjects or two phases, ``subject_tests`` and scores."""
    assert study.trials is not None
    trials, reference = study.trials, study.settings.reference
    phases, covariates = study.settings.phases, study.settings.covariates
    checks = screen_subjects(study.blocks, trials.table["subject"].cat.categories)
    sizes = checks.groupby("system", sort=False)["subject"].nunique()
    pools = list(sizes.index[sizes >= FEWEST_SUBJECTS])
    blocks = [block for block in study.blocks if block.system in pools]
    conditions = {block.key[:2] for block in blocks}
    found, omitted = [], []
    if phases is not None:
        try:
            found += between_phases(study.blocks, trials, phases, covariates)
        except NoPairsError as error:
            omitted.append(Omission("comparison of phases", str(error)))
    elif len(conditions) == 2 and len({experiment for experiment, _ in conditions}) == 1:
        both = sorted((condition for _, condition in conditions), key=label_order)
        found += _each_system(blocks, trials, "condition", both, covariates)
    changes = {each.system: each for each in found}
    if reference in pools:
        rivals = [(pool, str(reference)) for pool in pools if pool != reference]
    else:
        rivals = list(combinations(pools, 2)) if len(pools) <= MOST_POOLS else []
    for pair in rivals:
        if phases is None or {*pair} != {*phases}:
            groups = {name: [block for block in blocks if block.system == name] for name in pair}
            found += between_groups(groups, trials, "system", covariates)
        if changes.keys() >= {*pair}:
            found.append(_of_changes({name: changes[name] for name in pair}))
    tables = {"subject_checks": checks} if len(checks) else {}
    if found and len((tested := with_verdicts(found))[0]):
        tables["subject_tests"], tables["subject_scores"] = tested
    elif covariates:
        omitted.append(Omission("test with covariates", "there are no groups or phases to compare"))
    return Findings(tables, omitted)


class NoPairsError(InputError):
    """Too few subjects had both phases."""

    def __init__(self, phases: Sequence[str]) -> None:
        super().__init__(
            f"Fewer than two subjects have trials in both of {listed(phases)}. A subject needs "
            "one name in both: give its column with `subject=`."
        )


def find_phases(blocks: list[Block], names: Sequence[str]) -> tuple[str, list[str]]:
    """Whether two names are conditions, experiments or systems, and how the trials spell them."""
    known = {role: list(dict.fromkeys(getattr(b, role) for b in blocks)) for role in ROLES}
    for role, own in known.items():
        found = list(map(by_name(own), names))
        if len({*found} & {*own}) == 2:
            return role, found
    choices = (f" The {role}s are {listed(own)}." for role, own in known.items() if len(own) > 1)
    raise InputError(
        f"The phases {listed(names)} are not two conditions, experiments or systems."
        f"{''.join(choices)} Name the column of the phase with `condition=`."
    )


def between_groups(
    groups: Mapping[str, list[Block]], trials: Trials, role: str, covariates: Sequence[str] = ()
) -> list[Comparison]:
    """The first group less the second; nothing where they have no condition in common."""
    sides = [Side.of(blocks, trials, role) for blocks in groups.values()]
    scores = score_sides(sides, trials, paired=False)
    texts = [side.covariates(trials, covariates) for side in sides]
    return [Comparison("unpaired", "", list(groups), scores, texts)] * bool(len(scores[0].subjects))


def between_phases(
    blocks: list[Block], trials: Trials, phases: Sequence[str], covariates: Sequence[str] = ()
) -> list[Comparison]:
    """The later phase less the earlier one, in each system whose subjects had both."""
    if not (found := _each_system(blocks, trials, *find_phases(blocks, phases), covariates)):
        raise NoPairsError(phases)
    return found


def between_changes(
    groups: Mapping[str, list[Block]],
    trials: Trials,
    phases: Sequence[str],
    covariates: Sequence[str] = (),
) -> Comparison:
    """The first group's change between the phases less the second's: their interaction."""
    changes = {}
    for name, blocks in groups.items():
        role, names = find_phases(blocks, phases)
        if (change := _paired_phases(name, blocks, trials, role, names, covariates)) is None:
            raise NoPairsError(phases)
        changes[name] = change
    return _of_changes(changes)


def _of_changes(paired: Mapping[str, Comparison]) -> Comparison:
    later, earlier = next(iter(paired.values())).names
    notes = [f"the change from '{earlier}' to '{later}'", *(each.note for each in paired.values())]
    return replace(
        next(iter(paired.values())),
        design="change",
        system="",
        names=list(paired),
        scores=[each.scores[0] - each.scores[1] for each in paired.values()],
        covariates=[each.covariates[0] for each in paired.values()],
        note="; ".join(filter(None, notes)),
    )


def _each_system(
    blocks: list[Block], trials: Trials, role: str, phases: list[str], covariates: Sequence[str]
) -> list[Comparison]:
    systems = defaultdict(list)
    for block in blocks:
        systems["" if role == "system" else block.system].append(block)
    found = (
        _paired_phases(name, own, trials, role, phases, covariates) for name, own in systems.items()
    )
    return [each for each in found if each is not None]


def _paired_phases(
    system: str,
    blocks: list[Block],
    trials: Trials,
    role: str,
    phases: list[str],
    covariates: Sequence[str],
) -> Comparison | None:
    """None where fewer than two subjects had both phases. Covariates are the earlier phase's."""
    later, earlier = sides = [
        Side.of([block for block in blocks if getattr(block, role) == name], trials, role)
        for name in phases[::-1]
    ]
    scores = score_sides(sides, trials, paired=True)
    if len(scores[0].subjects) < 2:
        return None
    lost = sorted({*later.subjects, *earlier.subjects} - {*scores[0].subjects}, key=label_order)
    note = f"without {listed(lost)}, who had only one phase" * bool(lost)
    texts = [earlier.covariates(trials, covariates)] * 2
    return Comparison("paired", system, phases[::-1], scores, texts, note)
