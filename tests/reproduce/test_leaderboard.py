"""The model-vs-human data against their published figures."""

import pytest

from errshape import error_consistency
from errshape.reading import read_trials
from errshape.reproduce.leaderboard import (
    HUMAN_ERROR_CONSISTENCY,
    PUBLISHED,
    SHAPE_BIAS,
)
from errshape.signatures import shape_bias
from errshape.study.leaderboard import leaderboard


@pytest.fixture(scope="module")
def zoo(zoo_folder):
    return read_trials(zoo_folder)


def test_the_leaderboards_rows(zoo):
    table = leaderboard(zoo, "humans").set_index("system")
    for system, published in PUBLISHED.items():
        assert table.loc[system, list(published)].to_dict() == pytest.approx(published, abs=1e-3)
    assert table["shape_bias"][list(SHAPE_BIAS)].to_dict() == pytest.approx(SHAPE_BIAS, abs=5e-5)
    assert table.index[:2].tolist() == ["humans", "clip"]


@pytest.mark.parametrize(("experiment", "kappa"), HUMAN_ERROR_CONSISTENCY.items())
def test_error_consistency_among_people(zoo, experiment, kappa):
    own = zoo.select(lambda rows: (rows["experiment"] == experiment).to_numpy())
    published = leaderboard(own, "humans").set_index("system")["error_consistency"]
    assert published["humans"] == pytest.approx(kappa, abs=5e-7)
    # The published value counts shared blanks as agreement, and these people have few.
    assert kappa - 0.005 < error_consistency(own, system="humans").value < kappa + 5e-7


def test_people_follow_shape(zoo):
    found = shape_bias(zoo, system="humans", experiment="cue-conflict")
    assert found.low < SHAPE_BIAS["humans"] < found.high < found.low + 0.05
