"""Whether a system's asymmetry is more than sampling noise, how much of it is left, and where."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from errshape.asymmetries.assessment import assess
from errshape.asymmetries.measures import asymmetry_index
from errshape.asymmetries.pairs import PAIR_COLUMNS
from errshape.asymmetries.sinks import SINK_COLUMNS
from errshape.data import UNKNOWN, Confusion, Record, TrialsLike
from errshape.errors import InputError
from errshape.inputs import as_block, as_confusion
from errshape.uncertainty import Sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AsymmetryTest(Record):
    """A confusion matrix's asymmetry, set against sampling noise.

    Fields that end in ``_low`` and ``_high`` bound 95% intervals for the value on endless images
    and, where there are several subjects, for their population.

    Attributes
    ----------
    accuracy, asymmetry
        As observed.
    asymmetry_null, asymmetry_p
        The mean index of a symmetric system on the same trials, and the Monte Carlo p of the
        observed one.
    asymmetry_corrected
        The index with the sampling variance taken out of both its sums of squares.
    sink_strength
        Root mean square of the responses' excess (errors received less errors given), less its
        sampling variance. An easy class raises it, as a favoured answer does.
    top_sink
        The first of ``sinks``; empty where there is none.
    unit
        ``"image"`` where images repeat and so are the independent units, otherwise ``"trial"``.
    note
        Why a value is NaN, and what else to know about it.
    """

    accuracy: float = math.nan
    accuracy_low: float = math.nan
    accuracy_high: float = math.nan
    asymmetry: float = math.nan
    asymmetry_null: float = math.nan
    asymmetry_p: float = math.nan
    asymmetry_corrected: float = math.nan
    asymmetry_corrected_low: float = math.nan
    asymmetry_corrected_high: float = math.nan
    sink_strength: float = math.nan
    sink_strength_low: float = math.nan
    sink_strength_high: float = math.nan
    top_sink: str = ""
    unit: str = "trial"
    note: str = ""
    pair_columns: dict[str, NDArray] = field(default_factory=dict)
    sink_columns: dict[str, NDArray] = field(default_factory=dict)

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each class pair with errors, in the order of ``p``.

        ``truth`` is called ``response`` ``forward`` times, and the reverse happens ``backward``
        times, at a rate no higher. ``p`` is Fisher's, and ``q`` is Benjamini and Hochberg's.
        """
        return pd.DataFrame(self.pair_columns, columns=list(PAIR_COLUMNS)).astype(PAIR_COLUMNS)

    @property
    def sinks(self) -> pd.DataFrame:
        """A row for each response that collects errors, at ``q`` below 0.05, the largest first.

        A sink draws more than an even share of the other classes' errors, and receives more errors
        than it gives. An ``excess`` of 1 is a whole class's worth of responses too many.
        """
        return pd.DataFrame(self.sink_columns, columns=list(SINK_COLUMNS)).astype(SINK_COLUMNS)


def asymmetry_test(
    counts: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    images: ArrayLike | None = None,
    subjects: ArrayLike | None = None,
    draws: int = 999,
    rng: np.random.Generator | int = 0,
) -> AsymmetryTest:
    """Test confusions against a symmetric system, and measure them with the noise taken out.

    Parameters
    ----------
    counts
        A confusion matrix of counts (true classes in rows), the true labels, or trials, whose
        images and subjects are then used.
    y_pred
        The predicted labels, when ``counts`` holds the true ones.
    system, experiment, condition
        Which one to take, where trials hold several.
    images
        The image of each trial. Give it whenever images repeat: an image with a favourite error
        otherwise passes for an asymmetry between two classes.
    subjects
        The subject of each trial, which widens the intervals where subjects differ. The tests
        concern the pool of these subjects.
    draws
        Draws from the symmetric null. Up to 64 times as many are made where p is near 0.05.
    rng
        A generator or a seed.

    Returns
    -------
    AsymmetryTest
        The test, the corrected measures with their intervals, and tables of pairs and sinks.

    Examples
    --------
    >>> test = asymmetry_test([[30, 18, 2], [1, 48, 1], [2, 16, 32]])
    >>> test.asymmetry_p, test.top_sink
    (0.001, '1')
    >>> test.pairs[["truth", "response", "forward", "backward"]].head(1)
      truth response  forward  backward
    0     0        1     18.0       1.0
    """
    if draws < 1:
        raise InputError(f"draws must be at least 1, not {draws}.")
    columns = {"image": images, "subject": subjects}
    found = as_block(
        counts,
        y_pred,
        columns,
        counted=True,
        system=system,
        experiment=experiment,
        condition=condition,
    )
    if isinstance(found, Confusion):
        sample, confusion, accuracy = matrix_sample(found), found, found.accuracy
    else:
        sample, confusion, accuracy = (
            Sample.of(found),
            as_confusion(found),
            found.correct / found.trials,
        )
    classes, rngs = np.array([confusion.classes]), [np.random.default_rng(rng)]
    test = assess(sample, classes, draws=draws, rngs=rngs)
    return AsymmetryTest(
        accuracy=accuracy,
        asymmetry=float(asymmetry_index(confusion.proportions)),
        pair_columns=test.pairs,
        sink_columns=test.sinks,
        **{name: values.item() for name, values in test.columns.items()},
    )


def is_proportions(confusion: Confusion) -> bool:
    """Whether the matrix holds fractions whose rows sum to about 1, or to about 100."""
    if (confusion.counts == np.round(confusion.counts)).all():
        return False
    return any(np.allclose(confusion.totals, total, rtol=0.03) for total in (1, 100))


def matrix_sample(confusion: Confusion) -> Sample:
    """A matrix's counts as independent trials."""
    counts = confusion.counts
    if is_proportions(confusion):
        raise InputError(
            "These are proportions, and sampling noise depends on the number of trials. "
            "Scale each row to its trials and round it."
        )
    row, column = np.nonzero(counts)
    unknown = np.full(len(row), UNKNOWN)
    return Sample.from_codes(confusion.labels, row, column, counts[row, column], unknown, unknown)
