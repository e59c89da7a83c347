"""Neither the draws, the order of the rows nor a stray subject may decide an answer."""

import numpy as np
import pandas as pd
import pytest

from errshape import Workers, analyze, asymmetry_test
from errshape.study.differences import compare_systems
from errshape.study.sampling_noise import sampling_noise
from errshape.study.settings import Settings
from errshape.study.step import Study
from tests.worlds import Design, as_block, symmetric, with_sink

CHANNEL = with_sink(symmetric(5))


def tables(blocks, *steps, **options):
    study = Study(blocks, Settings(reference="ref", **options), Workers(jobs=1))
    return [t.reset_index(drop=True) for step in steps for t in step(study).tables.values()]


def test_a_p_near_the_level_does_not_flip():
    # One pair with 15 errors against 6, which the sign test gives 0.078, and 17 against 7, 0.064.
    for counts, exact in (([[85, 15], [6, 94]], 0.0784), ([[83, 17], [7, 93]], 0.0639)):
        p = [asymmetry_test(counts, rng=seed).asymmetry_p for seed in range(40)]
        assert min(p) > 0.05 and np.median(p) == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize(("subjects", "by_subject"), [(1, False), (3, False), (3, True)])
def test_a_subject_with_one_trial_takes_nothing_away(subjects, by_subject):
    rng = np.random.default_rng(0)
    people = Design(60, subjects=subjects).trials(CHANNEL, rng)
    stray = pd.DataFrame({"truth": [0], "response": [0], "image": [0], "subject": [9]})
    net = as_block(Design(60).trials(CHANNEL, rng), "net", subjects=1)
    steps = (sampling_noise, compare_systems)
    found = [
        tables([as_block(table, "ref"), net], *steps, by_subject=by_subject)
        for table in (people, pd.concat([people, stray]))
    ]
    for plain, strayed in zip(*found, strict=True):
        for low in plain.filter(like="low").dropna(axis=1, how="all"):
            widths = [each[low.replace("low", "high")] - each[low] for each in (plain, strayed)]
            assert widths[0].isna().equals(widths[1].isna())
            assert (widths[1] / widths[0]).median() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("images", [True, False])
def test_the_order_of_rows_and_files_changes_no_table(images, tmp_path):
    rng, people = np.random.default_rng(0), Design(20, subjects=4, favourites=True)
    systems = {"humans": people, "a": Design(20), "b": Design(20)}
    trials = pd.concat(
        design.trials(CHANNEL, rng, condition).assign(system=name, condition=condition)
        for name, design in systems.items()
        for condition in (1, 2)
    )
    trials = trials if images else trials.drop(columns="image")
    found = []
    for name, rows in (("sorted", trials), ("shuffled", trials.sample(frac=1, random_state=0))):
        paths = [tmp_path / f"{name}{part}.csv" for part in (0, 1)]
        rows.iloc[:500].to_csv(paths[0], index=False)
        rows.iloc[500:].to_csv(paths[1], index=False)
        found.append(analyze(paths if name == "sorted" else paths[::-1], jobs=1, refits=3).tables)
    assert found[0].keys() == found[1].keys()
    for name, table in found[0].items():
        pd.testing.assert_frame_equal(table, found[1][name], rtol=1e-8, obj=name)
