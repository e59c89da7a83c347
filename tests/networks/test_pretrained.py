"""Published weights on the stimuli that people saw."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from errshape import analyze, networks, read_trials
from errshape.networks import SIXTEEN
from errshape.study.debiasing import with_debiased

MODEL = "resnet18.a1_in1k"
FOLDERS = {"edge": "edges", "silhouette": "filled-silhouettes"}


@pytest.fixture(scope="module")
def predictions(stimuli_folder):
    pytest.importorskip("timm")
    return {
        experiment: networks.classify(MODEL, stimuli_folder / folder, experiment=experiment)
        for experiment, folder in FOLDERS.items()
    }


@pytest.mark.parametrize(
    ("experiment", "mean", "total"), [("edge", 43, 47), ("silhouette", 74, 65)]
)
def test_the_known_counts(predictions, experiment, mean, total):
    assert predictions[experiment].correct == pytest.approx(mean, abs=2)
    table = predictions[experiment].table
    sums = table[list(SIXTEEN)] * [len(outputs) for outputs in SIXTEEN.values()]
    assert (sums.idxmax(axis=1) == table["truth"]).sum() == pytest.approx(total, abs=2)


def test_the_saved_trials_join_the_humans(predictions, zoo_folder, tmp_path):
    people = {name: sorted((zoo_folder / name).glob("*subject*")) for name in FOLDERS}
    for experiment, made in predictions.items():
        made.save(tmp_path / f"{experiment}.csv")
    results = analyze([tmp_path, *people["edge"], *people["silhouette"]], draws=99)
    ours = results.tables["consistency"].query("system == @MODEL")
    values = ours.set_index(["experiment", "metric"])["value"]
    for experiment, files in people.items():
        table = predictions[experiment].table
        right = (table["truth"] == table["response"]).set_axis(table["image"].str.split("/").str[1])
        kappas = [
            cohen_kappa_score(
                trials["category"] == trials["object_response"],
                right[trials["imagename"].str.split("_").str[-1]],
            )
            for trials in map(pd.read_csv, files)
        ]
        assert values[experiment, "error_consistency"] == pytest.approx(np.mean(kappas))
        assert np.isfinite(values[experiment]["I1c"])


def test_taking_the_bias_out_recovers_the_edges(predictions):
    table = with_debiased(read_trials(predictions["edge"].table)).table
    debiased = table[table["system"] == f"{MODEL}+debiased"]
    assert (debiased["truth"].astype(str) == debiased["response"].astype(str)).sum() >= 72


def few(stimuli_folder, target, names, each):
    """The first silhouettes of some classes. ``names`` maps each class to its new folder."""
    for name, folder in names.items():
        (target / folder).mkdir()
        for number in range(1, each + 1):
            image = stimuli_folder / "filled-silhouettes" / name / f"{name}{number}.png"
            shutil.copy(image, target / folder)
    return target


@pytest.mark.slow
def test_siglip_2_names_silhouettes_however_the_folders_are_spelt(stimuli_folder, tmp_path):
    pytest.importorskip("transformers")
    names = {"cat": "Cat", "bicycle": "BICYCLE", "bottle": "Wine_bottle", "elephant": "n02504458"}
    images = few(stimuli_folder, tmp_path, names, 2)
    assert networks.classify("google/siglip2-base-patch16-224", images).correct == 8


@pytest.mark.slow
def test_dinov2_tells_silhouettes_apart_through_a_decoder(stimuli_folder, tmp_path):
    pytest.importorskip("transformers")
    images = few(stimuli_folder, tmp_path, {"bicycle": "bicycle", "bottle": "bottle"}, 5)
    assert networks.classify("facebook/dinov2-small", images).correct >= 9
