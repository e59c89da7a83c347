"""Simulated observers whose true confusions are known, for the calibration study and the tests."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errshape.data import Block

FAVOURITE = 0.7  # of the errors on an image, where images have a favourite one
LEANING = 0.1  # of a subject's responses on average, where subjects have a favourite one


def symmetric(classes=16, accuracy=0.7, seed=0):
    """A symmetric channel whose confusions fall off with distance in a random layout."""
    points = np.random.default_rng(seed).normal(size=(classes, 4))
    errors = np.exp(-1.5 * np.linalg.norm(points[:, None] - points, axis=2)) * (1 - np.eye(classes))
    for _ in range(5):  # keep any one row from taking most of the errors
        errors /= np.sqrt(np.outer(errors.sum(axis=1), errors.sum(axis=1)))
    return with_diagonal(errors * (1 - accuracy) / errors.sum(axis=1).mean())


def haphazard(rng, evenness, classes=16, accuracy=0.8):
    """Confusions drawn anew for each class: a few favourites where ``evenness`` is small."""
    errors = np.zeros((classes, classes))
    shares = rng.dirichlet(np.full(classes - 1, evenness), classes)
    errors[~np.eye(classes, dtype=bool)] = (1 - accuracy) * shares.ravel()
    return with_diagonal(errors)


def with_sink(channel, share=0.1):
    """A share of all responses goes to the first class."""
    return (1 - share) * channel + share * np.eye(len(channel))[0]


def one_way(channel, seed=0):
    """Each pair's errors are split 3 to 1, in a random direction."""
    signs = np.triu(np.random.default_rng(seed).choice([-1, 1], channel.shape), 1)
    return with_diagonal(channel * (1 + 0.5 * (signs - signs.T)))


def race(sensitivity, bias, classes=8, seed=0):
    """The channel of a race of Gaussian evidence, in which near classes excite each other."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(classes, 3))
    signal = np.exp(-np.linalg.norm(points[:, None] - points, axis=2))
    lean = bias * rng.normal(size=classes)
    noise = rng.normal(size=(40_000, classes))
    answers = [(sensitivity * row + lean + noise).argmax(axis=1) for row in signal]
    return np.array([np.bincount(each, minlength=classes) for each in answers]) / len(noise)


def with_diagonal(errors):
    errors = errors * (1 - np.eye(len(errors)))
    return errors + np.diag(1 - errors.sum(axis=1))


@dataclass(frozen=True)
class Design:
    """How a channel is sampled. Every subject sees every image once."""

    images: int
    """In a row; with ``unequal``, from a third as many to three times as many."""
    subjects: int = 1
    unequal: bool = False
    favourites: bool = False
    """Images differ in difficulty, and each has a favourite error."""
    leanings: bool = False
    """Each subject has a favourite response, and gives it at a rate of their own."""
    smallest: int = 0
    """If given, the rows run from ``images`` down to this many."""
    each: int = 0
    """If given, a crowd: each subject sees only so many images, drawn at random."""

    def __str__(self):
        size = f"{self.images} trials"
        if self.subjects > 1:
            size = f"{self.images} images x {self.subjects} subjects"
        if self.smallest:
            size = size.replace(" ", f" to {self.smallest} ", 1)
        kinds = {"unequal": self.unequal, "leanings": self.leanings}
        kinds[f"{self.each} trials each"] = self.each
        return ", ".join([size, *(name for name, present in kinds.items() if present)])

    def times(self, images=1, subjects=1):
        return replace(self, images=self.images * images, subjects=self.subjects * subjects)

    def rows(self, classes):
        if self.smallest:
            return np.geomspace(self.images, self.smallest, classes).round().astype(int)
        spread = np.geomspace(1 / 3, 3, classes) if self.unequal else np.ones(classes)
        return np.maximum(np.round(self.images * spread), 2).astype(int)

    def population(self, channel):
        """The confusions of endless images and subjects."""
        return (1 - LEANING) * channel + LEANING / len(channel) if self.leanings else channel

    def trials(self, channel, rng, images=None, subjects=None):
        """A trial table. The seeds ``images`` and ``subjects`` let tables share them."""
        size = len(channel)
        truth = np.repeat(np.arange(size), self.rows(size))
        errors = channel * (1 - np.eye(size))
        rate = errors.sum(axis=1)
        ends = np.cumsum(errors / rate[:, None], axis=1)
        by_image = rng if images is None else np.random.default_rng(images)
        by_subject = rng if subjects is None else np.random.default_rng(subjects)
        image = np.tile(np.arange(len(truth)), (self.subjects, 1))
        if self.each:
            image = np.array([rng.choice(row, self.each, replace=False) for row in image])
        shape = image.shape

        def wrong(chances, rows):
            return (chances[..., None] >= ends[rows, :-1]).sum(axis=-1)

        error, difficulty = wrong(rng.random(shape), truth[image]), rate[truth]
        if self.favourites:
            favourite = wrong(by_image.random(len(truth)), truth)
            error = np.where(rng.random(shape) < FAVOURITE, favourite[image], error)
            difficulty = by_image.beta(2 * difficulty, 2 * (1 - difficulty))
        response = np.where(rng.random(shape) < difficulty[image], error, truth[image])
        if self.leanings:
            leaning = by_subject.integers(size, size=(self.subjects, 1))
            often = by_subject.uniform(0, 2 * LEANING, (self.subjects, 1))
            response = np.where(rng.random(shape) < often, leaning, response)
        subject = np.indices(shape)[0]
        columns = {"truth": truth[image], "response": response, "image": image, "subject": subject}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def as_block(table, system, condition="", *, images=0, subjects=0, group=None):
    """Simulated trials as a block. Blocks share images or subjects where these numbers agree."""
    classes = int(table["truth"].max()) + 1
    return Block(
        experiment="",
        condition=str(condition),
        system=system,
        group=group or system,
        labels=tuple(map(str, range(classes))),
        classes=classes,
        absent=(),
        truth=table["truth"].to_numpy(),
        response=table["response"].to_numpy(),
        image=table["image"].to_numpy() + images * 10**6,
        subject=table["subject"].to_numpy() + subjects * 10**5,
        count=np.ones(len(table)),
        rows=np.arange(len(table)),
        two_choice=False,
        unweighted=False,
    )


def true_measures(channel, rows):
    errors = channel * (1 - np.eye(len(channel)))
    return {
        "accuracy": np.average(np.diag(channel), weights=rows),
        "asymmetry_corrected": np.linalg.norm(errors - errors.T) / np.linalg.norm(errors),
        "sink_strength": np.sqrt(np.mean(np.square(channel.sum(axis=0) - 1))),
    }
