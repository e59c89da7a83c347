"""Groups of subjects, and two phases of the same subjects."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from errshape.report.document import Details, Item, Plot, Table
from errshape.report.figures.subjects import subject_scores
from errshape.report.labels import visible
from errshape.report.terms import title
from errshape.report.topics import Answers, Topic
from errshape.report.view import MOST_LISTED, View
from errshape.report.wording import (
    aside,
    chance,
    estimate,
    fixed,
    joined,
    lines,
    quoted,
    say,
)
from errshape.study.groups_and_phases.scores import SHAPES

KEYS = ["design", "system", "first", "second"]
QUESTION = "Subject by subject"
MOST_TOLD = 4
"""Two groups in two phases have four: the groups, the change in each, and their interaction."""
MOST_GROUPS = 3
"""A study of more groups is not about their subjects, and its tests are folded away."""
OTHER_QUANTITY = (
    "These are means over subjects, who count equally. The page's other answers count each item "
    "equally, and their intervals always allow for new items, so their numbers can differ."
)


def _tests(view: View, *defined: str) -> pd.DataFrame | None:
    """Without the comparisons of groups that the view leaves out."""
    if (tests := view.table("subject_tests", *defined)) is None:
        return None
    hidden = tests[["first", "second"]].isin(view.looks.keys() - {*view.systems, *view.groups})
    tests = tests[(tests["system"] != "") | ~hidden.any(axis=1)]
    return tests if len(tests) else None


def _answers(view: View) -> Answers:
    comparisons = _comparisons(view) if len(view.groups) <= MOST_GROUPS else []
    told = comparisons[:MOST_TOLD]
    more = "subject_tests.csv has more comparisons." * (len(comparisons) > MOST_TOLD)
    of_systems = any(rows.iloc[0]["system"] == "" for rows in told)
    also = aside(view.worded(OTHER_QUANTITY)) if of_systems else ""
    yield QUESTION, lines(*map(_comparison, told), more, also)


def _comparisons(view: View) -> list[pd.DataFrame]:
    """The rows of each, with those that show a difference first."""
    tests = _tests(view, "q")
    every = [] if tests is None else [rows for _, rows in tests.groupby(KEYS, sort=False)]
    return sorted(every, key=_differs, reverse=True)


def _differs(rows: pd.DataFrame) -> bool:
    return bool((rows["verdict"] != "not_shown").any())


def _sides(view: View, row: pd.Series) -> str:
    first, second = (
        view.name(n) if n in view.looks and not row["system"] else quoted(n)
        for n in row[["first", "second"]]
    )
    whose = (
        say(" in {}", view.name(row["system"])) if row["system"] and len(view.systems) > 1 else ""
    )
    return say("{} against {}{}", first, second, whose)


def _comparison(rows: pd.DataFrame) -> str:
    """The first measure's sentence, and those of the others in which a difference is shown."""
    told = (rows["verdict"] != "not_shown") | (rows.index == rows.index[0])
    return lines(*map(visible, rows["sentence"][told]))


def _items(view: View) -> Iterator[Item]:
    if (tests := _tests(view)) is not None:
        drawn = next(iter(_comparisons(view)), tests)
        first = drawn.iloc[0]
        scores = drawn[KEYS].head(1).merge(view.results.tables["subject_scores"])
        caption: str = say(
            "A point for each subject, and a bar at the mean: {}. {}",
            _sides(view, first),
            "Measures of shape are at equal trial counts." * any(scores["measure"].isin(SHAPES)),
        )
        figure, many = partial(subject_scores, scores, view.looks), len(view.groups) > MOST_GROUPS
        yield Plot("subjects", figure, QUESTION, caption, on_request=many)
        if not view.current:
            return
        tests = tests.head(MOST_LISTED)
        rows = [row for _, row in tests.iterrows()]
        columns = {
            "Comparison": [_sides(view, row) for row in rows],
            "Design": list(tests["design"]),
            "Measure": list(map(title, tests["measure"])),
            "Difference of the means": list(map(_difference, rows)),
            "Test": [chance(q, "q") if q >= 0 else fixed(q) for q in tests["q"]],
        }
        notes = {"Note": list(tests["note"])} if (tests["note"] != "").any() else {}
        yield Details("The tests", [Table(columns | notes, "subject_tests.csv has them all.")])


def _difference(row: pd.Series) -> str:
    value, low, high = row[["difference", "low", "high"]]
    if row["measure"] == "accuracy":
        return f"{estimate(100 * value, 100 * low, 100 * high, 1)} points"
    return estimate(value, low, high)


def _methods(view: View) -> Iterator[str]:
    if (tests := _tests(view)) is not None:
        ways = {"unpaired": "groups by Welch's test", "paired": "phases by the paired t test"}
        ways["change"] = "the groups' changes by Welch's test"
        how = joined(ways[design] for design in tests["design"].unique())
        yield f"With the subject as the unit and equal trial counts, we compared {how.unescape()}."
        if "adjusted_for" in tests and any(tests["adjusted_for"]):
            yield "Covariates entered a linear model with HC2 standard errors."
            if tests["measure"].isin(SHAPES).any():
                yield "Accuracy was a covariate for the measures of shape."
        if "other_images" in tests and any(tests["other_images"]):
            yield view.worded("Items that only one side saw added their jackknife variance.")


TOPIC = Topic(
    answers=_answers,
    section="Subjects",
    items=_items,
    methods=_methods,
)
