"""True classes for probabilities that come without them, from the trials of the same images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.codes import distinct_rows
from errshape.data.spelling import label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.matching import condition_name
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

ROLES = ("truth", "experiment", "condition")


def take_truth_from_images(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """An image also takes the experiment and condition of its trials, where they have just one."""
    without_truth = [parsed for parsed in parts if "truth" not in parsed.columns]
    if not without_truth:
        return []
    with_truth = [parsed for parsed in parts if {"truth", "image"} <= set(parsed.columns)]
    known = pd.concat(
        [pd.DataFrame(columns=["image", *ROLES], dtype=str), *map(_image_roles, with_truth)]
    )
    known["condition"] = known["condition"].map(condition_name)
    for parsed in without_truth:
        place, image = parsed.place, parsed.columns["image"]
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
            parsed.columns[role] = Coded.of(image.codes, by_image.reindex(names, fill_value=""))
        unknown = parsed.columns["truth"].holds("")
        if unknown.any():
            parsed.notes.append(
                f"{place}: {unknown.sum():,} of its {len(parsed):,} images are in no trial, so "
                "their true class is unknown and they are left out."
            )
        parsed.drop(unknown, "not_a_trial")
    return []


def _image_roles(parsed: ParsedInput) -> pd.DataFrame:
    columns = {role: parsed.columns[role] for role in ("image", *ROLES) if role in parsed.columns}
    _, example = distinct_rows(*(column.codes for column in columns.values()))
    texts = {role: np.array(c.texts(), object)[c.codes[example]] for role, c in columns.items()}
    return pd.DataFrame(dict.fromkeys(ROLES, "") | texts, dtype=str)
