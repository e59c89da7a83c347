"""Information against closed forms and published matrices; its bias, interval and place."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from errshape import Workers, analyze, read_trials
from errshape.data import Trials, split_blocks
from errshape.ratedistortion.information import information, information_left_out
from errshape.report.page import methods, sections
from errshape.report.view import View
from errshape.study.block_statistics import measure_statistics
from errshape.study.step import Study
from errshape.uncertainty import benjamini_hochberg
from errshape.uncertainty.leave_one_out import each_left_out
from tests.report.studies import answers, texts

COLUMNS = ["information", "information_low", "information_high"]
TEN, UNEQUAL = np.full(16, 10), np.geomspace(500, 10, 16).astype(int)


def even(accuracy, classes=16):
    return np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))


def uneven(accuracy):
    errors = np.random.default_rng(0).gamma(0.3, size=(16, 16)) * (1 - np.eye(16))
    return accuracy * np.eye(16) + (1 - accuracy) * errors / errors.sum(axis=1, keepdims=True)


def exact(channel, trials):
    shares = trials / trials.sum()
    return entropy(shares @ channel, base=2) - shares @ entropy(channel, base=2, axis=1)


def measured(trials):
    study = Study(split_blocks(trials), workers=Workers(jobs=1))
    return measure_statistics(study).tables["blocks"][COLUMNS].to_numpy().T


def as_trials(stack):
    run, truth, response = np.nonzero(stack)
    cells = {"system": run, "truth": truth, "response": response, "count": stack[stack > 0]}
    return Trials(pd.DataFrame(cells))


@pytest.mark.parametrize("trials", [TEN, TEN + 1, UNEQUAL])
def test_perfect_and_constant_systems_are_exact_and_still_have_an_interval(trials):
    whole = entropy(trials, base=2)
    constant = np.outer(trials, np.eye(16)[3])
    value, low, high = measured(as_trials(np.array([np.diag(trials), constant])))
    np.testing.assert_allclose([value, [high[0], low[1]]], [[whole, 0]] * 2, atol=1e-12)
    assert whole - 0.5 < low[0] < whole - 0.01 and 0.001 < high[1] < 0.5


@pytest.mark.parametrize("classes", [2, 5, 16])
def test_many_trials_give_the_capacity_of_a_symmetric_channel(classes):
    capacity = np.log2(classes) - entropy([0.7, 0.3], base=2) - 0.3 * np.log2(classes - 1)
    assert information(1e8 * even(0.7, classes)) == pytest.approx(capacity, abs=1e-6)


def test_published_matrices_have_their_plain_information_less_a_small_bias(data):
    reference = pd.read_csv(data / "reference" / "choice_model.csv", index_col="matrix")
    assert len(reference) == 12
    for name, plain in reference["information_plain"].items():
        counts = np.loadtxt(next(data.glob(f"*/{name}.csv")), delimiter=",")
        assert information(counts * 1e7) == pytest.approx(plain, abs=1e-5)
        full_table = (len(counts) - 1) ** 2 / (2 * counts.sum() * np.log(2))
        assert 0 < plain - information(counts) < 1.3 * full_table


@pytest.mark.parametrize("trials", [TEN, UNEQUAL], ids=["ten a class", "unequal"])
@pytest.mark.parametrize("channel", [even(1 / 16), even(0.8), even(0.98), uneven(0.6)])
def test_the_bias_is_small_and_the_interval_covers(channel, trials):
    stack = np.random.default_rng(0).multinomial(trials, channel, (100, 16))
    value, low, high = measured(as_trials(stack))
    truth = max(exact(channel, trials), 0)
    plain = np.mean([exact(counts / trials[:, None], trials) for counts in stack])
    assert abs(value.mean() - truth) < (plain - truth) / 4
    assert np.mean((low <= truth + 1e-9) & (truth <= high)) >= 0.9


def test_showing_the_same_images_again_adds_no_information():
    counts = np.random.default_rng(0).multinomial(TEN, even(0.6))
    truth, response = np.divmod(np.repeat(np.arange(256), counts.ravel()), 16)
    once = pd.DataFrame({"truth": truth, "response": response, "image": range(160)})
    again = measured(Trials(once.assign(count=5)))[0]
    assert again == pytest.approx(measured(Trials(once))[0])
    assert information(5.0 * counts) > again + 0.5


@pytest.mark.parametrize("refusal", [None, "no idea"])
def test_a_refusal_is_an_answer(refusal):
    rng, truth = np.random.default_rng(0), np.arange(16_000) % 8
    answers = np.where(rng.random(len(truth)) < 0.95, truth, (truth + 1) % 8).astype(str)
    response = np.where(rng.random(len(truth)) < 0.7, refusal, answers.astype(object))
    value, low, high = measured(Trials(pd.DataFrame({"truth": truth, "response": response})))
    assert low < 0.3 * (3 - entropy([0.95, 0.05], base=2)) < high < value + 0.05


@pytest.mark.parametrize(("trials", "error"), [(TEN, 1e-9), (UNEQUAL, 0.05)])
def test_the_quick_jackknife_is_that_of_leaving_each_trial_out(trials, error):
    rng = np.random.default_rng(0)
    counts = np.array([rng.multinomial(trials, each) for each in (uneven(0.6), even(0.1))], float)
    slow, quick = each_left_out(information, counts), information_left_out(counts)
    spread = [
        np.nansum(counts * (each - information(counts)[:, None, None]) ** 2, axis=(1, 2)) ** 0.5
        for each in (slow, quick)
    ]
    np.testing.assert_allclose(*spread, rtol=error)
    np.testing.assert_allclose(quick, slow, atol=error / 10)


def test_proportions_and_single_trials_have_none():
    assert measured(read_trials(even(0.7, 3))).size == 0
    assert np.isnan(measured(as_trials(np.eye(3)[None]))).all()


def test_it_is_compared_in_a_family_of_its_own_and_has_its_place_in_the_report():
    rng = np.random.default_rng(0)
    channels = {"humans": even(0.8, 4), "net": even(0.5, 4), "twin": even(0.8, 4)}
    counts = {name: rng.multinomial(200, channel) for name, channel in channels.items()}
    results = analyze(counts, draws=19, splits=2)
    table = results.comparisons
    own = table[table["measure"] == "information"]
    row = own.query("group == 'net' and not adjusted").iloc[0]
    truth = exact(channels["net"], np.ones(4)) - exact(channels["humans"], np.ones(4))
    assert row["low"] < truth < row["high"] < 0
    for family in (own, table[table["adjusted"]]):
        np.testing.assert_allclose(family["q"], benjamini_hochberg(family["p"]))

    assert "Information is lower in net" in answers(results)["Against humans, on matched trials"]
    view = View(results)
    parts = {section.title: section.items for section in sections(view)}
    assert "Information (bits)" in "".join(
        str(getattr(each, "frame", "")) for each in parts["The papers' measures"]
    )
    assert "Information" in parts["Block browser"][1].data()["numbers"]
    assert "Information (information). How much" in texts(parts["Glossary"])
    assert "Chao, A., Wang" in texts(methods(view).items)
