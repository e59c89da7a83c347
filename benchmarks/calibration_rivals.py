"""What is said of one system's bias, under causes that look like a bias and are none."""

from functools import partial

import numpy as np
import pandas as pd

from errshape import Workers
from errshape.parallel import stream
from errshape.study.sampling_noise import sampling_noise
from errshape.study.settings import Settings
from errshape.study.step import Study
from errshape.study.system_sinks import find_sinks
from errshape.uncertainty import LEVEL
from tests.choice_worlds import biases, counts_block, luce, similarities, with_cycle
from tests.worlds import Design, as_block, symmetric, with_diagonal, with_sink

shared = partial(Design, subjects=8, favourites=True)


def even_guesser(rng, classes=12):
    """Knows the answer or guesses evenly. Classes differ in how often they are known."""
    known = rng.uniform(0.2, 0.95, classes)
    return np.diag(known) + (1 - known[:, None]) / classes


def symmetric_system(rng):
    return symmetric(12, 0.7, rng.integers(2**32))


def uneven_difficulty(rng):
    """Symmetric similarity, with each class's errors scaled by how hard it is."""
    return with_diagonal(symmetric_system(rng) * rng.uniform(0.2, 2, (12, 1)))


def biased_guesser(rng):
    """Symmetric confusions, and 30% guesses with a bias."""
    bias = biases(rng, 12)
    return 0.7 * symmetric_system(rng) + 0.3 * bias / bias.sum()


CAUSES = {
    "easy classes, even guesses": even_guesser,
    "easy classes, similar pairs": uneven_difficulty,
    "symmetric": symmetric_system,
    "biased guesses": biased_guesser,
    "Luce's bias": lambda rng: luce(similarities(rng, 12), biases(rng, 12)),
    "a sink of 10%": lambda rng: with_sink(symmetric_system(rng)),
    "a cycle of 20%": lambda rng: with_cycle(symmetric_system(rng)),
}


def findings(cause, design, runs, systems=1, conditions=1):
    """The percentage of studies with any named sink, one-way pair, or block beyond both models."""
    rng, found = stream(0, "rivals", cause, design, systems, conditions), []
    for _ in range(runs):
        channels = [CAUSES[cause](rng) for _ in range(systems)]
        blocks = [
            as_block(design.trials(channel, rng), str(system), n, images=n)
            if design.subjects > 1
            else counts_block(rng.multinomial(design.rows(12), channel), str(system), n)
            for system, channel in enumerate(channels)
            for n in range(conditions)
        ]
        study = Study(blocks, Settings(draws=19), Workers(jobs=1))
        tables = study.run(sampling_noise, find_sinks).tables
        beyond = (tables["blocks"]["beyond_bias_p"] < LEVEL).mean()
        found.append([len(tables["system_sinks"]) > 0, len(tables["system_pairs"]) > 0, beyond])
    names = ["any sink", "any pair", "blocks beyond both models"]
    return dict(zip(names, 100 * np.mean(found, axis=0), strict=True))


def rival_causes(runs=200):
    designs = [(Design(350), 1, 1), (Design(50, unequal=True), 1, 5)]
    designs += [(shared(20), 1, 1), (Design(100), 20, 1)]
    return pd.DataFrame(
        {
            "cause": cause,
            "a row": str(design),
            "systems": str(systems),
            "conditions": str(conditions),
        }
        | findings(cause, design, runs, systems, conditions)
        for cause in CAUSES
        for design, systems, conditions in designs
    )
