"""Simulated observers who follow Luce's choice model, or who depart from it by a cycle."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

from errshape.data import UNKNOWN, Block, Trials


def similarities(rng, classes=16):
    """Similarity that falls off with distance in a random layout, with an empty diagonal."""
    points = rng.normal(size=(classes, 4))
    return np.exp(-1.5 * np.linalg.norm(points[:, None] - points, axis=2)) * (1 - np.eye(classes))


def balanced(similarity):
    """Scaled to equal row sums, so that no class collects errors for being near many others."""
    for _ in range(100):
        sums = np.sqrt(similarity.sum(axis=1))
        similarity = similarity / np.outer(sums, sums)
    return similarity


def biases(rng, classes=16, spread=1.0):
    return np.exp(spread * rng.normal(size=classes))


def luce(similarity, bias, accuracy=0.6):
    """The channel, with the similarities scaled to give this mean accuracy."""

    def channel(scale):
        weights = (np.exp(scale) * similarity + np.eye(len(bias))) * bias
        return weights / weights.sum(axis=1, keepdims=True)

    return channel(brentq(lambda scale: channel(scale).diagonal().mean() - accuracy, -30, 30))


def with_cycle(channel, share=0.2, length=3):
    """Each of the first classes sends a share of its trials to the next."""
    cycled, first = channel.copy(), np.arange(length)
    cycled[first] *= 1 - share
    cycled[first, (first + 1) % length] += share
    return cycled


def counts_block(counts, system, condition=""):
    """A confusion matrix as a block."""
    truth, response = np.nonzero(counts)
    unknown = np.full(len(truth), UNKNOWN)
    return Block(
        experiment="",
        condition=str(condition),
        system=system,
        group=system,
        labels=tuple(map(str, range(len(counts)))),
        classes=len(counts),
        absent=(),
        truth=truth,
        response=response,
        image=unknown,
        subject=unknown,
        count=counts[truth, response].astype(float),
        rows=np.arange(len(truth)),
        two_choice=False,
        unweighted=False,
    )


def quasi_symmetry(counts):
    """The choice model as statsmodels fits it: a Poisson GLM with rows, columns and pairs."""
    import statsmodels.api as sm

    size = len(counts)
    row, column = np.nonzero(counts + counts.T)
    pair = np.unique(np.minimum(row, column) * size + np.maximum(row, column), return_inverse=True)
    # The pairs' terms hold the sum of a row's and a column's, so only the columns' are needed.
    design = np.hstack([np.eye(len(pair[0]))[pair[1]], np.eye(size)[column, 1:]])
    return sm.GLM(counts[row, column], design, family=sm.families.Poisson()).fit()


def leaning_network(rng, images, skill=2.0, lean=2.5):
    """The probabilities of a classifier of the classes a to e that leans towards a."""
    names, truth = np.array(list("abcde")), np.repeat(np.arange(5), images)
    logits = rng.normal(size=(len(truth), 5)) + skill * np.eye(5)[truth] + lean * np.eye(5)[0]
    table = pd.DataFrame(softmax(logits, axis=1), columns=names)
    return table.assign(
        image=table.index, truth=names[truth], response=names[logits.argmax(axis=1)]
    )


def block_trials(blocks):
    """The trials that these blocks stand for."""
    parts = []
    for block in blocks:
        labels = np.array(block.labels)
        columns = {"truth": labels[block.truth], "response": labels[block.response]}
        for role in ("image", "subject"):
            columns[role] = pd.Series(codes := getattr(block, role)).where(codes != UNKNOWN)
        names = {"system": block.system, "condition": block.condition}
        parts.append(pd.DataFrame(columns | names | {"count": block.count}))
    return Trials(pd.concat(parts, ignore_index=True))
