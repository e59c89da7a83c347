"""Time and memory of one fit and its frontier as the classes grow, on simulated confusions."""

import sys
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from benchmarks.harness import Measurement, run_process, timed
from errshape import fit_cost, frontier
from errshape.ratedistortion import prepare

SIZES = [16, 64, 256, 1000, 2000]


def run() -> Iterator[Measurement]:
    for size in SIZES:
        usage = run_process(sys.executable, "-m", "benchmarks.scale", size, OMP_NUM_THREADS="1")
        fit, curve = map(float, usage.output.split())
        yield Measurement(f"K = {size}: fit", fit, "s")
        yield Measurement(f"K = {size}: frontier", curve, "s")
        yield Measurement(f"K = {size}: peak memory", usage.gigabytes, "GB")


def simulated_counts(size: int) -> np.ndarray:
    """200 trials a class: 70% correct, the errors going to neighbours in a random space."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(size, 6))
    errors = softmax(-3 * cdist(points, points) - 1e3 * np.eye(size), axis=1)
    return rng.multinomial(200, 0.7 * np.eye(size) + 0.3 * errors)


if __name__ == "__main__":
    prepare()
    counts = simulated_counts(int(sys.argv[1]))
    repeats = 5 if len(counts) < 100 else 1
    seconds, found = timed(lambda: fit_cost(counts), repeats)
    print(seconds, timed(lambda: frontier(found), repeats)[0])
