"""Simulated trials, and ways to read a report."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
from markupsafe import escape
from matplotlib.axis import Axis
from matplotlib.text import Text

from errshape.data import BLOCK_KEYS
from errshape.report import first_screen
from errshape.report.document import Paragraph, unfolded
from errshape.report.figures.export import laid_out
from errshape.report.page import TOPICS
from errshape.report.style import WIDTH, styled
from errshape.report.view import View
from errshape.study.settings import Settings
from errshape.study.step import Findings, Study
from errshape.study.verdicts import draw_verdicts

ANIMALS = ("bear", "cat", "dog", "fox", "owl", "wolf")
AWKWARD_CLASSES = (
    "</script><img src=x>",
    r"$\frac{$ and $5",
    "_under",
    "猫",
    "bell\x07 & <b>",
    "{{ 7 * 7 }} {0}",
)
AWKWARD_SYSTEMS = {
    "humans": "humans",
    "twin": '_twin "><i>$x$',
    "sinking": "../../up/" + "long-" * 30 + "one",
    "stranger": "../../up/" + "long-" * 30 + "two",
}


def simulated_trials(
    seed=0, *, subjects=6, images=20, conditions=("easy", "hard"), classes=ANIMALS
):
    """Humans, their twin, one that favours the second class, and one alike by class only."""
    rng = np.random.default_rng(seed)
    size = len(classes)
    truth = np.repeat(np.arange(size), images)
    alike = rng.normal(0, 0.8, (size, size))
    by_class = (alike + alike.T) * (1 - np.eye(size)) / 1.5 + np.diag(np.linspace(1.5, 3.5, size))
    tables = []
    for level, condition in enumerate(conditions):
        shared, other = rng.normal(0, 1.3, (2, len(truth), size))
        evidence = by_class[truth] - 0.5 * level * np.eye(size)[truth]
        systems = {
            "humans": evidence + shared,
            "twin": evidence + shared,
            "sinking": evidence + shared + 3 * np.eye(size)[1],
            "stranger": evidence + other,
        }
        for system, means in systems.items():
            for subject in range(subjects):
                drawn = means + rng.gumbel(size=(2, *means.shape))
                columns = {
                    "truth": np.array(classes)[np.tile(truth, 2)],
                    "response": np.array(classes)[drawn.argmax(axis=-1).ravel()],
                    "image": np.tile([f"image-{index}" for index in range(len(truth))], 2),
                }
                keys = {"system": system, "subject": f"s{subject}", "condition": condition}
                tables.append(pd.DataFrame(columns | keys))
    return pd.concat(tables, ignore_index=True)


def as_two_choice(trials, seed=0):
    """The same answers, as if only the true class and one other had been offered."""
    classes = np.array(trials["truth"].unique())
    step = np.random.default_rng(seed).integers(1, len(classes), len(trials))
    others = classes[(pd.Index(classes).get_indexer(trials["truth"]) + step) % len(classes)]
    return trials.assign(
        distractor=trials["response"].where(trials["response"] != trials["truth"], others)
    )


def words(markup):
    """What a reader sees of some HTML."""
    shown = re.sub(r"<(script|style)\b.*?</\1>", "", str(markup), flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", "", shown)).replace("\xa0", " ")


def page_words(path):
    return words(path.read_text(encoding="utf-8").replace("><", "> <"))


def answers(results):
    """The answers in full, by their questions."""
    view = View(results)
    found = [pair for topic in TOPICS for pair in topic.answers(view)]
    notes = [each.text for each in first_screen.opening(view) if isinstance(each, Paragraph)]
    found += [("Bear in mind", each) for each in notes]
    return {question: words(escape(text)) for question, text in found if text}


def first_answers(results):
    """Those of the first screen."""
    return {
        question: words(escape(text)) for question, text in first_screen.findings(View(results))
    }


def texts(items):
    """The words of a section's paragraphs and lists."""
    parts = [getattr(item, "entries", [getattr(item, "text", "")]) for item in unfolded(items)]
    return " ".join(words(escape(text)) for part in parts for text in part)


def outside(drawing, width=WIDTH):
    """The texts of a figure that do not lie wholly on it."""
    with styled():
        figure, _ = laid_out(drawing, width)
        figure.draw_without_rendering()
        frame, every = figure.bbox.padded(1), set(figure.findobj(Text))
        # An axis keeps numbers beyond its limits, which it does not draw.
        for axis in figure.findobj(Axis):
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks()
            every -= {tick.label1 for tick in ticks if not low <= tick.get_loc() <= high}
        boxes = {text: text.get_window_extent() for text in every if text.get_visible()}
    return [
        text.get_text()
        for text, box in boxes.items()
        if text.get_text() and not (frame.contains(*box.min) and frame.contains(*box.max))
    ]


def with_tables(results, **tables):
    """The results with other tables, and the verdicts that follow from those."""
    kept = {name: table for name, table in (results.tables | tables).items() if name != "verdicts"}
    # Results drop the tables without rows, which the steps of an analysis still hand on.
    kept = {"beyond_bias": pd.DataFrame(columns=[*BLOCK_KEYS, "truth", "response", "p"])} | kept
    study = Study([], Settings(reference=results.reference), found=Findings(kept))
    return replace(results, tables=study.run(draw_verdicts).tables)
