"""True classes for probabilities that come without them, from the trials of the same images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded, combinations
from errshape.reading.matching import condition_name
from errshape.reading.piece import Piece

ROLES = ("truth", "experiment", "condition")


def borrow_truth(pieces: Sequence[Piece]) -> None:
    """An image also takes the experiment and condition of its trials, where they have just one."""
    needy = [piece for piece in pieces if "truth" not in piece.columns]
    if not needy:
        return
    lenders = [piece for piece in pieces if {"truth", "image"} <= set(piece.columns)]
    known = pd.concat([pd.DataFrame(columns=["image", *ROLES], dtype=str), *map(_images, lenders)])
    known["condition"] = known["condition"].map(condition_name)
    for piece in needy:
        place, image = piece.origins[0].place, piece.columns["image"]
        names = image.texts()
        shared = known[known["image"].isin(image.distinct())]
        if shared.empty:
            raise InputError(
                f"{place}: It holds probabilities but no true classes. Give it together with "
                f"trials of the same images (its images are {listed(image.distinct(), 3)})."
            )
        for role in ROLES:
            values = shared.assign(key=shared[role].map(label_key)).drop_duplicates(
                ["image", "key"]
            )
            twice = values["image"].duplicated(keep=False)
            if role == "truth" and twice.any():
                raise InputError(
                    f"{place}: The trials give {listed(values['image'][twice].unique())} "
                    "more than one true class, so its probabilities cannot take theirs."
                )
            by_image = values[~twice].set_index("image")[role]
            piece.columns[role] = Coded.of(image.codes, by_image.reindex(names, fill_value=""))
        unknown = piece.columns["truth"].holds("")
        if unknown.any():
            piece.notes.append(
                f"{place}: {unknown.sum():,} of its {len(piece):,} images are in no trial, so "
                "their true class is unknown and they are left out."
            )
        piece.drop(unknown, "not_a_trial")


def _images(piece: Piece) -> pd.DataFrame:
    columns = {role: piece.columns[role] for role in ("image", *ROLES) if role in piece.columns}
    _, example = combinations(*(column.codes for column in columns.values()))
    texts = {role: np.array(c.texts(), object)[c.codes[example]] for role, c in columns.items()}
    return pd.DataFrame(dict.fromkeys(ROLES, "") | texts, dtype=str)
