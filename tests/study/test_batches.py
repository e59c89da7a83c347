"""Blocks that are computed on together give what each gives alone."""

import numpy as np
import pandas as pd

from errshape import Settings, Trials, Workers
from errshape.data import split_blocks
from errshape.study.block_statistics import measure_statistics
from errshape.study.sampling_noise import sampling_noise
from errshape.study.step import Study
from tests.worlds import Design, symmetric, with_sink


def test_no_result_depends_on_the_other_blocks_of_a_batch():
    rng, parts = np.random.default_rng(0), []
    designs = [Design(1), Design(30, unequal=True), Design(8, 3, favourites=True)]
    designs.append(Design(6, 12, leanings=True))
    for design in designs:
        for classes in (2, 3, 5, 7):
            table = design.trials(with_sink(symmetric(classes), 0.3), rng).astype(object)
            odd = table.assign(response=table["response"].mask(rng.random(len(table)) < 0.2))
            odd.loc[rng.random(len(table)) < 0.2, "response"] = "other"
            perfect, constant = table.assign(response=table["truth"]), table.assign(response=0)
            parts += [table, odd, perfect, constant, table.assign(image=None)]
    table = pd.concat([part.assign(experiment=n) for n, part in enumerate(parts)])
    blocks = split_blocks(Trials(table))

    def tables(some):
        study = Study(some, Settings(draws=19), Workers(jobs=1))
        return study.run(sampling_noise, measure_statistics).tables

    together = tables(blocks)
    apart = [tables(blocks[start::21]) for start in range(21)]
    for name, table in together.items():
        rows = pd.concat([each[name] for each in apart])
        if name == "blocks":
            rows = rows.loc[blocks]
        else:
            rows = rows.sort_values("experiment", key=pd.to_numeric, kind="stable")
            rows = rows.reset_index(drop=True)
        pd.testing.assert_frame_equal(table, rows, atol=1e-7, check_dtype=False)
