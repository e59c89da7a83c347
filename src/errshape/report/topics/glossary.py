"""What follows from the registry of measures: their definitions, and the glossary."""

import math
from collections.abc import Iterator

from errshape.registry import MEASURES, Measure
from errshape.report.document import Bullets, Item
from errshape.report.terms import CLASS_WORDS, WORDS
from errshape.report.topics import Topic
from errshape.report.view import View
from errshape.report.wording import counted, fixed, say

EVERYDAY = {"Accuracy", "system"}
"""Terms that are in the glossary, but too plain to be marked wherever they are used."""


def _measures(view: View) -> list[Measure]:
    """The measures that have a value in these results."""
    names = set(view.blocks.dropna(axis=1, how="all"))
    names.update(view.results.tables.get("signal_detection", ()))
    for table in ("profile", "consistency", "ranking", "pairwise"):
        if (rows := view.table(table, "value")) is not None:
            names.update(rows["metric" if "metric" in rows else "measure"].unique())
    return [measure for measure in MEASURES.values() if measure.name in names]


def _methods(view: View) -> Iterator[str]:
    blocks, version = view.blocks, view.results.run["version"]
    yield f"The data were analysed with errshape {version} (seed {view.options['seed']})."
    if len(blocks) > 1:
        yield (
            f"They formed {len(blocks):,} blocks, one for each system in each condition of each "
            "experiment, with any subjects pooled."
        )
    if class_map := view.options["class_map"]:
        yield f"Classes were first merged by a map of {counted(len(class_map), 'label')}."
    if view.has_classes and blocks[["unanswered", "off_list"]].sum().any():
        yield (
            "Unanswered trials and responses outside the classes counted as wrong in accuracy, "
            "and were left out of the confusion matrices."
        )
    yield from (view.worded(measure.methods) for measure in _measures(view) if measure.methods)


def _words(view: View) -> dict[str, str]:
    return WORDS | (CLASS_WORDS if view.has_classes else {})


def _glossary(view: View) -> Iterator[Item]:
    words = _words(view).items()
    yield Bullets([say("<b>{}.</b> {}", term.capitalize(), text) for term, text in words])
    entry = "<b>{}</b> (<code>{}</code>). {}"
    yield Bullets(
        [
            say(entry, view.title(each.name), each.name, _meaning(view, each))
            for each in _measures(view)
        ]
    )


def meanings(view: View) -> dict[str, str]:
    """What the page says of each term where it is used."""
    terms = _words(view) | {view.title(each.name): _meaning(view, each) for each in _measures(view)}
    return {term: text for term, text in terms.items() if term not in EVERYDAY}


def _meaning(view: View, measure: Measure) -> str:
    return f"{view.worded(measure.meaning)} {_range(measure)}".strip()


def _range(measure: Measure) -> str:
    low, high = (fixed(end, 2 if end % 1 > 0 else 0) for end in measure.range)
    ends = {
        (True, True): f"From {low} to {high}",
        (True, False): f"At least {low}",
        (False, True): f"At most {high}",
    }.get((math.isfinite(measure.range[0]), math.isfinite(measure.range[1])))
    return f"{ends}{f', in {measure.unit}' if measure.unit else ''}." if ends else ""


RUN = Topic(methods=_methods)
TOPIC = Topic(section="Glossary", items=_glossary)
