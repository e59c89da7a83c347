"""`diff` and `error_consistency` on arrays, beside scikit-learn and statsmodels, and on files."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score
from statsmodels.stats.contingency_tables import mcnemar

import errshape
from benchmarks.harness import ERRSHAPE, Measurement, run_process, timed


def _versions(items, classes):
    rng = np.random.default_rng(0)
    truth, old_guess, new_guess = rng.integers(classes, size=(3, items))
    old, retrained = (np.where(rng.random(items) < 0.8, truth, g) for g in (old_guess, new_guess))
    return truth, old, np.where(rng.random(items) < 0.9, old, retrained)


def _ours(truth, old, new):
    return repr(errshape.diff((truth, old), (truth, new)))


def _by_hand(truth, old, new):
    """McNemar's test and each class's recall, with no intervals, confusions or list of items."""
    recalls = [recall_score(truth, each, average=None) for each in (old, new)]
    return mcnemar(confusion_matrix(old == truth, new == truth)).pvalue, recalls


def run() -> Iterator[Measurement]:
    for items, most in ((100_000, 30), (1_000_000, 300)):
        for classes in (10, 1000):
            versions = _versions(items, classes)
            ours, theirs = (timed(partial(way, *versions), 5)[0] for way in (_ours, _by_hand))
            name = f"{items:,} pairs of labels, {classes:,} classes"
            yield Measurement(name, 1000 * ours, "ms", at_most=most)
            yield Measurement("scikit-learn and statsmodels, over that", theirs / ours, "times")
    truth, old, new = _versions(1_000_000, 10)
    ours, found = timed(partial(errshape.error_consistency, (truth, old), (truth, new)), 5)
    theirs, kappa = timed(lambda: cohen_kappa_score(old == truth, new == truth), 5)
    assert abs(found.value - kappa) < 1e-6
    yield Measurement("error consistency of a million pairs, with its interval", 1000 * ours, "ms")
    yield Measurement("that, over scikit-learn's kappa alone", ours / theirs, "times", at_most=1)
    with tempfile.TemporaryDirectory() as folder:
        truth, *answers = _versions(1000, 10)
        files = [Path(folder, name) for name in ("old.csv", "new.csv")]
        for file, response in zip(files, answers, strict=True):
            pd.DataFrame({"truth": truth, "response": response}).to_csv(file, index_label="item")
        seconds = min(run_process(ERRSHAPE, "diff", *files).seconds for _ in range(3))
        yield Measurement("the command, on two files of 1,000 items", seconds, "s", at_most=1)
