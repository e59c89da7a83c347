from itertools import product

import numpy as np
import pandas as pd
import pytest
from errshape.asymmetries.likeness import pattern_product
from errshape.study.likeness import rank_by_confusions

from errshape import Workers, read_trials
from errshape.data import split_blocks
from errshape.study.settings import Settings
from errshape.study.step import Study
from errshape.uncertainty.sample import Sample
from tests.worlds import (
    Design,
    as_block,
    one_way,
    symmetric,
    true_likeness,
    with_diagonal,
)

REFERENCE = one_way(symmetric(8))


def ranking(blocks):
    found = rank_by_confusions(Study(blocks, Settings(reference="ref"), Workers(jobs=1)))
    return found.tables["ranking"].set_index("system")


def of_matrices(trials, **channels):
    rng = np.random.default_rng(0)
    matrices = {name: rng.multinomial(trials, channel) for name, channel in channels.items()}
    return split_blocks(read_trials(matrices))


def test_with_endless_trials_it_is_the_correlation_of_the_errors():
    other = symmetric(8, 0.5)
    value = ranking(of_matrices(10**8, ref=REFERENCE, other=other))["value"].item()
    assert value == pytest.approx(true_likeness(REFERENCE, other), abs=1e-3)


def test_lone_matrices_are_ranked_and_twins_cannot_be_told_apart():
    worse, unrelated = with_diagonal(2 * REFERENCE), symmetric(8, seed=3)
    table = ranking(of_matrices(300, ref=REFERENCE, twin=REFERENCE, worse=worse, other=unrelated))
    assert table["tied_with_best"].to_dict() == {"twin": True, "worse": True, "other": False}
    assert table.loc[["twin", "worse"], "high"].tolist() == [1, 1]


def test_a_class_with_one_trial_is_left_out():
    counts = np.round(REFERENCE * 10**6)
    lone = np.vstack([np.eye(8)[1], counts[1:]])
    table = ranking(split_blocks(read_trials({"ref": counts, "net": lone})))
    assert table["value"].item() == pytest.approx(1, abs=1e-3)


def test_a_product_is_the_mean_over_all_pairs_of_trials_on_different_images():
    rng, design = np.random.default_rng(0), Design(3, subjects=3, unequal=True, favourites=True)
    first, second = (
        design.trials(REFERENCE, rng, 1).sample(frac=0.9, random_state=n) for n in (0, 1)
    )
    tables = {Sample.of(as_block(table, "")): table for table in (first, second)}
    for own, other in product(tables, repeat=2):
        both = tables[own].merge(tables[other], how="cross").query("image_x != image_y")
        errors = both.eval("truth_x != response_x and truth_y != response_y")
        equal = errors & both.eval("truth_x == truth_y and response_x == response_y")
        matches, mass = (
            x.groupby([both.truth_x, both.truth_y]).mean().sum() for x in (equal, errors)
        )
        assert pattern_product(own, other).value == pytest.approx(matches / mass - 1 / 56)


@pytest.mark.parametrize("same_images", [False, True])
def test_neither_few_trials_nor_shared_images_move_it(same_images):
    rng, design = np.random.default_rng(0), Design(25, favourites=True)
    channels = {"ref": REFERENCE, "net": (REFERENCE + symmetric(8, seed=3)) / 2}
    blocks = [
        as_block(
            design.trials(channel, rng, condition if same_images else None),
            name,
            condition,
            images=2 * condition + (name == "ref" and not same_images),
        )
        for condition in range(150)
        for name, channel in channels.items()
    ]
    value = ranking(blocks)["value"].item()
    assert value == pytest.approx(true_likeness(*channels.values()), abs=0.06)


def test_systems_are_ranked_on_the_conditions_that_all_saw():
    rng = np.random.default_rng(0)
    keys = [("ref", 1), ("ref", 2), ("all", 1), ("all", 2), ("some", 1), ("none", 3)]
    blocks = [
        as_block(Design(100).trials(REFERENCE, rng), *key, images=n) for n, key in enumerate(keys)
    ]
    table = ranking(blocks)
    first = ranking([block for block in blocks if block.condition == "1"])
    pd.testing.assert_series_equal(table["value"].dropna(), first["value"])
    assert "1 of its 2 conditions" in table.loc["all", "note"]
    assert "no confusion matrix" in table.loc["none", "note"]


def test_errors_without_a_pattern_have_no_likeness():
    even = np.full((8, 8), 3) + 60 * np.eye(8)
    trials = read_trials({"ref": np.round(REFERENCE * 200), "even": even, "perfect": np.eye(8) * 9})
    table = ranking(split_blocks(trials))
    assert table["value"].isna().all() and not table["tied_with_best"].any()
    assert table["note"]["even"].startswith("its errors show no pattern")
    assert table["note"]["perfect"].startswith("it has too few errors")
