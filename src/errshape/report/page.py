"""The report of an analysis: the first screen, then the topics' sections, then their methods."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from errshape.parallel import Workers
from errshape.report import first_screen
from errshape.report.citations import named_in, with_years
from errshape.report.document import (
    Bullets,
    Details,
    Document,
    Heading,
    Item,
    Paragraph,
    Plot,
    Section,
    Statements,
    unfolded,
)
from errshape.report.highlight import Highlight
from errshape.report.labels import slug, visible
from errshape.report.manuscript import write_manuscript
from errshape.report.topics import (
    ALL_PAIRS,
    HARD_ITEMS,
    Topic,
    all_pairs,
    asymmetry,
    block_browser,
    classes,
    consistency,
    curves,
    data_read,
    debiasing,
    differences,
    frontiers,
    glossary,
    grains,
    items,
    leaderboard,
    objects_and_images,
    ordered,
    questions,
    subjects,
)
from errshape.report.view import Names, View
from errshape.report.writing import write_document
from errshape.results import Results

TOPICS = (
    glossary.RUN,
    leaderboard.TOPIC,
    debiasing.TOPIC,
    *questions.TOPICS,
    ordered.TOPIC,
    curves.TOPIC,
    *classes.TOPICS,
    grains.TOPIC,
    items.TOPIC,
    subjects.TOPIC,
    all_pairs.TOPIC,
    consistency.TOPIC,
    objects_and_images.TOPIC,
    asymmetry.TOPIC,
    differences.TOPIC,
    frontiers.TOPIC,
    block_browser.TOPIC,
    data_read.TOPIC,
    glossary.TOPIC,
)
"""A section stands where its first topic does."""
WITHOUT_REFERENCE_FIRST = (ALL_PAIRS, HARD_ITEMS)
APPENDIX = {
    data_read.TOPIC.section: "how the input was understood, and what could not be tested",
    glossary.TOPIC.section: "the terms and measures of this report",
    "Methods": "what this run did, ready to adapt for a paper",
}
"""The parts that are folded away at the end, each under a line."""


def write_report(
    results: Results,
    folder: str | Path,
    workers: Workers | None = None,
    *,
    highlight: Names | None = None,
) -> Path:
    """Write ``report.html``, ``figures/`` and ``latex/`` into a folder. Returns the page's path.

    ``highlight`` takes the place of the one that the analysis was given.
    """
    view = View(results, highlight=highlight)
    parts, standing = sections(view), Highlight(view.looks, view.highlight)
    pages = [section for section in parts if section.title not in APPENDIX]
    folds = [
        Details(f"{section.title}: {APPENDIX[section.title]}", section.items, slug(section.title))
        for section in parts
        if section.title in APPENDIX and section.items
    ]
    whole = [*pages, Section("Appendix", folds)]
    heading, compared = first_screen.heading(view), first_screen.what_was_compared(view)
    document = Document(heading, whole, compared, standing, glossary.meanings(view))
    page = write_document(document, folder, workers)
    write_manuscript(pages, _methods(view), Path(folder))
    return page


def sections(view: View) -> list[Section]:
    first = WITHOUT_REFERENCE_FIRST if view.reference is None else ()
    found: dict[str, list[Item]] = defaultdict(list, {title: [] for title in first})
    for topic in TOPICS:
        found[topic.section] += _part(topic, view)
    parts = [Section(view.worded(title), own) for title, own in found.items()]
    return [Section("Answers", first_screen.opening(view)), *parts, methods(view)]


def plots(view: View) -> Iterator[Plot]:
    """Every figure that these results give, on the page or on request."""
    yield from first_screen.at_a_glance(view)
    for topic in TOPICS:
        yield from (item for item in unfolded(topic.items(view)) if isinstance(item, Plot))


def _part(topic: Topic, view: View) -> list[Item]:
    """A topic's answers, then its items with one figure open."""
    answers = [each for each in topic.answers(view) if each[1]] if view.current else []
    shown = [item for item in topic.items(view) if not (isinstance(item, Plot) and item.on_request)]
    later = [item for item in shown if isinstance(item, Plot)][1:]
    folded = (
        Details(item.title, [item]) if isinstance(item, Plot) and item in later else item
        for item in shown
    )
    return [*([Statements(answers)] if answers else []), *folded]


def _methods(view: View) -> list[str]:
    """What this run did, and nothing that it did not. Earlier formats had other methods."""
    topics = TOPICS if view.current else ()
    return with_years(
        [visible(text) for topic in topics if (text := " ".join(topic.methods(view)))]
    )


def methods(view: View) -> Section:
    texts = _methods(view)
    cited = [work.entry for work in named_in(texts)]
    references: list[Item] = [Heading("References"), Bullets(cited)] if cited else []
    return Section("Methods", [*map(Paragraph, texts), *references])
