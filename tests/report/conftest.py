import numpy as np
import pandas as pd
import pytest

from errshape.analysis import analyze
from errshape.report import write_report
from tests.report.studies import AWKWARD_CLASSES, AWKWARD_SYSTEMS, simulated_trials


@pytest.fixture(scope="session")
def study():
    """Four simulated systems, under names that would break a careless report."""
    trials = simulated_trials(classes=AWKWARD_CLASSES).replace({"system": AWKWARD_SYSTEMS})
    images = trials["image"].unique()
    attributes = pd.DataFrame({"image": images, "$size_": np.linspace(0, 1, len(images))})
    options = {"attributes": attributes, "prior_sensitivity": True, "draws": 99, "splits": 4}
    return analyze(trials.assign(experiment="<u>$e"), **options)


@pytest.fixture(scope="session")
def study_page(study, tmp_path_factory):
    return write_report(study, tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="session")
def lone():
    counts = [[40, 9, 1], [2, 45, 3], [0, 24, 26]]
    names = ["cat", "dog", "fox"]
    return analyze({"net": pd.DataFrame(counts, names, names)})


@pytest.fixture(scope="session")
def lone_page(lone, tmp_path_factory):
    return write_report(lone, tmp_path_factory.mktemp("lone"))
