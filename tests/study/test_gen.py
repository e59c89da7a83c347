"""The main job on the GEN data, from the command line, against the reference values."""

import numpy as np
import pandas as pd
import pytest

from errshape import asymmetry, fit_cost, frontier, load
from errshape.cli import main
from errshape.data import BLOCK_KEYS, Confusion
from errshape.data.spelling import label_key
from tests.ratedistortion import obvious


@pytest.fixture(scope="module")
def results(gen_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("gen") / "results"
    main(["analyze", str(gen_folder), "--out", str(out)])
    return load(out)


@pytest.fixture(scope="module")
def paired(results, data):
    """Our 1,490 blocks and the paper's 160 pooled ones, beside their reference values."""
    pools = {}
    for row, arrays in zip(results.blocks.itertuples(), results.arrays, strict=True):
        if row.system.startswith("sixteen"):
            key = (row.experiment, "pooled", row.system)
            pools[key] = pools.get(key, 0) + arrays.confusion.counts
    rows = []
    for key, counts in pools.items():
        fit = fit_cost(counts)
        row = {"counted": counts.sum(), "mean_diagonal": Confusion(counts).mean_diagonal}
        for part in (asymmetry(counts), fit, frontier(fit)):
            row |= part.to_dict()
        rows.append(dict(zip(BLOCK_KEYS, key, strict=True)) | row)
    ours = pd.concat([results.blocks, pd.DataFrame(rows)])
    reference = pd.read_csv(data / "reference" / "gen_blocks.csv", dtype={"condition": str})
    ours, reference = (
        table.assign(condition=table["condition"].map(label_key)).set_index(BLOCK_KEYS)
        for table in (ours, reference)
    )
    assert len(ours) == len(reference) == 1650
    return ours.loc[reference.index], reference


def test_blocks_and_the_human_means(results):
    humans = results.blocks.query("system == 'humans'")
    assert (len(results.blocks), len(humans), results.reference) == (1490, 81, "humans")
    assert round(humans["asymmetry"].mean(), 3) == 1.044
    assert round(humans["pairs"].mean(), 2) == 85.41
    assert round(humans["strength"].mean(), 4) == 0.0422


def test_counts_and_asymmetry_equal_the_reference(paired):
    ours, reference = paired
    for name in ["counted", "pairs", "collapsed"]:
        assert ours[name].tolist() == reference[name].tolist()
    for name in ["mean_diagonal", "asymmetry", "strength"]:
        np.testing.assert_allclose(ours[name], reference[name], rtol=1e-7)


def test_every_fit_reaches_the_best_known_optimum(paired):
    ours, reference = paired
    lead = ours["log_posterior"] - reference["log_posterior"]
    assert (lead > -1e-3).all()
    assert lead.max() > 2e-3  # A shallow peak that IPOPT finds, and the reference misses.
    same = lead.abs() < 1e-3
    np.testing.assert_allclose(ours["auc"][same], reference["auc"][same], atol=1e-3)
    for name in ["slope", "curvature", "slope_weighted", "curvature_weighted"]:
        np.testing.assert_allclose(ours[name][same], reference[name][same], rtol=1e-2)


def test_stored_fits_are_certified_and_score_as_stated(results):
    assert max(block.fit.gap for block in results.arrays) < 1e-8
    assert max(block.frontier.gap.max() for block in results.arrays) <= 1e-9
    solved = 0
    for block in results.arrays[::6]:
        counts, fit = block.confusion.counts, block.fit
        weights, channel = np.exp(-fit.cost), fit.channel
        if np.linalg.cond(weights) < 100 and fit.marginal.all():
            channel, solved = obvious.channel_using_every_response(fit.cost), solved + 1
        # Elsewhere the costs barely determine the channel: check that ours is a fixed point.
        again = weights * channel.mean(axis=0)
        np.testing.assert_allclose(again / again.sum(axis=1, keepdims=True), fit.channel, atol=1e-6)
        rescored = obvious.log_posterior(counts, fit.cost, channel)
        assert rescored == pytest.approx(fit.log_posterior, abs=1e-3)
    assert solved > 100


def test_every_row_is_accounted_for(results):
    accounts = dict(results.run["accounting"])
    assert accounts.pop("rows") == sum(accounts.values())
    assert accounts["used"] == results.blocks["counted"].sum()
    assert accounts["unanswered"] == results.blocks["unanswered"].sum()
    assert results.blocks.query("system == 'humans'")["trials"].sum() == 82880
