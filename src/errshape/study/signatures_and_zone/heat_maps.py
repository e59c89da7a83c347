"""Signatures for heat maps."""

import numpy as np

from errshape.data import Floats, Mask
from errshape.signatures.behavioural_signature import signature_values
from errshape.signatures.comparison import signature_obstacle
from errshape.signatures.experiment import Experiment
from errshape.signatures.method import OBJECT_LEVEL, Method
from errshape.study.signatures_and_zone.rows import Columns, Rows

MOST_CELLS = 6000
MOST_IMAGES = 240


def add_signatures(
    rows: Rows, experiment: Experiment, system: str, shown: Mask | None, method: Method
) -> None:
    """A system's signatures; at image level, on an even sample of the ``shown`` items."""
    graded, size = experiment.choices(system), len(experiment.items.classes)
    keys = {"experiment": experiment.name, "system": system}
    classes = experiment.items.classes
    for metric, cells in zip(OBJECT_LEVEL, (size, size * size), strict=True):
        if cells <= MOST_CELLS and not signature_obstacle(metric, graded, method):
            values = signature_values(graded, metric, method.convention)
            labels = {"condition": [""] * size, "truth": classes, "row": classes}
            _add_cells(rows, keys | {"metric": metric}, labels, classes, values)
    if shown is None or not (shown & graded.seen).any():
        return
    choices = graded.on(shown)
    for metric in ("I1c", "I2c"):
        if signature_obstacle(metric, choices, method):
            continue
        most = min(MOST_IMAGES, max(MOST_CELLS // size, 1)) if metric == "I2c" else MOST_IMAGES
        sample = np.unique(np.linspace(0, len(choices.items) - 1, most).round().astype(int))
        labels = choices.items.to_frame(sample).rename(columns={"image": "row"})
        values = signature_values(choices, metric, method.convention)[sample]
        _add_cells(rows, keys | {"metric": metric}, labels, classes, values)


def _add_cells(
    rows: Rows, keys: dict[str, str], labels: Columns, classes: tuple[str, ...], values: Floats
) -> None:
    columns = np.array(classes if values.ndim == 2 else [""], object)
    values = values.reshape(len(values), -1)
    row, column = np.nonzero(~np.isnan(values))
    cells = {name: np.array(labels[name], object)[row] for name in labels}
    rows.extend("signatures", cells, **keys, column=columns[column], value=values[row, column])
