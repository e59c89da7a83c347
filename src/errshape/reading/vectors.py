"""Arrays with an entry for each item: a label, or a row of scores or votes."""

import numpy as np
import pandas as pd

from errshape.errors import InputError
from errshape.reading.formats.sheets import Array, Contents, FrameSheet
from errshape.reading.formats.variables import label_vector
from errshape.reading.options import Options


def by_item(array: Array, options: Options) -> Contents:
    """A vector, or an array with a row for each of the key's, as a table. Others stay matrices."""
    values = array.values
    if values.dtype.kind not in "biufSU" or not values.size:
        return array
    if values.ndim == 1 or (values.ndim == 2 and values.shape[1] == 1):
        return label_vector(np.array(values).ravel(), f"{array.format} of labels")
    if values.ndim != 2 or options.key is None or len(values) != options.key.rows:
        return array
    if values.dtype.kind in "SU":
        return array
    classes = list(options.labels) or list(map(str, range(values.shape[1])))
    if len(classes) != values.shape[1]:
        raise InputError(f"It has {values.shape[1]} columns, but `labels=` names {len(classes)}.")
    if options.votes:
        return FrameSheet(pd.DataFrame(np.array(values), columns=classes), array.format, "Row")
    if np.isnan(values).any():
        raise InputError(
            f"Row {np.isnan(values).any(axis=1).argmax() + 1:,} holds NaN, not scores."
        )
    if not (values % 1).any() and (values.sum(axis=1) > 1).any():
        raise InputError(
            "Its rows hold whole numbers. If they count who chose each class, give `votes=True`. "
            "If they are scores, save the label of each row's highest."
        )
    likeliest = np.array(classes, object)[values.argmax(axis=1)]
    return label_vector(likeliest, f"{array.format} of scores, each row's highest as the response")
