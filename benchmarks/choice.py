"""The choice model on one thread, beside statsmodels' fit of the same model as a Poisson GLM."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Measurement, timed
from errshape import choice_likeness, choice_model
from tests.choice_worlds import (
    biases,
    luce,
    quasi_symmetry,
    similarities,
)


def _counts(classes, trials, rng):
    return rng.multinomial(trials, luce(similarities(rng, classes), biases(rng, classes, 0.5)))


def _values(counts):
    model = choice_model(counts)
    return model.deviance, model.bias, model.similarity


def run() -> Iterator[Measurement]:
    rng = np.random.default_rng(0)
    small, large = _counts(16, 200, rng), _counts(1000, 50, rng)
    with threadpool_limits(1):
        ours, (deviance, *_) = timed(lambda: _values(small), 200)
        theirs, peer = timed(lambda: quasi_symmetry(small), 5)
        yield Measurement("choice model, 16 classes", 1000 * ours, "ms", at_most=1)
        yield Measurement("statsmodels' GLM, over that", theirs / ours, "times", at_least=20)
        yield Measurement("gap in deviance", abs(deviance - peer.deviance), "", at_most=1e-3)
        seconds, _ = timed(lambda: _values(large))
        yield Measurement("choice model, 1,000 classes", seconds, "s", at_most=10)
        seconds, _ = timed(lambda: choice_model(large).p)
        yield Measurement("the same, with its test", seconds, "s", at_most=10)
        for classes, counts in {"16": small, "1,000": large}.items():
            seconds, _ = timed(lambda counts=counts: choice_likeness(counts, counts.T.copy()))
            yield Measurement(f"both likenesses of a pair, {classes} classes", 1000 * seconds, "ms")
