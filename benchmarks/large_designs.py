"""The CPU time of `analyze` on simulated designs with many people, systems or conditions."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Measurement
from errshape import analyze, read_trials
from errshape.ratedistortion import prepare

CLASSES = 10


def answers(rng, images, **columns):
    """Trials of these images. Hard images and classes are the same for every observer."""
    truth = images % CLASSES
    hardness = 0.7 * np.sin(12.9898 * images) + 0.3 * np.sin(truth)
    wrong = hardness + rng.normal(size=len(images)) > 0.7
    step = rng.geometric(0.4, len(images)) % (CLASSES - 1) + 1
    response = (truth + wrong * step) % CLASSES
    return pd.DataFrame({"image": images, "truth": truth, "response": response, **columns})


def crowd(rng):
    seen = np.concatenate([rng.choice(10_000, 200, replace=False) for _ in range(2500)])
    yield answers(rng, seen, system="humans", subject=np.arange(2500).repeat(200))
    yield answers(rng, np.arange(10_000), system="network", subject=-1)


def checkpoints(rng):
    for system in ["humans", *range(19)]:
        images, condition = np.tile(np.arange(500), 200), np.arange(200).repeat(500)
        yield answers(rng, images, system=str(system), condition=condition)


def models(rng):
    yield answers(
        rng, np.tile(np.arange(1600), 5), system="humans", subject=np.arange(8000) // 1600
    )
    for system in range(300):
        yield answers(rng, np.arange(1600), system=str(system), subject=-1)


def experiments(rng, lacking):
    images = np.arange(57 * 200)
    yield answers(rng, images, system="humans", experiment=images // 200)
    for system in range(59):
        own = images[~np.isin(images // 200, rng.choice(57, lacking, replace=False))]
        yield answers(rng, own, system=str(system), experiment=own // 200)


def cpu_seconds(frames) -> float:
    trials = read_trials(pd.concat(frames, ignore_index=True))
    start = time.process_time()
    analyze(trials, jobs=1)
    return time.process_time() - start


def run() -> Iterator[Measurement]:
    prepare()
    rng = np.random.default_rng(0)
    yield Measurement("2,500 people with 200 trials each", cpu_seconds(crowd(rng)), "s", 10)
    yield Measurement("20 runs over 200 checkpoints", cpu_seconds(checkpoints(rng)), "s", 15)
    yield Measurement("300 models and a reference", cpu_seconds(models(rng)), "s", 20)
    whole, lacking = (cpu_seconds(experiments(rng, number)) for number in (0, 3))
    yield Measurement("60 systems in 57 experiments", whole, "s")
    yield Measurement("each lacking three of them, over that", lacking / whole, "x", 1.5)
