"""Tables with a probability for each image and class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errshape.data import Floats, Mask, listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import label_key, tidy
from errshape.errors import InputError
from errshape.reading.amounts import values_of
from errshape.reading.coded import Coded, cell_text
from errshape.reading.formats.sheets import Scores, Sheet
from errshape.reading.layouts.columns import Header
from errshape.reading.layouts.weights import ROUNDING
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import check_classes

_NETCDF_TRUTH = ("truth", "sample_obj", "image_label")


def add_probabilities(parsed: ParsedInput, sheet: Sheet, header: Header, trials: Mask) -> None:
    """Read the class columns. Beside a response, columns that are no probabilities are ignored."""
    if not trials.any():
        parsed.columns.setdefault("response", parsed.columns["truth"])
        return
    try:
        labels, values = _class_probabilities(parsed, sheet, header, trials)
    except _NotProbabilitiesError as error:
        if "response" not in parsed.columns:
            raise InputError(str(error)) from error
        parsed.describe(f"its columns of classes are not used ({error.message})")
        return
    _attach(parsed, labels, values)


def read_scores(scores: Scores, origins: list[Origin], options: Options) -> ParsedInput:
    """Brain-Score's model files, which leave the true classes to the trials."""
    rows, table = scores.rows, scores.values
    images = [name for name in rows if name_key(name) in SPELLINGS["image"]]
    if not images:
        raise InputError("Its rows name no image: there is no image_id or stimulus_id.")
    names = {"image": images[0]}
    if stated := [name for name in _NETCDF_TRUTH if name in rows]:
        names["truth"] = stated[0]
    parsed = ParsedInput.of(
        origins[0], "", {role: Coded.from_values(rows[at]) for role, at in names.items()}
    )
    truth = f"in '{names['truth']}'" if "truth" in names else "from the trials of the same images"
    parsed.describe(f"image in '{images[0]}', truth {truth}")
    values = table.to_numpy()
    if not (
        len(values) and values.dtype.kind in "iuf" and (values >= 0).all() and _sum_to(values, 1)
    ):
        raise InputError("Its rows do not sum to 1. Apply a softmax to scores or logits.")
    _attach(parsed, [tidy(cell_text(label)) for label in table.columns], values.astype(float))
    return parsed


class _NotProbabilitiesError(InputError):
    """Columns are named as the classes, but hold something else."""


def _class_probabilities(
    parsed: ParsedInput, sheet: Sheet, header: Header, trials: Mask
) -> tuple[list[str], Floats]:
    columns = header.class_columns
    check_classes(len(columns), "Its header")
    shown = {label_key(name): name for name in parsed.columns["truth"].take(trials).distinct()}
    named = set(map(label_key, columns.values()))
    if missing := [name for key, name in shown.items() if key not in named]:
        raise _NotProbabilitiesError(f"The true classes {listed(missing)} have no column.")
    presented = [at for at, name in columns.items() if label_key(name) in shown]
    first = {at: values_of(Coded.of(np.arange(0), header.values(at)).names) for at in columns}
    if any((first[at] < 0).any() for at in presented):
        raise _NotProbabilitiesError(
            "Its columns of classes hold negative numbers. Apply a softmax to scores or logits."
        )

    # A column that is named as no true class may be a class never shown, or a reaction time.
    misses = []
    for scale in (1, 100):
        within = [at for at in columns if ((first[at] >= 0) & (first[at] <= scale)).all()]
        graded = [at for at in within if not np.isin(first[at], (0, 1)).all()]
        choices = (tuple(sorted({*presented, *more})) for more in (within, graded, ()))
        for chosen in dict.fromkeys(choices):
            values = np.zeros((len(trials), len(chosen)))
            values[trials] = sheet.amounts(chosen, header.row + 1, trials)
            if len(chosen) > 1 and _sum_to(values[trials], scale):
                if scale == 100 and not (values % 1).any():
                    _check_percentages(parsed, header, chosen[0])
                return [columns[at] for at in chosen], values / scale
            if set(chosen) <= {*presented, *graded}:  # Not a column that marks right and wrong.
                misses.append(values.sum(axis=1))
    sums = misses[0]
    row = int(np.argmax(trials & ~np.isclose(sums, 1, ROUNDING, 0)))
    is_counted = sums[row] > 1 and not (values % 1).any()
    votes = " If the columns count who chose each class, give `votes=True`." * bool(is_counted)
    raise _NotProbabilitiesError(
        f"{sheet.row_name(header.row + 1 + row)}: the probabilities sum to "
        f"{sums[row]:.3g}, not to 1. Give every class a column, remove other columns of "
        f"fractions, and apply a softmax to scores or logits.{votes}"
    )


def _check_percentages(parsed: ParsedInput, header: Header, column: int) -> None:
    """Whole numbers that sum to 100 may as well be the votes of 100 people."""
    has_prefix = header.names[column] != header.class_columns[column]
    has_sign = any(text.endswith("%") for text in header.values(column))
    if not (has_prefix or has_sign or "response" in parsed.columns):
        raise InputError(
            "Its columns of classes hold whole numbers that sum to about 100, which may be votes "
            "or percentages. For votes, give `votes=True`. For probabilities, write fractions, or "
            "put p_ before the columns' names."
        )


def _sum_to(values: Floats, total: float) -> bool:
    """Rounded to whole percentages, the many small probabilities of a row are all lost."""
    percent = values * (100 / total)
    lost = 0.005 * min(values.shape[1], 40) * np.allclose(percent, percent.round())
    return np.allclose(values.sum(axis=1), total, max(ROUNDING, lost), 0)


def _attach(parsed: ParsedInput, labels: Sequence[str], values: Floats) -> None:
    names = pd.Index(labels)
    if names.has_duplicates:
        raise InputError(f"The classes {listed(names[names.duplicated()])} have two columns.")
    parsed.labels, parsed.probabilities = tuple(labels), values
    parsed.origins[0].layout = "probabilities"
    parsed.describe(f"probabilities of {len(labels):,} classes")
    if "response" not in parsed.columns:
        # Ties go by name, so that the order of the columns changes nothing.
        order = names.argsort()
        parsed.columns["response"] = Coded.of(order[values[:, order].argmax(axis=1)], labels)
        parsed.describe("the likeliest is the response")
