import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from errshape import Trials, analyze
from errshape.data import split_blocks
from errshape.data.codes import dense_codes, distinct_rows, rows_by_code


@pytest.mark.parametrize("span", [3, 10**4, 10**9])
def test_distinct_rows_are_numpys(span):
    columns = np.random.default_rng(span).integers(-1, span, (4, 200)).repeat(2, axis=1)
    distinct, which = np.unique(columns, axis=1, return_inverse=True)
    code, example = distinct_rows(*columns)
    assert np.array_equal(code, which.ravel()) and np.array_equal(columns[:, example], distinct)
    place, keys = dense_codes(columns[0] + 1)
    assert np.array_equal(keys, np.unique(columns[0]) + 1)
    assert np.array_equal(keys[place], columns[0] + 1)


def test_rows_by_code_leaves_out_the_unknown_and_keeps_empty_codes():
    found = rows_by_code(np.array([2, -1, 0, 2]), 300)
    assert [rows.tolist() for rows in found] == [[2], [], [0, 3], *[[]] * 297]


def test_naming_images_that_were_each_shown_once_changes_no_block(monkeypatch):
    monkeypatch.setattr("errshape.data.block.MANY_IMAGES", 100)
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=400)
    trials = pd.DataFrame({"truth": truth, "response": (truth + rng.poisson(0.4, 400)) % 4})
    plain, named = (analyze(each).blocks for each in (trials, trials.assign(image=range(400))))
    pd.testing.assert_frame_equal(named, plain)


def test_a_block_travels_in_few_bytes_and_arrives_whole():
    truth = np.arange(3000) % 3
    trials = pd.DataFrame({"truth": truth, "response": truth % 2, "image": np.arange(3000)})
    for count in (1, 0.5, 1e12):
        (block,) = split_blocks(Trials(trials.assign(count=count)))
        copy = pickle.loads(sent := pickle.dumps(block))
        for field in fields(block):
            own, theirs = (np.asarray(getattr(each, field.name)) for each in (block, copy))
            assert own.dtype == theirs.dtype and np.array_equal(own, theirs)
        assert (len(sent) < 14 * 3000) == (count == 1)
