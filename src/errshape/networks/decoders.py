"""From features to behaviour: cross-validated decoders, after Rajalingham, Issa et al. (2018)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from errshape.data import Floats, Integers, label_order, label_text, listed
from errshape.data.arrays import as_array
from errshape.errors import InputError
from errshape.networks.features import Features
from errshape.networks.predictions import Predictions, check_labels, probability_table
from errshape.networks.readouts import (
    CALIBRATION_FOLDS,
    DEFAULT_C,
    Decoder,
    held_out_probabilities,
)
from errshape.parallel import Workers
from errshape.version import __version__


@dataclass(frozen=True)
class _Split:
    train: Integers
    folds: Integers
    test: Integers


def decode(
    features: Features | ArrayLike,
    truth: ArrayLike | None = None,
    *,
    image: ArrayLike | None = None,
    condition: ArrayLike | None = None,
    decoder: Decoder = "logistic",
    c: float | None = None,
    neighbours: int = 5,
    splits: int = 10,
    train_per_class: int | None = None,
    train_conditions: Iterable[object] | None = None,
    test_images: Iterable[object] | None = None,
    system: str | None = None,
    experiment: str | None = None,
    rng: np.random.Generator | int = 0,
    workers: Workers | None = None,
) -> Predictions:
    """Train a decoder on some images of each class, and record its answers to the others.

    Images are split, never rows: the repeats, conditions and copies of one image stay on one
    side. Features are standardised by the training rows alone. Successive splits hold out
    different images until each has had its turn.

    Parameters
    ----------
    features
        `Features`, or an array with a row for each presentation, such as neural responses.
    truth, image, condition
        For an array: each row's class, its image's name, and optionally its condition.
    decoder
        ``logistic`` (multinomial, L2 penalty); ``linear-svm`` (squared hinge) or ``rbf-svm``
        (gamma = 1 / features), each class against the rest; ``correlation`` with each class's
        mean; or ``neighbours`` (Euclidean), with one more vote spread over all classes.
    c
        Inverse strength of the penalty: by default 50,000 for ``rbf-svm`` and otherwise 1.
    neighbours
        How many of them vote.
    splits
        How many times the images are divided into training and test images.
    train_per_class
        Training images of each class; by default half of those of the smallest.
    train_conditions
        Train on these conditions only. All are tested.
    test_images
        Test these images only, in every split, and train on others.
    system, experiment
        Names for the table's columns.
    rng, workers
        A generator or a seed for the splits, and the threads to use.

    Returns
    -------
    Predictions
        For the held-out images, with the split as the ``subject``.

    Examples
    --------
    >>> truth = np.repeat(["a", "b"], 20)
    >>> rates = np.random.default_rng(0).normal(size=(40, 5)) + 4 * (truth == "a")[:, None]
    >>> decode(rates, truth, image=range(40)).accuracy
    1.0
    """
    if decoder not in get_args(Decoder):
        raise InputError(f"`decoder=` is one of {listed(get_args(Decoder))}, not '{decoder}'.")
    c = DEFAULT_C.get(decoder, 1.0) if c is None else c
    if not (c > 0 and neighbours > 0 and splits > 0):
        raise InputError("`c=`, `neighbours=` and `splits=` must be positive.")
    given = _as_features(features, truth, image, condition)
    rows = given.rows
    labels = sorted(rows["truth"].unique(), key=label_order)
    if len(labels) < 2:
        raise InputError(f"A decoder needs at least two classes, not only {listed(labels)}.")
    check_labels(labels)
    classes = pd.Index(labels).get_indexer(rows["truth"])
    groups = rows.groupby(["truth", "digest"]).ngroup().to_numpy()

    testable = _among(rows["image"], test_images, "test_images")
    trainable = _among(rows["condition"], train_conditions, "train_conditions")
    if test_images is not None:
        trainable &= ~np.isin(groups, groups[testable])
    pools = [np.unique(groups[trainable & (classes == code)]) for code in range(len(labels))]
    size = _training_size(pools, labels, train_per_class, spare=test_images is None)
    draws = np.random.default_rng(rng).spawn(len(pools))
    turns = zip(*map(partial(_turns, size=size), pools, draws), strict=True)
    tasks = [_split(np.stack(turn), groups, trainable, testable) for turn in islice(turns, splits)]
    if decoder == "neighbours" and neighbours > (fewest := min(len(t.train) for t in tasks)):
        raise InputError(f"There are only {fewest} training rows for {neighbours} neighbours.")
    if decoder == "correlation" and given.values.shape[1] < 2:
        raise InputError("A correlation needs at least two features. Choose another decoder.")

    def run(split: _Split) -> Floats:
        train, test = given.values[split.train], given.values[split.test]
        return held_out_probabilities(
            decoder, train, classes[split.train], split.folds, test, c=c, neighbours=neighbours
        )

    probabilities = np.concatenate((workers or Workers()).local().map(run, tasks, stage="Decoding"))
    tested = rows.iloc[np.concatenate([task.test for task in tasks])]
    names = [f"split-{number + 1:0{len(str(splits))}}" for number in range(splits)]
    keys = {
        "system": system,
        "subject": np.repeat(names, [len(task.test) for task in tasks]),
        "experiment": given.experiment if experiment is None else experiment,
        **{name: tested[name].to_numpy() for name in ("condition", "image", "truth")},
        "response": np.array(labels)[probabilities.argmax(axis=1)],
    }
    choices = {
        "errshape": __version__,
        **given.choices,
        "decoder": decoder,
        **({"c": float(c)} if decoder in DEFAULT_C else {}),
        **({"neighbours": int(neighbours)} if decoder == "neighbours" else {}),
        "splits": int(splits),
        "train_per_class": int(size),
        "train_conditions": rows["condition"][trainable].unique().tolist(),
        "seed": None if isinstance(rng, np.random.Generator) else int(rng),
    }
    return Predictions(probability_table(keys, labels, probabilities), choices, given.unreadable)


def _turns(pool: Integers, rng: np.random.Generator, size: int) -> Iterator[Integers]:
    """One class's training images for split after split."""
    while True:
        order = rng.permutation(pool)
        for start in range(0, len(pool), len(pool) - size or len(pool)):
            yield np.roll(order, -start)[-size:]


def _split(
    chosen: Integers, groups: Integers, trainable: NDArray[np.bool_], testable: NDArray[np.bool_]
) -> _Split:
    """``chosen`` has a row of training images for each class."""
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[chosen] = np.arange(chosen.shape[1]) % CALIBRATION_FOLDS
    folds = fold_of_group[groups]
    train = np.flatnonzero((folds >= 0) & trainable)
    return _Split(train, folds[train], np.flatnonzero((folds < 0) & testable))


def _training_size(
    pools: list[Integers], labels: list[str], wanted: int | None, *, spare: bool
) -> int:
    smallest = int(np.argmin([len(pool) for pool in pools]))
    available = len(pools[smallest])
    size = max(2, available // 2) if wanted is None else wanted
    if not 2 <= size <= available - spare:
        raise InputError(
            f"Training takes at least 2 images of each class, and here {size}"
            f"{', with one more to hold out' if spare else ''}; the class '{labels[smallest]}' "
            f"has {available} to draw from. Add images, or change `train_per_class=`."
        )
    return size


def _among(column: pd.Series, wanted: Iterable[object] | None, option: str) -> NDArray[np.bool_]:
    if wanted is None:
        return np.ones(len(column), bool)
    names = {label_text(name) for name in ([wanted] if isinstance(wanted, str) else wanted)}
    if (absent := names.difference(column)) or not names:
        raise InputError(
            f"`{option}=` takes some of {listed(column.unique())}, not [{listed(sorted(absent))}]."
        )
    return column.isin(names).to_numpy(copy=True)


def _as_features(
    features: Features | ArrayLike,
    truth: ArrayLike | None,
    image: ArrayLike | None,
    condition: ArrayLike | None,
) -> Features:
    if not isinstance(features, Features):
        features = _from_array(features, truth, image, condition)
    elif any(column is not None for column in (truth, image, condition)):
        raise InputError("Features carry their own labels. To give others, pass features.values.")
    if not (finite := np.isfinite(features.values).all(axis=1)).all():
        row = int(finite.argmin())
        raise InputError(
            f"{np.sum(~finite):,} rows of features have missing or infinite values, the first at "
            f"position {row} (image '{features.rows['image'].iloc[row]}'). Drop them."
        )
    return features


def _from_array(
    features: ArrayLike,
    truth: ArrayLike | None,
    image: ArrayLike | None,
    condition: ArrayLike | None,
) -> Features:
    if truth is None or image is None:
        raise InputError(
            "With an array, give each row's class (`truth=`) and its image (`image=`), so that "
            "repeats of one image are never on both sides of a split. Without repeats, "
            "image=range(len(truth)) will do."
        )
    try:
        values = as_array(features, "features")
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Features must be an array of numbers: {error}") from error
    if values.ndim < 2 or not values.size:
        raise InputError(f"Features have the shape (rows, features), not {values.shape}.")
    rows = pd.DataFrame(
        {
            "truth": _texts(truth, "truth", len(values)),
            "image": _texts(image, "image", len(values)),
            "condition": "" if condition is None else _texts(condition, "condition", len(values)),
        }
    )
    return Features(
        values=values.reshape(len(values), -1),
        rows=rows.assign(digest=rows["image"]),
        experiment="",
        choices={},
        unreadable={},
    )


def _texts(column: ArrayLike, name: str, rows: int) -> list[str]:
    values = np.asarray(column, dtype=object)
    if values.shape != (rows,):
        raise InputError(f"{name} has the shape {values.shape}, for {rows:,} rows of features.")
    if (missing := pd.isna(values)).any():
        raise InputError(f"{name} is missing at position {missing.argmax()}. Drop such rows.")
    return [label_text(value) for value in values]
