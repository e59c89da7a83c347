"""Calibration of the choice model, the two likenesses and the tests over a system's blocks."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from errshape import choice_model, signal_detection
from errshape.asymmetries.across_blocks import AcrossBlocks
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.stack import Stack
from errshape.choice.beyond_bias import beyond_bias as bias_alone
from errshape.likeness.choice import MEASURES as LIKENESSES
from errshape.likeness.coded import Coded
from errshape.likeness.path import compare
from errshape.parallel import stream
from errshape.uncertainty import Sample, benjamini_hochberg
from tests.choice_worlds import (
    balanced,
    biases,
    block_trials,
    counts_block,
    luce,
    similarities,
    with_cycle,
)
from tests.worlds import Design, as_block, symmetric, with_diagonal

shared = partial(Design, subjects=10, favourites=True)
DESIGNS = [Design(10), Design(50), Design(50, unequal=True), Design(1000), shared(10), shared(50)]
EQUAL, UNEQUAL = np.full(16, 200), np.geomspace(500, 10, 16).astype(int)


def luce_system(rng, classes=16, spread=1.0, accuracy=0.6):
    return luce(similarities(rng, classes), biases(rng, classes, spread), accuracy)


def fitted(design, channel, rng):
    if design.subjects == 1:
        return choice_model(rng.multinomial(design.rows(len(channel)), channel))
    table = design.trials(channel, rng)
    known = {"images": table["image"], "subjects": table["subject"]}
    return choice_model(table["truth"], table["response"], **known)


def rejected(design, system, runs):
    """How often the test of bias alone rejects. Each run draws a new system."""
    rng = stream(0, "beyond bias", design)
    blocks = (
        as_block(design.trials(channel, rng), "a")
        if design.subjects > 1
        else counts_block(rng.multinomial(design.rows(len(channel)), channel), "a")
        for channel in (system(rng) for _ in range(runs))
    )
    return 100 * np.mean([bias_alone(Cells(Sample.of(each))).p < 0.05 for each in blocks])


def beyond_bias(runs=1000):
    systems = {
        "false alarms": luce_system,
        "strong bias": partial(luce_system, spread=2, accuracy=0.4),
        "4 classes": partial(luce_system, classes=4),
        "power: cycle": lambda rng: with_cycle(luce_system(rng)),
    }
    return pd.DataFrame(
        {"a row": str(design)} | {name: rejected(design, s, runs) for name, s in systems.items()}
        for design in DESIGNS
    )


def model_coverage(design, runs):
    """Coverage of the intervals that exist, over the runs and the classes or pairs."""
    rng, inside = stream(0, "choice model", design), []
    for _ in range(runs):
        bias = biases(rng, 8, 0.7)
        channel = luce(similarities(rng, 8), bias)
        gaps, right = channel - channel.T, channel.diagonal()
        truths = {
            "bias": bias / bias.sum(),
            "similarity": np.sqrt(channel * channel.T / np.outer(right, right)),
            "bias_share": 2 * np.square(gaps.sum(axis=0)).sum() / 8 / np.square(gaps).sum(),
        }
        model = fitted(design, channel, rng)
        # Biases that are determined sum to 1 among themselves.
        truths["bias"] /= truths["bias"][model.bias.notna()].sum() or 1
        for name, truth in truths.items():
            low, high = (np.asarray(getattr(model, name + end)) for end in ("_low", "_high"))
            inside += [(name, each) for each in ((low <= truth) & (truth <= high))[low < high]]
    return (100 * pd.DataFrame(inside).groupby(0, sort=False)[1].mean()).to_dict()


def choice_intervals(runs=300):
    return pd.DataFrame({"a row": str(each)} | model_coverage(each, runs) for each in DESIGNS)


def likenesses(blocks):
    """The value and the interval of each likeness of each system with the first."""
    found = compare(Coded.of(block_trials(blocks)), LIKENESSES, reference="0").values()
    ends = [[each.numbers[end][1:, 0] for end in ("value", "low", "high")] for each in found]
    return np.moveaxis(ends, 2, 0)


def recovered(rows, accuracies, runs):
    """Mean likenesses with one system of the same similarities, and one of the same biases."""
    rng, found = stream(0, "recovery", rows, accuracies), []
    for _ in range(runs):
        similarity, bias = balanced(similarities(rng)), biases(rng)
        channels = [
            luce(similarity, bias, accuracies[0]),
            luce(similarity, biases(rng), accuracies[1]),
            luce(balanced(similarities(rng)), bias, accuracies[1]),
        ]
        blocks = [counts_block(rng.multinomial(rows, c), str(n)) for n, c in enumerate(channels)]
        found.append(likenesses(blocks))
    means = np.nanmean(np.array(found)[..., 0], axis=0)
    return {
        f"mean {measure}, same {same}": means[system, column]
        for system, same in enumerate(["similarity", "bias"])
        for column, measure in enumerate(LIKENESSES)
    }


def choice_recovery(runs=300):
    return pd.DataFrame(
        {"a row": name, "accuracies": " and ".join(map(str, both))} | recovered(rows, both, runs)
        for name, rows in {"200 trials": EQUAL, "500 down to 10 trials": UNEQUAL}.items()
        for both in [(0.6, 0.6), (0.5, 0.85)]
    )


def sparse_system(rng):
    """Each class has one or two favourite errors."""
    errors = rng.dirichlet(np.full(16, 0.1), 16) * (1 - np.eye(16)) + 1e-9
    return with_diagonal(0.4 * errors / errors.sum(axis=1, keepdims=True))


def matrices(rows, conditions=1):
    def blocks(channels, rng):
        return [
            counts_block(rng.multinomial(rows, channel), str(system), condition)
            for system, channel in enumerate(channels)
            for condition in range(conditions)
        ]

    return blocks


def on_shared_images(design, conditions=1):
    def blocks(channels, rng):
        images, subjects = rng.integers(2**32), rng.integers(2**32, size=len(channels))
        return [
            as_block(design.trials(channel, rng, images, subjects[n]), str(n), each, subjects=n)
            for n, channel in enumerate(channels)
            for each in range(conditions)
        ]

    return blocks


PAIRS = {
    "200 trials": matrices(EQUAL),
    "5,000 trials": matrices(25 * EQUAL),
    "500 down to 10 trials": matrices(UNEQUAL),
    "10 trials, 20 conditions": matrices(EQUAL // 20, 20),
    "unequal, 10 conditions": matrices(UNEQUAL, 10),
    "20 shared images x 10 subjects": on_shared_images(shared(20)),
}


def unrelated(design, system, runs):
    """How often an interval leaves out zero, and the mean value, for unrelated systems."""
    rng = stream(0, "unrelated", design)
    pairs = (PAIRS[design]([system(rng), system(rng)], rng) for _ in range(runs))
    value, low, high = np.array([likenesses(blocks)[0] for blocks in pairs]).T
    alarms = 100 * ((low > 0) | (high < 0)).mean(axis=1)
    means = np.ma.masked_invalid(value).mean(axis=1).filled(np.nan)
    return dict(zip(LIKENESSES, alarms, strict=True)) | {
        f"mean {name}": mean for name, mean in zip(LIKENESSES, means, strict=True)
    }


def twins(design, runs):
    """How often the interval between two samples of one system reaches 1."""
    rng = stream(0, "twins", design)
    found = [likenesses(PAIRS[design]([luce_system(rng)] * 2, rng))[0] for _ in range(runs)]
    high = np.ma.masked_invalid(np.array(found)[..., 2])
    return {
        f"twins: {n}": 100 * c for n, c in zip(LIKENESSES, (high >= 1).mean(axis=0), strict=True)
    }


def choice_likeness(runs=400):
    return pd.DataFrame(
        {"a row": design, "systems": name}
        | unrelated(design, system, runs)
        | (twins(design, runs) if system is luce_system else {})
        for design in PAIRS
        for name, system in {"Luce": luce_system, "sparse": sparse_system}.items()
    )


def false_findings(design, conditions, same_images, runs):
    """How often a symmetric system gets any sink, and any one-way pair, over its blocks."""
    rng, found = stream(0, "across", design, conditions, same_images), []
    channels = [symmetric(accuracy=each) for each in np.linspace(0.5, 0.9, conditions)]
    for _ in range(runs):
        images = rng.integers(2**32) if same_images else None
        blocks = [
            as_block(design.trials(channel, rng, images), "a", n, images=0 if same_images else n)
            for n, channel in enumerate(channels)
        ]
        tests = AcrossBlocks(Stack.of(blocks))
        q = benjamini_hochberg(tests.sink_p()), benjamini_hochberg(tests.pairs()["p"])
        found.append([(each < 0.05).any() for each in q])
    return dict(zip(["any sink", "any pair"], 100 * np.mean(found, axis=0), strict=True))


def across_blocks(runs=400):
    designs = [(d, False) for d in DESIGNS[:3]] + [(shared(10), same) for same in (False, True)]
    return pd.DataFrame(
        {"a row": f"{design}{', same images' * same}"} | false_findings(design, 10, same, runs)
        for design, same in designs
    )


def detection_coverage(design, runs, dprime=1.5, criterion=0.3):
    false_alarms, hits = ndtr(np.array([-dprime / 2, dprime / 2]) - criterion)
    channel = np.array([[1 - false_alarms, false_alarms], [1 - hits, hits]])
    rng = stream(0, "detection", design)
    tables = [design.trials(channel, rng).assign(system=run) for run in range(runs)]
    found = signal_detection(pd.concat(tables, ignore_index=True)).query("subject == ''")
    return {
        name: 100 * ((found[f"{name}_low"] <= truth) & (truth <= found[f"{name}_high"])).mean()
        for name, truth in {"dprime": dprime, "criterion": criterion}.items()
    }


def detection(runs=1000):
    return pd.DataFrame({"a row": str(each)} | detection_coverage(each, runs) for each in DESIGNS)
