"""A worked example that needs no download: real classifiers on scikit-learn's digits."""

import contextlib
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from errshape.analysis import analyze, write_results
from errshape.data import Floats
from errshape.parallel import Workers, stream
from errshape.results import Results
from errshape.results.folder import Location, check_target, publishing
from errshape.results.spreadsheet import write_csv

REFERENCE = "wide-net"
CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "wide-net": lambda seed: MLPClassifier(
        (96,), learning_rate_init=0.01, max_iter=40, random_state=seed
    ),
    "narrow-net": lambda seed: MLPClassifier(
        (16,), learning_rate_init=0.02, max_iter=40, random_state=seed
    ),
    "logistic": lambda _: LogisticRegression(max_iter=300),
    "rbf-svm": lambda _: SVC(),
    "neighbours": lambda _: KNeighborsClassifier(),
    "forest": lambda seed: ExtraTreesClassifier(40, random_state=seed),
}
INSTANCES = 10
ABOUT = (
    "Each system is a kind of classifier, which names noisy or blurred handwritten digits. Its "
    f"subjects are {INSTANCES} copies that were trained separately."
)
LEVELS = {"noise": (0.25, 0.4, 0.55), "blur": (0.8, 1.0, 1.2)}


def run_demo(out: Location, *, seed: int = 0, workers: Workers | None = None) -> Results:
    """Make the trials, save them as ``trials.csv`` among the results, and analyse that file."""
    workers = workers or Workers()
    check_target(out)
    trials = digit_trials(seed, workers)
    with publishing(out) as staging:
        write_csv(trials, staging / "trials.csv")
        # So that the report names the file as it will be found, not by its temporary folder.
        with contextlib.chdir(staging):
            results = analyze(
                "trials.csv",
                reference=REFERENCE,
                seed=seed,
                jobs=workers.jobs,
                scheduler=workers.scheduler,
                progress=workers.progress,
            )
        results.run["about"] = ABOUT
        write_results(results, staging, workers)
    return results


def digit_trials(seed: int, workers: Workers) -> pd.DataFrame:
    """Held-out answers of each classifier. An instance learns from its own resample of the rest."""
    digits = load_digits()
    images, truth = digits.images / 16, digits.target
    train, test = train_test_split(
        np.arange(len(truth)), test_size=400, stratify=truth, random_state=seed
    )
    test = np.sort(test)
    stimuli = {
        (experiment, level): _degraded(images[test], experiment, level, stream(seed, level))
        for experiment, levels in LEVELS.items()
        for level in levels
    }

    def answers(observer: tuple[str, int]) -> pd.DataFrame:
        system, instance = observer
        rng = stream(seed, system, instance)
        seen = rng.choice(train, len(train))
        model = CLASSIFIERS[system](int(rng.integers(2**31)))
        model.fit(images[seen].reshape(len(seen), -1), truth[seen])
        return pd.concat(
            pd.DataFrame(
                {
                    "system": system,
                    "subject": f"seed-{instance}",
                    "experiment": experiment,
                    "condition": level,
                    "image": [f"digit-{index:04}" for index in test],
                    "truth": truth[test],
                    "response": model.predict(shown.reshape(len(shown), -1)),
                }
            )
            for (experiment, level), shown in stimuli.items()
        )

    observers = list(product(CLASSIFIERS, range(INSTANCES)))
    # The networks train for a fixed, short time on purpose.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        tables = workers.local().map(answers, observers, stage="Training classifiers")
    return pd.concat(tables, ignore_index=True)


def _degraded(images: Floats, experiment: str, level: float, rng: np.random.Generator) -> Floats:
    if experiment == "blur":
        return gaussian_filter(images, level, axes=(1, 2))
    return np.clip(images + rng.normal(0, level, images.shape), 0, 1)
