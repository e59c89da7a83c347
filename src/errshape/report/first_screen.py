"""What a reader meets first, in the page and in the terminal.

Its only claims are the sentences of `Results.sentences`, which are calibrated against
rival causes. The rest says what was read.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
from markupsafe import Markup, escape

from errshape.data import CONDITION_KEYS
from errshape.likeness.sentences import compared_accuracies
from errshape.report.document import Item, Paragraph, Plot, Statements
from errshape.report.figures.confusions import confusion_maps
from errshape.report.figures.heat import heat_maps
from errshape.report.figures.profile import profile_by_system, profile_of_pairs
from errshape.report.style import NARROW
from errshape.report.topics import data_read
from errshape.report.topics.classes import mean_matrices
from errshape.report.view import View
from errshape.report.wording import aside, counted, joined, lines, paragraph, percent, say

AT_A_GLANCE = "at-a-glance"
MOST_FOCUSED = 2
ANSWERS = {
    "options": "Answers are chosen among each {noun}'s own options.",
    "text": "Answers are compared as text, with no list of classes.",
    "marks": "Answers are marked right or wrong.",
}
# Stands for a system within a sentence, until the sentence has been escaped.
_PLACE = re.compile("\ue000(\\d+)\ue001")


def heading(view: View) -> str:
    subjects = _focused(view) or view.others
    who = f"{len(subjects):,} systems err"
    if len(subjects) <= MOST_FOCUSED:
        verb = "errs" if len(subjects) == 1 else "err"
        who = f"{' and '.join(view.looks[name].label for name in subjects)} {verb}"
    if len(view.systems) == 1:
        return f"How {view.looks[view.systems[0]].label} errs"
    return f"How {who}" + f", against {view.reference_label}" * (view.reference is not None)


def what_was_compared(view: View) -> str:
    """How many systems, against whom, and on what. The reference is never counted among them."""
    named = len(view.others) <= MOST_FOCUSED
    who = view.names(view.others) if named else f"{len(view.others):,} systems"
    if not named and (focused := _focused(view)):
        rest = counted(len(view.others) - len(focused), "other system")
        who = joined([*map(view.name, focused), rest])
    verb = "is" if len(view.others) == 1 else "are"
    if len(view.systems) == 1:
        start = say("These are the answers of {}", view.name(view.systems[0]))
    elif view.reference is None:
        start = say("{} are compared with each other", who)
    else:
        start = say("{} {} compared with {}, the reference", who, verb, view.name(view.reference))
    size = ", " + " ".join(parts) if (parts := [*_extent(view)]) else ""
    return paragraph(view.run.get("about", ""), say("{}{}.", start, size), _task(view))


def _extent(view: View) -> Iterator[str]:
    """The shared items and their conditions or, without any, all trials and conditions."""
    blocks = view.blocks
    shared = (
        view.profile.query("measure == 'accuracy'")["items"] if view.profile is not None else ()
    )
    if view.profile is not None and len(shared) and min(shared) > 0:
        yield f"on {'up to ' * (min(shared) < max(shared))}{counted(max(shared), view.counted)}"
        blocks = _compared_blocks(view)
    elif (trials := blocks["trials"].sum()) > 0:
        yield f"on {counted(trials, 'trial')}"
    conditions, experiments = (
        len(blocks.drop_duplicates(CONDITION_KEYS)),
        blocks["experiment"].nunique(),
    )
    every = len(view.blocks.drop_duplicates(CONDITION_KEYS))
    if conditions < every:
        yield f"in {conditions:,} of the {every:,} conditions"
    elif conditions > experiments:
        yield f"in {counted(conditions, 'condition')}"
    if len(view.experiments) > 1:
        yield f"{'of' if every > experiments else 'in'} {len(view.experiments):,} experiments"


def _compared_blocks(view: View) -> pd.DataFrame:
    """Those of the conditions that two systems saw, one of them the reference; else all."""
    blocks = view.blocks
    counts = blocks[CONDITION_KEYS].assign(systems=1, reference=blocks["system"] == view.reference)
    found = counts.groupby(CONDITION_KEYS).transform("sum")
    kept = (found["systems"] > 1) & ((found["reference"] > 0) | (view.reference is None))
    return blocks[kept] if kept.any() else blocks


def _task(view: View) -> str:
    if not view.has_classes:
        return ANSWERS[view.answers].format(noun=view.noun)
    if len(view.classes) < 2:
        return ""
    names = list(map(view.quoted, list(view.classes)[:4]))
    if len(view.classes) <= len(names):
        return say("The classes are {}.", joined(names))
    return say("There are {:,} classes, such as {}.", len(view.classes), joined(names[:2]))


def findings(view: View) -> list[tuple[str, str]]:
    """Each question with its answer. A highlighted system gets sentences of its own."""
    names = list(view.looks)
    places = {name: f"\ue000{place}\ue001" for place, name in enumerate(names)}
    said: dict[str, list[str]] = defaultdict(list)
    if len(view.systems) == 1 and (accuracy := _lone_accuracy(view)):
        said["How often is it right?"].append(accuracy)
    foci: list[str | None] = [*_focused(view)]
    for focus in foci or [None]:
        for each in view.results.sentences(name=places.__getitem__, focus=focus):
            if not each.tested:
                continue
            text = _PLACE.sub(lambda found: view.name(names[int(found[1])]), escape(each.text))
            said[each.question].append(Markup(text))
    return [(question, lines(*dict.fromkeys(texts))) for question, texts in said.items()]


def scale(view: View) -> str:
    """How to read the sentences' scores, if they give any."""
    rows = view.profile
    if rows is None or rows["value"][rows["measure"] != "accuracy"].isna().all():
        return ""
    return "A score is 0 by chance, and 1 where the pattern of errors is the same."


def _focused(view: View) -> list[str]:
    chosen = [name for name in view.highlight if name in view.others]
    return chosen if len(chosen) <= MOST_FOCUSED else []


def _lone_accuracy(view: View) -> str:
    rows = view.blocks.dropna(subset="accuracy")
    if rows.empty:
        mean = view.means("mean_diagonal")
        return f"{percent(mean.iloc[0])}, with classes weighted equally." if len(mean) else ""
    mean = percent(view.means("accuracy").iloc[0])
    if len(rows) > 1:
        least, most = map(percent, rows["accuracy"].agg(["min", "max"]))
        return f"In {mean} of trials on average, and from {least} to {most} by condition."
    low, high = rows.reindex(columns=["accuracy_low", "accuracy_high"]).iloc[0]
    interval = f" (95% interval {percent(low)} to {percent(high)})" if low <= high else ""
    return f"In {mean} of trials{interval}."


def stored_long_ago(view: View) -> str:
    text = (
        f"These results were stored by errshape {view.run['version']}. The report shows their "
        "numbers and repeats none of their verdicts, since some of that release's tests were "
        "faulty. Its other files are left as they were. Analyse the trials again for today's "
        "answers."
    )
    return "" if view.current else text


def opening(view: View) -> list[Item]:
    answers = findings(view)
    if notice := stored_long_ago(view):
        answers = [*answers, ("Analyse again", notice)]
    elif not answers:
        link = '<a href="#read-and-left-out">Why not?</a>'
        answers = [("Do they err alike?", say(f"These data cannot say. {link}"))]
    doubts = paragraph(*data_read.axes_read(view), *data_read.cautions(view))
    text = '<b>Bear in mind.</b> {} See <a href="#read-and-left-out">what was read</a>.'
    caution = [Paragraph(say(text, doubts))] if doubts else []
    reading = [Paragraph(aside(scale(view)))] if scale(view) else []
    return [Statements(answers), *at_a_glance(view), *reading, *caution]


def at_a_glance(view: View) -> Iterator[Plot]:
    """The profile, or the errors of a lone system."""
    plot = partial(Plot, AT_A_GLANCE, width=NARROW)
    found = mean_matrices(view) if len(view.systems) == 1 else None
    if not found and (table := view.table("profile", "value")) is not None:
        caption = "Bars are 95% intervals."
        if view.reference is not None and len(view.others) > 1:
            caption = f"The gap is in percentage points, and the rest are likenesses. {caption}"
            figure = partial(profile_by_system, table, view.looks, view.ranked, view.highlight)
            yield plot(partial(figure, view.noun), "The error profile", caption)
            return
        data, caption = None, caption * bool(scale(view))
        if table.duplicated("measure").any():
            likenesses = table[table["measure"] != "accuracy"].groupby("measure", sort=False)
            data = likenesses["value"].describe().reset_index() if len(likenesses) else None
            caption = "Below, a line spans all pairs, a band their middle half, a dot the median."
        compared = compared_accuracies(table[table["measure"] == "accuracy"])
        accuracy = compared.combine_first(own := view.means("accuracy"))
        if (accuracy - own).abs().max() > 0.001:
            caption = f"Accuracies are on what the systems have in common. {caption}".strip()
        figure = partial(profile_of_pairs, table, accuracy, view.looks, view.highlight, view.noun)
        yield plot(figure, "The error profile", caption, data)
    elif found:
        means, labels, scope = found
        errors = replace(confusion_maps(means, labels)[0], title="", short=view.classes)
        errors = replace(errors, matrices={"": next(iter(errors.matrices.values()))})
        excerpt = f"These are the {len(errors.rows)} classes of the largest errors."
        caption = paragraph(
            "Darker errors are commoner. Right answers, in grey, are left out.",
            excerpt * (len(errors.rows) < len(labels)),
            scope,
        )
        yield plot(partial(heat_maps, [errors]), "What is taken for what", caption)
