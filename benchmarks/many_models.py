"""All pairs of many simulated language models, beside lm-sim's time for one pair."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Measurement, run_process, timed
from errshape import Trials, analyze, pairwise, profile

LETTERS = list("ABCDEFGHIJ")
QUESTIONS = 12_000


def answers(models, questions=QUESTIONS):
    """Models of many skills, which share hard questions and often the lure of each."""
    rng = np.random.default_rng(0)
    options = np.where(rng.random(questions) < 0.83, 10, rng.integers(4, 10, questions))
    key, hardness = rng.integers(options), rng.normal(size=questions)
    lure, given = rng.integers(1, options), np.empty((models, questions), np.int8)
    for model, skill in enumerate(rng.normal(0, 0.6, models)):
        step = np.where(rng.random(questions) < 0.5, lure, rng.integers(1, options))
        given[model] = (key + step * (hardness + rng.normal(size=questions) > skill)) % options
    names = {
        "system": [f"model {n}" for n in range(models)],
        "image": np.arange(questions).astype(str),
    }
    codes = {
        "system": np.repeat(np.arange(models, dtype=np.int16), questions),
        "image": np.tile(np.arange(questions, dtype=np.int16), models),
        "truth": np.tile(key.astype(np.int8), models),
        "response": given.ravel(),
    }
    table = {n: pd.Categorical.from_codes(c, names.get(n, LETTERS)) for n, c in codes.items()}
    table["options"] = np.tile(options.astype(np.int16), models)
    return Trials(pd.DataFrame(table), answers="options", noun="question")


JOBS = {
    "pairwise": (1000, pairwise, 15),
    "profile": (1000, profile, 15),
    "analyze": (300, lambda trials: analyze(trials, reference="model 0"), 20),
}


def lm_sim_capa(trials, first, second):
    """CAPA of two systems' decisions by the lm-sim package, and the time that it takes."""
    from lmsim.metrics import CAPA

    own, theirs = (trials.table[trials.table["system"] == name] for name in (first, second))
    sides = [
        [
            np.eye(n)[code]
            for n, code in zip(side["options"], side["response"].cat.codes, strict=True)
        ]
        for side in (own, theirs)
    ]
    key = own["truth"].cat.codes.tolist()
    return timed(lambda: CAPA(prob=False).compute_k(*sides, key))


def run() -> Iterator[Measurement]:
    for name, (models, _, most) in JOBS.items():
        usage = run_process(sys.executable, "-m", "benchmarks.many_models", name)
        what = f"{name} of {models:,} models on {QUESTIONS:,} questions"
        yield Measurement(what, float(usage.output.split()[-1]), "s", at_most=most)
        yield Measurement("its memory, with the trials", usage.gigabytes, "GB", at_most=3)
    two = answers(2)
    seconds, theirs = lm_sim_capa(two, "model 0", "model 1")
    yield Measurement("lm-sim, one pair without an interval", seconds, "s")
    yield Measurement("so, for all pairs of 1,000", seconds * 499_500 / 3600, "hours")
    ours = pairwise(two).matrix("capa").iloc[0, 1]
    yield Measurement("gap in CAPA", abs(ours - theirs), "", at_most=1e-9)


if __name__ == "__main__":
    models, job, _ = JOBS[sys.argv[1]]
    trials = answers(models)
    print(timed(lambda: job(trials))[0])
