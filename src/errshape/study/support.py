"""Which analyses the design of the data allows, told without running any.

An analysis that is allowed may still find too few trials or errors. Its results then say so.
"""

from collections import defaultdict
from collections.abc import Iterable

from errshape.data import Block, Trials

NO_FIT = {
    "no_classes": "the items share no list of classes, so there is no confusion matrix",
    "two_choice": "two-choice trials offer only two of the classes, so they are no K-way channel: "
    "no asymmetry and no cost fit",
    "one_class": "fewer than two classes have a counted trial, so there is no confusion matrix",
    "proportions": "proportions give asymmetry only: `trials_per_class=` weighs them as counts",
}

Support = dict[str, dict[str, str]]
"""By analysis and system, what the system's data lack; empty text where they lack nothing."""


def why_no_fit(block: Block) -> str:
    """The code in `NO_FIT` of why the block has no cost fit; empty if it can have one."""
    holds = (not block.has_classes, block.two_choice, block.confusion is None, block.unweighted)
    return next((reason for reason, applies in zip(NO_FIT, holds, strict=True) if applies), "")


def reference_of(trials: Trials, name: str | None) -> str | None:
    """The system that others are compared with: the one named, or else any called humans."""
    if name is None and "humans" not in map(str.casefold, trials.systems):
        return None
    return trials.system_named("humans" if name is None else name)


def supported(trials: Trials, blocks: list[Block], reference: str | None) -> Support:
    """One block that allows an analysis is enough for its system."""
    by_system = defaultdict(list)
    for block in blocks:
        by_system[block.system].append(block)
    no_reference = "" if reference else "no system is the reference: name one with `reference=`"
    alone = "there is only one system" * (len(by_system) == 1)
    # Without a reference every two systems are compared, and the last stands for the others.
    partner = reference or list(by_system)[-1]
    theirs = {block.key[:2]: block for block in by_system[partner]}
    rivals = [system for system in by_system if alone or system != partner]

    support: Support = defaultdict(dict)
    for system, own in by_system.items():
        reasons = [why_no_fit(block) for block in own]
        support["asymmetry"][system] = _least(
            NO_FIT.get(reason, "") * (reason != "proportions") for reason in reasons
        )
        support["one-way errors beyond noise, and the cost fit"][system] = _least(
            NO_FIT.get(reason, "") for reason in reasons
        )
        support["measures for each subject"][system] = _least(map(_why_no_subjects, own))
    images = {} if alone else _why_no_images(trials, partner)
    for system in rivals:
        pairs = [(b, theirs[b.key[:2]]) for b in by_system[system] if b.key[:2] in theirs]
        apart = alone or ("" if pairs else f"no condition was also seen by '{partner}'")
        shared = _least(images.get(system, [NO_FIT["proportions"]]))
        classes = _least(_why_no_match(*pair, 3) for pair in pairs) if pairs else ""
        signatures = _least(_why_no_signatures(*pair) for pair in pairs) if pairs else ""
        lacks = {
            "accuracy against other systems": "",
            "likeness of classes and answers": classes,
            f"likeness {trials.noun} by {trials.noun}": shared,
        }
        if trials.answers == "classes":
            lacks["object-level consistency"] = no_reference or signatures
        for analysis, found in lacks.items():
            support[analysis][system] = apart or found
    return dict(support)


def _least(reasons: Iterable[str]) -> str:
    return min(reasons, key=bool)


def _why_no_subjects(block: Block) -> str:
    several = block.subject.max() > max(block.subject.min(), -1)
    return "" if several else "no two subjects are told apart: give `subject=` or `name=`"


def _why_no_match(block: Block, reference: Block, classes: int) -> str:
    if reason := why_no_fit(block) or why_no_fit(reference):
        return NO_FIT[reason]
    return "" if min(block.classes, reference.classes) >= classes else "it needs three classes"


def _why_no_signatures(block: Block, reference: Block) -> str:
    if block.unweighted or reference.unweighted:
        return NO_FIT["proportions"]
    return "" if min(block.classes, reference.classes) >= 3 else "it needs three classes"


def _why_no_images(trials: Trials, reference: str) -> dict[str, list[str]]:
    """For each system, a reason from each experiment that it shares with the reference."""
    if trials.table["image"].isna().all():
        reason = "the trials name no items: give their column with `item=`"
        return {system: [reason] for system in trials.systems}
    from errshape.signatures.experiment import experiments
    from errshape.signatures.overlap import overlap

    reasons = defaultdict(list)
    for experiment in experiments(trials):
        if (theirs := experiment.decisions.get(reference)) is not None:
            for system, choices in experiment.decisions.items():
                reasons[system].append(overlap(choices, theirs).reason)
    return reasons
