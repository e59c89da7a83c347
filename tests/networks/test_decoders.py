import shutil
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from errshape.errors import InputError
from errshape.networks import decode, pixel_features
from errshape.networks.readouts import Decoder
from errshape.parallel import Workers
from errshape.reading import read_trials

every_decoder = pytest.mark.parametrize("decoder", get_args(Decoder))


@pytest.fixture(scope="module")
def digits():
    pixels, truth = load_digits(return_X_y=True)
    return pixels[:400], truth[:400]


def noise(classes, images, features, seed=0):
    """Features that say nothing of the class."""
    values = np.random.default_rng(seed).normal(size=(classes * images, features))
    return values, np.repeat(np.arange(classes), images)


@every_decoder
def test_decoders_read_digits_and_are_at_chance_on_shuffled_labels(digits, decoder):
    pixels, truth = digits
    options = {"image": range(400), "decoder": decoder, "splits": 2}
    assert decode(pixels, truth, **options).accuracy > 0.88
    shuffled = decode(pixels, np.random.default_rng(0).permutation(truth), **options)
    assert shuffled.accuracy == pytest.approx(0.1, abs=0.045)  # three standard errors


@every_decoder
@pytest.mark.parametrize("conditions", [None, np.tile(["a", "b", "c"], 160)])
def test_an_images_repeats_and_conditions_do_not_leak(decoder, conditions):
    values, truth = noise(4, 40, 200)
    shown = np.repeat(np.arange(160), 3)
    rows = values[shown] + np.random.default_rng(1).normal(0, 0.1, (480, 200))
    options = {"condition": conditions, "decoder": decoder, "neighbours": 1, "splits": 2}
    held_out = decode(rows, truth[shown], image=shown, **options)
    assert held_out.accuracy == pytest.approx(0.25, abs=0.1)
    assert decode(rows, truth[shown], image=range(480), **options).accuracy > 0.6


def test_copies_of_a_file_stay_on_one_side(colours):
    for file in list(colours.glob("*/*.png")):
        shutil.copy(file, file.with_stem(f"{file.stem}-copy"))
    table = decode(pixel_features(colours, size=4)).table
    assert set(table.groupby(["subject", table["image"].str.replace("-copy", "")]).size()) == {2}


@every_decoder
def test_no_test_image_affects_the_answer_to_another(digits, decoder):
    pixels, truth = digits
    options = {"image": range(400), "decoder": decoder, "splits": 1, "test_images": range(20)}
    changed = pixels.copy()
    changed[1:20] = 1000 * np.random.default_rng(0).random((19, 64))
    before, after = (decode(x, truth, **options).table for x in (pixels, changed))
    assert before["image"].tolist() == [str(number) for number in range(20)]
    pd.testing.assert_frame_equal(before[:1], after[:1], rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("decoder", "peer"),
    [
        ("logistic", LogisticRegression(max_iter=1000)),
        ("rbf-svm", OneVsRestClassifier(SVC(C=50_000, gamma="auto", class_weight="balanced"))),
        ("neighbours", KNeighborsClassifier(1)),
    ],
)
def test_wide_features_give_scikit_learns_answers(decoder, peer):
    values, truth = noise(3, 30, 300)
    values += 0.2 * np.random.default_rng(1).normal(size=(3, 300))[truth]
    table = decode(values, truth, image=range(90), decoder=decoder, neighbours=1, splits=1).table
    test = np.isin(np.arange(90), table["image"].astype(int))
    pipeline = make_pipeline(StandardScaler(), peer).fit(values[~test], truth[~test])
    np.testing.assert_array_equal(table["response"].astype(int), pipeline.predict(values[test]))
    if decoder == "logistic":
        expected = pipeline.predict_proba(values[test])
        np.testing.assert_allclose(table[["0", "1", "2"]], expected, atol=2e-3)


def test_the_correlation_decoder_picks_the_best_correlated_class_mean():
    values, truth = noise(3, 30, 8)
    table = decode(values, truth, image=range(90), decoder="correlation", splits=1).table
    test = np.isin(np.arange(90), table["image"].astype(int))
    scaled = (values - values[~test].mean(axis=0)) / values[~test].std(axis=0)
    means = [scaled[~test & (truth == code)].mean(axis=0) for code in range(3)]
    best = np.corrcoef(scaled[test], means)[:-3, -3:].argmax(axis=1)
    np.testing.assert_array_equal(table["response"].astype(int), best)


@pytest.mark.parametrize("decoder", ["linear-svm", "rbf-svm", "correlation"])
@pytest.mark.parametrize("classes", [2, 4])
def test_scores_become_probabilities_as_confident_as_they_are_right(decoder, classes):
    values, truth = noise(classes, 120, 600)
    values += 0.1 * np.random.default_rng(1).normal(size=(classes, 600))[truth]
    held_out = decode(values, truth, image=range(len(truth)), decoder=decoder, splits=2)
    confidence = held_out.table.select_dtypes("number").max(axis=1).mean()
    assert 0.5 < held_out.accuracy < 0.95
    assert confidence == pytest.approx(held_out.accuracy, abs=0.1)


def test_tied_votes_make_no_sink_of_the_first_class():
    values, truth = noise(8, 100, 2)
    table = decode(values, truth, image=range(800), decoder="neighbours", neighbours=2).table
    assert table["response"].value_counts(normalize=True).max() < 0.15


@pytest.mark.parametrize(("train_per_class", "splits"), [(None, 2), (8, 5)])
def test_every_image_takes_its_turn_at_being_held_out(train_per_class, splits):
    values, truth = noise(3, 10, 4)
    table = decode(
        values, truth, image=range(30), train_per_class=train_per_class, splits=splits
    ).table
    assert sorted(table["image"].astype(int)) == list(range(30))
    assert table["subject"].nunique() == splits


def test_training_on_one_condition_tests_them_all():
    values, truth = noise(2, 20, 3)
    values[truth == 1] += 5
    table = decode(
        np.vstack([values, 5 - values]),
        np.tile(truth, 2),
        image=np.tile(range(40), 2),
        condition=np.repeat(["upright", "mirrored"], 40),
        train_conditions=["upright"],
    ).summary()
    assert dict(zip(table["condition"], table["accuracy"], strict=True)) == {
        "upright": 1,
        "mirrored": 0,
    }


def test_the_seed_sets_the_answer_and_the_threads_do_not(digits):
    def answer(rng, jobs):
        options = {"splits": 3, "rng": rng, "workers": Workers(jobs=jobs)}
        return decode(*digits, image=range(400), decoder="linear-svm", **options).table

    first = answer(0, 1)
    pd.testing.assert_frame_equal(answer(0, 3), first, check_exact=True)
    assert not answer(1, 1)["image"].equals(first["image"])


def test_held_out_probabilities_are_read_back_with_the_split_as_subject(digits, tmp_path):
    held_out = decode(*digits, image=range(400), splits=2, system="pixels", experiment="digits")
    held_out.save(tmp_path / "decoded.csv")
    for source in (held_out.table, tmp_path):
        trials = read_trials(source)
        (read,) = trials.probabilities
        assert (read.system, read.experiment) == ("pixels", "digits")
        assert set(read.rows["subject"]) == {"split-1", "split-2"}
        np.testing.assert_allclose(read.values, held_out.table[list(read.labels)], rtol=1e-5)
        assert len(trials.table) == len(held_out.table)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": None}, "repeats"),
        ({"image": range(5)}, "image has the shape"),
        ({"decoder": "forest"}, "logistic"),
        ({"train_per_class": 6}, "has 6"),
        ({"test_images": ["absent"]}, "absent"),
        ({"test_images": range(5)}, "has 1"),
        ({"decoder": "neighbours", "neighbours": 7}, "6 training rows"),
        ({"truth": ["a"] * 12}, "two classes"),
        ({"truth": ["image"] * 6 + ["text"] * 6}, "cannot be called"),
        ({"features": np.full((12, 2), np.nan)}, "missing"),
    ],
)
def test_wrong_calls_are_explained(changes, message):
    values, truth = noise(2, 6, 2)
    with pytest.raises(InputError, match=message):
        decode(**{"features": values, "truth": truth, "image": range(12)} | changes)
