"""Which test each measure and system of a pilot would get."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from errshape.data import Trials
from errshape.data.spelling import find_name
from errshape.designs.components import Components
from errshape.errors import InputError
from errshape.likeness.sentences import QUESTIONS
from errshape.parallel import Workers
from errshape.planning.likenesses import profile_components
from errshape.planning.pilot import Found, Question
from errshape.planning.scores import Phases, score_components
from errshape.registry import LIKENESSES
from errshape.study.groups_and_phases.scores import DETECTION, OF_TRIALS

OF_GROUPS = [*OF_TRIALS, *DETECTION, "sink_strength"]
OF_SYSTEMS = [*QUESTIONS, "error_consistency"]
USUAL = [*OF_SYSTEMS, "sink_strength"]


def pilot_components(
    trials: Trials,
    *,
    measure: str | None,
    test: str | None,
    named: list[str],
    reference: str | None,
    phases: Phases | None,
    workers: Workers,
) -> dict[Question, Components | str]:
    """Each system's measures, under the test that it would get, in the order of the measures."""
    known = OF_GROUPS if phases else list(dict.fromkeys([*OF_GROUPS, *OF_SYSTEMS]))
    measures = USUAL if measure is None else [find_name(measure, known, "measure")]
    test = None if test is None else find_name(test, ["groups", "profile"], "test")
    systems, apart = named or list(trials.systems), len(named) == 2
    sizes = trials.table.groupby("system", observed=True)["subject"].nunique()
    pools = [name for name in systems if sizes[name] > 1]
    of_groups = [name for name in measures if name in OF_GROUPS]
    found: dict[Question, Components | str] = {}

    if phases:
        if test == "profile" or (apart and test != "groups"):
            raise InputError(
                "`phases=` plans for the change in one system, or with `test='groups'` for the "
                "difference between the changes of two groups."
            )
        kind = "changes" if test == "groups" else "phases"
        for name in [""] * bool(pools) if phases.role == "system" else pools:
            found.update(score_components(trials, name, of_groups, kind, phases))
    elif test != "profile" and (not apart or len(pools) == 2):
        for name in pools:
            found.update(score_components(trials, name, of_groups, "groups"))
    if apart:
        found = dict(_two_groups(found, named))

    if test != "groups" and not phases:
        grouped = {(each.measure, each.system) for each in found}
        wanted = [name for name in measures if name in LIKENESSES]
        for own, other in _pairs(systems, pools, reference, apart):
            between = apart and len(own) == 2
            own_found = profile_components(
                trials, own, other, wanted, apart=between, workers=workers
            )
            found |= {q: each for q, each in own_found if (q.measure, q.system) not in grouped}
        for name in systems if "accuracy" in measures and not apart else ():
            if reference in (None, name) and ("accuracy", name) not in grouped:
                found.update(score_components(trials, name, ["accuracy"], "profile"))
    return dict(sorted(found.items(), key=lambda each: measures.index(each[0].measure)))


def _pairs(
    systems: list[str], pools: list[str], reference: str | None, apart: bool
) -> list[tuple[list[str], str]]:
    """Systems, and the one that they are compared with."""
    if apart and reference in (None, *systems):
        other = reference or systems[1]
        return [([name for name in systems if name != other], other)]
    return [([name], name) for name in pools] if reference is None else [(systems, reference)]


def _two_groups(found: dict[Question, Components | str], named: Sequence[str]) -> Found:
    """The questions of two pools as one, in which each group varies as its own pool does."""
    for question, own in found.items():
        other = found.get(replace(question, system=named[1]))
        if own is not other and isinstance(own, Components) and isinstance(other, Components):
            yield replace(question, other=named[1]), own.with_group(other)


def allowing(question: Question, found: Components, difference: float) -> Components:
    """Two observers whose accuracies differ by d disagree on at least that share of the items.

    So an item's variance is at least d (1 - d), however well they agreed in the pilot.
    """
    if question.measure != "accuracy" or not question.other or found.has_subjects:
        return found
    size = found.pilot
    least = difference * (1 - difference) / (size.classes * size.conditions * size.repeats)
    return replace(found, by_item=max(found.by_item, least))


def deciding(questions: Collection[Question]) -> list[list[Question]]:
    """For each measure, the questions of its main test: groups, or else a system with another."""

    def rank(question: Question) -> tuple[bool, bool]:
        return question.test == "groups", question.other not in ("", question.system)

    found = []
    for measure in dict.fromkeys(each.measure for each in questions):
        own = [each for each in questions if each.measure == measure]
        found.append([each for each in own if rank(each) == max(map(rank, own))])
    return found
