"""Notes on what is read by the rules, but may not be what the user meant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.codes import distinct_rows
from errshape.data.spelling import is_missing
from errshape.errors import option
from errshape.reading.parsed_input import Origin, ParsedInput


def doubts(table: pd.DataFrame, origins: Sequence[Origin], stated: Sequence[str]) -> Iterator[str]:
    if odd := [name for name in table["truth"].cat.categories if is_missing(name, stated)]:
        yield (
            f"{listed(odd)} is read as a true class. If it marks rows that are no trials, "
            f"leave them out with {option('where', 'truth!=' + odd[0])}."
        )
    if unused := [
        n for n in stated if not any(n in table[r].cat.categories for r in ("truth", "response"))
    ]:
        yield f"`labels=` lists {listed(unused)}, which no trial has, so no result shows it."
    copies = defaultdict(list)
    for origin in origins:
        if origin.sha256 and origin.layout not in ("skipped", "duplicate"):
            copies[origin.sha256, origin.sheet].append(origin.path)
    if same := next((paths for paths in copies.values() if len(set(paths)) > 1), None):
        yield f"{listed(same, 3)} hold the same bytes, and each is counted."
    if tried := [origin.path for origin in origins if origin.layout == "skipped" and origin.sha256]:
        yield f"Skipped, since no trials were found there: {listed(dict.fromkeys(tried), 3)}."


def two_truths(table: pd.DataFrame, noun: str) -> list[str]:
    """Items whose truth differs between rows, as where two answer keys were used."""
    image, truth = table["image"].array.codes, table["truth"].array.codes
    one_truth = np.zeros(len(table["image"].cat.categories) + 1, truth.dtype)
    one_truth[image] = truth
    doubtful = np.zeros(len(one_truth), bool)
    doubtful[image[(one_truth[image] != truth) & (image >= 0)]] = True
    if not doubtful.any():
        return []
    # One item may have another truth in another task.
    keys = ["experiment", "condition", "image"]
    rows = table.loc[doubtful[image], [*keys, "truth"]].drop_duplicates()
    rows = rows[rows.duplicated(keys, keep=False)]
    if rows.empty:
        return []
    names = rows["image"].unique()
    first = rows.loc[rows["image"] == names[0], "truth"].unique()
    return [
        f"{len(names):,} of the {noun}s have more than one truth: {listed(names, 5)}. The first "
        f"has {listed(first)}. Each row is scored against its own truth, and rows whose truths "
        "differ are not paired. Check the answer keys, or the column of "
        f"`{'image' if noun == 'image' else 'item'}=`."
    ]


def unequal_matrices(parts: Sequence[ParsedInput]) -> list[str]:
    """Without labels, classes are matched by position, and a missing one shifts all after it."""
    sizes = {len(each.order): each.origins[0].place for each in parts if each.only_square}
    if len(sizes) < 2:
        return []
    (few, small), (many, large) = min(sizes.items()), max(sizes.items())
    return [
        f"'{small}' has {few:,} classes and '{large}' has {many:,}. Neither names them, so the "
        f"first {few:,} are taken to be the same. If they are not, label the rows and columns."
    ]


def unshared_classes(table: pd.DataFrame) -> list[str]:
    """As where people's classes have names, and a network's or a bare matrix's have numbers."""
    system, truth = table["system"].array, table["truth"].array
    _, example = distinct_rows(system.codes, truth.codes)
    shown = pd.DataFrame({"system": system[example], "truth": truth[example]}, dtype=str)
    shared = shown["truth"].duplicated(keep=False).groupby(shown["system"]).transform("any")
    if len(system.categories) == 1 or shared.all():
        return []
    lone = shown["system"][~shared].iloc[0]
    return [
        f"The classes of '{lone}' ({listed(shown['truth'][shown['system'] == lone], 3)}) are those "
        "of no other system. Labels match by name: spell them alike, or name the classes of a "
        "bare matrix with `labels=`."
    ]
