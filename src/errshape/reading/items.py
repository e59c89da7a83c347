"""The column that names the stimulus, and what the data call one: an image, item or question."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from errshape.data import BLOCK_KEYS, listed
from errshape.data.codes import distinct_rows
from errshape.data.roles import IMAGE_NAMES, ITEM_NAMES, QUESTION_NAMES, name_key
from errshape.reading.coded import Coded
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

AMBIGUOUS = ("item", "question")
"""Columns of these names may instead hold a place in a list, or a prompt that all trials share."""


def best_named(columns: Sequence[int], keys: Sequence[str]) -> list[int]:
    """Of the columns that could name the stimulus, those whose name says so most clearly."""
    for names in (IMAGE_NAMES, (ITEM_NAMES | QUESTION_NAMES).difference(AMBIGUOUS), {"item"}):
        if found := [at for at in columns if keys[at] in names]:
            return found
    return list(columns)


def noun_of(column: str, options: Options) -> str:
    key = name_key(column)
    if key in QUESTION_NAMES or key.startswith("question"):
        return "question"
    is_item = key in ITEM_NAMES or (options.noun == "item" and key not in IMAGE_NAMES)
    return "item" if is_item else "image"


def names_no_item(column: str, cells: Mapping[str, Coded], options: Options) -> bool:
    """Whether a column was only guessed to name the items, and most have several truths."""
    if name_key(column) not in AMBIGUOUS or "image" in options.columns or "truth" not in cells:
        return False
    known = ~cells["truth"].holds("")
    roles = [role for role in ("experiment", "condition", "image") if role in cells]
    item, _ = distinct_rows(*(cells[role].codes[known] for role in roles))
    _, example = distinct_rows(item, cells["truth"].codes[known])
    return bool(known.any() and np.mean(np.bincount(item[example]) > 1) > 0.5)


def repeated_questions(table: pd.DataFrame, noun: str) -> list[str]:
    """A table of questions often holds several runs, which only a column without a role names."""
    if noun != "question" or (table["count"] != 1).any():
        return []
    keys = [table[key].array.codes + 1 for key in (*BLOCK_KEYS, "subject", "image")]
    asked, _ = distinct_rows(*keys)
    again = (np.bincount(asked)[asked] > 1) & (keys[-1] > 0)
    if not again.any():
        return []
    row = table.iloc[again.argmax()]
    return [
        f"{again.sum():,} answers share their system and question with another, as for "
        f"{listed([row['system']])} and {listed([row['image']])}. They are pooled as repeats. If a "
        "column tells them apart, name it with `condition=`, `experiment=` or `subject=`."
    ]


def common_noun(parts: Sequence[ParsedInput]) -> str:
    nouns = {parsed.noun for parsed in parts} - {""}
    return "item" if len(nouns) > 1 else min(nouns, default="image")
