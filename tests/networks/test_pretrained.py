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


@pytest.fixture(scope="module")
def edges(stimuli_folder):
    pytest.importorskip("timm")
    return networks.classify(MODEL, stimuli_folder / "edges", experiment="edge")


def test_the_known_counts(edges):
    assert edges.correct == pytest.approx(43, abs=2)
    table = edges.table
    sums = table[list(SIXTEEN)] * [len(outputs) for outputs in SIXTEEN.values()]
    assert (sums.idxmax(axis=1) == table["truth"]).sum() == pytest.approx(47, abs=2)


def test_the_saved_trials_join_the_humans(edges, zoo_folder, tmp_path):
    people = sorted((zoo_folder / "edge").glob("*subject*"))
    edges.save(tmp_path / "edge.csv")
    results = analyze([tmp_path, *people], draws=99, jobs=1)
    values = results.tables["consistency"].query("system == @MODEL").set_index("metric")["value"]
    table = edges.table
    right = (table["truth"] == table["response"]).set_axis(table["image"].str.split("/").str[1])
    kappas = [
        cohen_kappa_score(
            trials["category"] == trials["object_response"],
            right[trials["imagename"].str.split("_").str[-1]],
        )
        for trials in map(pd.read_csv, people)
    ]
    assert values["error_consistency"] == pytest.approx(np.mean(kappas))
    assert np.isfinite(values["I1c"])


def test_taking_the_bias_out_recovers_the_edges(edges):
    table = with_debiased(read_trials(edges.table)).table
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
