"""The model-vs-human leaderboard, with the user's models among the published ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup

from errshape.registry import GEIRHOS
from errshape.report.document import Item, Paragraph, Plot, Table
from errshape.report.figures import leaderboard as figures
from errshape.report.terms import title
from errshape.report.topics import Answers, Topic
from errshape.report.view import View
from errshape.report.wording import counted, fixed, joined, say
from errshape.study.leaderboard import COLUMNS, LEFT_OUT
from errshape.uncertainty import LEVEL, benjamini_hochberg

DRAWN = ["error_consistency", "accuracy", "shape_bias"]
KAPPA = "error_consistency"
MOST_ANSWERED, MOST_NAMED = 3, 12


def _highlighted(view: View) -> list[str]:
    return [name for name in view.highlight if name in view.others]


def standing(view: View) -> Answers:
    """Whom each highlighted model is tied with, ahead of and behind, in place of a rank."""
    board, gaps = view.table("leaderboard", KAPPA), view.table("differences", "p")
    if board is None or gaps is None:
        return
    gaps, rivals = gaps[gaps["measure"] == KAPPA], board["system"][board["mean_rank"].notna()]
    swapped = gaps.assign(system=gaps["other"], other=gaps["system"], value=-gaps["value"])
    gaps = pd.concat([gaps, swapped])
    for name in [each for each in _highlighted(view) if each in set(rivals)][:MOST_ANSWERED]:
        own = gaps[(gaps["system"] == name) & gaps["other"].isin(rivals)].sort_values("value")
        side = np.sign(own["value"]) * (benjamini_hochberg(own["p"]) < LEVEL)
        parts = [
            say("<b>{}</b> {}", words, view.names(others, MOST_NAMED))
            for words, sign in {"behind": -1, "tied with": 0, "ahead of": 1}.items()
            if len(others := own["other"][side == sign])
        ]
        if parts:
            text = "In error consistency with {}, {} is {}."
            names = view.name(view.reference), view.name(name)
            yield "On the leaderboard", say(text, *names, Markup("; ").join(parts))


def _scope(board: pd.DataFrame) -> str:
    if (used := board["experiments"].max()) == len(LEFT_OUT):
        return f"These are means over {used} data sets."
    return (
        f"Every score is of the same {counted(used, 'data set')}; the published table has "
        f"{len(LEFT_OUT)}, and so other numbers."
    )


def _items(view: View) -> Iterator[Item]:
    if (board := view.table("leaderboard")) is None:
        return
    yours, reference = _highlighted(view), str(view.reference)
    drawn = [measure for measure in DRAWN if board[measure].notna().any()]
    figure = partial(figures.leaderboard_scores, board, view.looks, drawn, reference, yours)
    yield Plot.for_request("leaderboard", figure)
    published = _score_columns(view, board, COLUMNS, 3)
    published["Mean rank"] = [fixed(rank, 1) for rank in board["mean_rank"]]
    caption = (
        f"The leaderboard's own columns, by error consistency. {_scope(board)} The reference's row "
        "compares its subjects with one another. The mean rank is over the first three columns, "
        "and takes no account of ties. leaderboard.csv has the intervals."
    )
    yield Table(published, caption)
    if decoded := [name for name in board["system"] if name.endswith("+decoder")]:
        text = (
            "The answers of {} come from a decoder that was trained on other images of the same "
            "data set. The published networks had no such practice, so it takes no rank."
        )
        yield Paragraph(say(text, view.names(decoded)))
    if (by_class := view.table("shape_bias_by_class", "value")) is not None:
        first = by_class[by_class["experiment"] == by_class["experiment"].iloc[0]]
        figure = partial(figures.shape_bias_of_classes, first, view.looks, [reference, *yours])
        yield Plot.for_request("shape-bias-by-class", figure)


def _score_columns(
    view: View, board: pd.DataFrame, measures: list[str], decimals: int
) -> dict[str, list[str]]:
    styles = ["<b>{}</b>" if name in _highlighted(view) else "{}" for name in board["system"]]
    columns = {"System": list(map(view.name, board["system"]))} | {
        title(measure): [fixed(value, decimals) for value in board[measure]]
        for measure in measures
        if measure in board and board[measure].notna().any()
    }
    return {heading: list(map(say, styles, cells)) for heading, cells in columns.items()}


def _methods(view: View) -> Iterator[str]:
    if view.table("leaderboard") is not None:
        yield (
            f"The leaderboard follows model-vs-human ({GEIRHOS.label}): its undistorted and "
            "hardest conditions were left out, and scores are means over pairs of observers, then "
            "conditions, then data sets. There, kappa is 0 against an observer who never errs in a "
            "condition; elsewhere in this report such pairs are left out. Two models are tied "
            "unless a paired test parts them, at a false-discovery rate of 5% over the rivals."
        )
    for name, choices in view.run.get("models", {}).items():
        read = f"the {choices.get('pool')} of each class's softmax probabilities"
        if "decoder" in choices:
            read = (
                f"a logistic decoder of its features, cross-validated in {choices['folds']} folds"
            )
        elif "prompts" in choices:
            read = f"its likeness to the prompts {joined(map(repr, choices['prompts'])).unescape()}"
        height, width = choices["size"]
        yield f"{name} saw each image whole, at {height} by {width} pixels, and answered by {read}."


TOPIC = Topic(section="Leaderboard", answers=standing, items=_items, methods=_methods)
