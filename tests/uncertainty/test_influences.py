"""Each influence function, and the jackknife of signatures, against leaving units out by hand."""

import numpy as np
import pytest

from errshape import consistency
from errshape.asymmetries.accuracy import block_accuracies
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import estimate_squares
from errshape.asymmetries.offlist import commonest_off_list
from errshape.uncertainty import IMAGES, Sample, critical
from tests.signatures import observers as sim
from tests.worlds import Design, as_block, symmetric, with_sink

CHANNEL = with_sink(symmetric(4, 0.6), 0.2)
DESIGN = Design(40, subjects=20, favourites=True, leanings=True)
TRIALS = DESIGN.trials(CHANNEL, np.random.default_rng(0))
STATISTICS = {
    "accuracy": lambda sample: block_accuracies(sample).estimates()[0],
    "same": lambda sample: estimate_squares(Cells(sample))[0].estimates()[0],
    "opposite": lambda sample: estimate_squares(Cells(sample))[1].estimates()[0],
    "sink": lambda sample: estimate_squares(Cells(sample))[2].estimates()[0],
    "off-list": lambda sample: commonest_off_list(sample.subset(sample.row < 3), 3).excess,
}


def jackknife_error(values):
    return np.sqrt(np.var(values) * (len(values) - 1))


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize(("unit", "source"), [("image", IMAGES), ("subject", ("names", "pools"))])
def test_an_influence_is_what_leaving_the_unit_out_does(name, unit, source):
    statistic, sample = STATISTICS[name], Sample.of(as_block(TRIALS, "a"))
    estimate, codes = statistic(sample), getattr(sample, unit)
    found = estimate.deviations[source]
    units = np.intersect1d(found.units, codes)
    plain = np.array([estimate.value - statistic(sample.subset(codes != n)).value for n in units])
    own = np.array([found.values[found.units == n].item() for n in units])
    assert np.corrcoef(own, plain)[0, 1] > 0.98
    assert np.linalg.norm(own) == pytest.approx(jackknife_error(plain), rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "factor"), [("I1", 1), ("I1c", 2 / 3)])
def test_a_signatures_interval_is_that_of_leaving_out_each_image(metric, factor):
    """I1c is centred within classes of three images, for which the jackknife has a factor."""
    rng = np.random.default_rng(0)
    people = sim.Observer.random(rng, 12, 3)
    sides = [sim.probabilities(each) for each in (people.alike(rng, 0.9, 0.8), people)]
    images = sides[0]["image"].unique()
    plain = [
        consistency(*(side[side["image"] != image] for side in sides), metric=metric).value
        for image in images
    ]
    found = consistency(*sides, metric=metric)
    error = (found.high - found.value) / critical(len(images) - 1)
    assert error == pytest.approx(jackknife_error(plain) * factor**0.5, rel=0.05)


def test_a_signatures_interval_allows_for_leaving_out_each_subject():
    rng = np.random.default_rng(0)
    model = sim.Observer.random(rng, 8, 50)
    people = sim.two_choice(rng, model.subjects(rng, 5, 1), 5000)
    system = sim.exact_two_choice([model])
    plain = [
        consistency(system, people[people["subject"] != name], metric="I1").value
        for name in people["subject"].unique()
    ]
    found = consistency(system, people, metric="I1")
    assert found.high - found.value > critical(4) * jackknife_error(plain) * 0.9
