"""What taking each network's response bias out does, whichever way that goes."""

from collections.abc import Iterator

import pandas as pd

from errshape.report.document import Item, Table
from errshape.report.topics import Answers, Topic
from errshape.report.view import View
from errshape.report.wording import counted, estimate, fixed, joined, paragraph, percent, say
from errshape.study.debiasing import FOLDS, SUFFIX

WORDS = {"higher": "rises", "lower": "falls", "not_shown": "is not shown to change"}
MOST_NAMED = 2
ALWAYS_NAMED, OF_ONE_SYSTEM = ("accuracy", "error_consistency"), ("accuracy", "sink_strength")


def debiased(view: View) -> Answers:
    """What is shown to change. Of the rest, only accuracy and error consistency are named."""
    if (table := view.table("debiasing")) is None:
        return
    parts, several, unnamed = [], table["system"].nunique() > 1, 0
    for measure, own in table.groupby("measure", sort=False):
        rows = own.set_index("system")
        rows["code"] = view.verdicts(f"debiased_{measure}").set_index("system")["code"]
        if measure not in ALWAYS_NAMED and (rows["code"] == "not_shown").all():
            unnamed += 1
            continue
        against = f" with {view.reference_label}" * (measure not in OF_ONE_SYSTEM)
        ways = (_way(view, str(measure), str(c), each, several) for c, each in rows.groupby("code"))
        parts.append(say("{}{} {}.", view.title(str(measure)), against, joined(ways)))
    rest = f"No change is shown in {counted(unnamed, 'other measure')}." * (unnamed > 0)
    yield "With the bias taken out", paragraph(*parts, rest)


def _way(view: View, measure: str, code: str, rows: pd.DataFrame, several: bool) -> str:
    write = percent if measure == "accuracy" else fixed
    who = say(" for {}", view.names(rows.index, MOST_NAMED)) * several
    before, after = (write(rows[column].mean()) for column in ("before", "after"))
    mean = " on average" * (len(rows) > 1)
    return say("{}{} ({} to {}{})", WORDS[code], who, before, after, mean)


def _items(view: View) -> Iterator[Item]:
    if (table := view.table("debiasing")) is None:
        return
    whose = {"System": map(view.name, table["system"])} if table["system"].nunique() > 1 else {}
    columns = {
        **whose,
        "Measure": map(view.title, table["measure"]),
        "Before": map(fixed, table["before"]),
        "Debiased": map(fixed, table["after"]),
        "Change": map(estimate, table["difference"], table["low"], table["high"]),
    }
    caption = (
        "What taking the bias out changes, with 95% intervals, paired by image. The offsets were "
        "fitted with the labels of other images, which the other systems were not given."
    )
    corrected = "The sentences are corrected for the number of tests, and the intervals are not."
    yield Table(columns, paragraph(caption, corrected * view.current))


def _methods(view: View) -> Iterator[str]:
    if view.options.get("debias"):
        yield (
            f"Each system with probabilities was scored again as NAME{SUFFIX}, with an offset "
            "added to each class's log probability so that, with true classes weighted equally, "
            "all had the same mean probability. Offsets were fitted in each condition, for each of "
            f"{FOLDS} folds of images on the other folds."
        )


TOPIC = Topic(section="Debiasing", answers=debiased, items=_items, methods=_methods)
