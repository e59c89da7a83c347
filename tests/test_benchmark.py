"""`benchmark`, on stand-in images whose colour is the answer that a published network gave."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import errshape
from errshape import InputError, benchmark
from errshape.networks import SIXTEEN
from errshape.reproduce.leaderboard import PUBLISHED, SHAPE_BIAS

torch = pytest.importorskip("torch")

NAMES = list(SIXTEEN)
OWN = {"normalise": "none", "size": 1, "classes": NAMES, "jobs": 1}


class Echo(torch.nn.Module):
    """It answers the class whose number is in one channel, and counts its images."""

    def __init__(self, channel=0):
        super().__init__()
        self.channel, self.seen = channel, 0

    def forward(self, images):
        self.seen += len(images)
        return -(255 * images[:, self.channel, 0] - torch.arange(16)).abs()


def stand_ins(zoo, folder, experiments):
    """Laid out as model-vs-human's archives are. Red is ResNet-50's answer, and green CLIP's."""
    for name in experiments:
        resnet, clip = (
            pd.read_csv(zoo / name / f"{name}_{model}_session-1.csv").set_index("imagename")
            for model in ("resnet50", "clip")
        )
        for image, row in resnet.iterrows():
            path = (
                folder / name / ("dnn/session-1" if "_dnn_" in image else row["category"]) / image
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            answers = row["object_response"], clip["object_response"][image]
            Image.new("RGB", (1, 1), (*map(NAMES.index, answers), 0)).save(path)
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRSHAPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def scores_only(monkeypatch):
    """The leaderboard without the other steps of an analysis."""
    from errshape.study.leaderboard import leaderboard

    def run_study(trials, *_):
        board = leaderboard(trials, "humans").set_index("system")
        return errshape.Results({"leaderboard": board}, (), {"notes": trials.notes})

    monkeypatch.setattr("errshape.benchmarking.run_study", run_study)


@pytest.fixture
def edges(zoo_folder, tmp_path):
    """Options for a benchmark on the edges, against people and two networks."""
    (data := tmp_path / "data" / "edge").mkdir(parents=True)
    for pattern in ("*subject-0[1-4]*", "*_clip_*", "*_resnet50_*"):
        for path in (zoo_folder / "edge").glob(pattern):
            shutil.copy(path, data)
    return OWN | {"stimuli": stand_ins(zoo_folder, tmp_path / "s", ["edge"]), "data": data.parent}


@pytest.mark.slow
def test_a_users_model_meets_the_published_row_on_all_17_sets(zoo_folder, tmp_path, scores_only):
    names = [path.name for path in zoo_folder.iterdir()]
    stimuli = stand_ins(zoo_folder, tmp_path / "s", names)
    models = {"resnet50": Echo(0), "clip": Echo(1)}
    results = benchmark(models, stimuli=stimuli, data=zoo_folder, batch_size=512, **OWN)
    for name, published in PUBLISHED.items():
        row = results.tables["leaderboard"].loc[f"{name} (yours)"]
        assert row["experiments"] == 17
        assert row[list(published)].to_dict() == pytest.approx(published, abs=1e-3)
        assert row["shape_bias"] == pytest.approx(SHAPE_BIAS[name], abs=5e-5)
    assert results.run["notes"] == ()


@pytest.mark.slow
def test_the_command_writes_a_stored_analysis(edges, errshape_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("from tests.test_benchmark import Echo")
    (tmp_path / "classes.json").write_text(pd.Series(NAMES).to_json(orient="values"))
    status, printed = errshape_cli(
        *("benchmark", "mine.py:Echo", "--out", "out", "--normalise", "none", "--size", 1),
        *("--classes", "classes.json", "--stimuli", edges["stimuli"], "--data", edges["data"]),
        *("--jobs", 1),
    )
    assert status == 0, printed
    assert "mine.py:Echo: error consistency" in printed
    results = errshape.load("out")
    assert results.run["options"]["highlight"] == ["mine.py:Echo"]
    board = pd.read_csv("out/leaderboard.csv").set_index("system")
    columns = ["accuracy", "error_consistency", "error_consistency_low", "mean_rank"]
    np.testing.assert_allclose(board.loc["mine.py:Echo", columns], board.loc["resnet50", columns])
    assert np.isnan(board["mean_rank"]["mine.py:Echo+debiased"])
    assert len(errshape.read_trials("out/trials").table) == 160
    assert "The leaderboard" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_checkpoint_runs_again_only_if_something_changed(edges, tmp_path, scores_only, cache):
    timm, folder = pytest.importorskip("timm"), tmp_path / "model"
    overlay = {"input_size": (3, 8, 8)}
    model = timm.create_model("test_resnet", num_classes=16, pretrained_cfg_overlay=overlay)
    options = {name: edges[name] for name in ("stimuli", "data", "jobs")}

    def runs(labels=NAMES, **changes):
        stages = set()
        timm.models.save_for_hf(model, folder, {"label_names": labels}, safe_serialization=True)
        benchmark(folder, progress=lambda stage, *_: stages.add(stage), **options | changes)
        return f"{folder}, edge" in stages or f"{folder}+sum, edge" in stages

    assert [runs(), runs(), runs(pool="sum"), runs(NAMES[::-1])] == [True, False, True, True]
    Image.new("RGB", (1, 1), (3, 3, 3)).save(edges["stimuli"] / "edge" / "truck" / "truck9.png")
    assert runs()
    for path in (cache / "runs").iterdir():
        path.write_text("damaged")
    assert [runs(), runs()] == [True, False]


def test_a_change_of_own_code_that_a_few_images_do_not_show_counts(edges, scores_only):
    model = Echo()
    before = benchmark(model, **edges).tables["leaderboard"]["accuracy"]
    forward, model.seen = model.forward, 0

    def changed(images):
        model.channel = int(model.seen >= 8)  # the same answers to the check's images
        return forward(images)

    model.forward = changed
    after = benchmark(model, **edges).tables["leaderboard"]["accuracy"]
    assert (before["Echo"], after["Echo"]) == (before["resnet50"], before["clip"])


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda images: images.flatten(1), "3 outputs"),
        (lambda images: images @ torch.ones(7, 16), "fails on images of 1 by 1"),
        (lambda images: torch.full((len(images), 16), torch.nan), "not finite"),
        (Echo(), "same name"),
    ],
)
def test_every_model_is_checked_before_any_runs(edges, bad, message):
    good = Echo()
    with pytest.raises(InputError, match=message):
        benchmark([good, bad], **edges)
    assert good.seen == 8


def test_all_systems_are_scored_on_the_images_that_the_models_saw(edges, scores_only):
    for path in edges["stimuli"].glob("edge/*/*[12].png"):
        path.unlink()
    clip = next(edges["data"].glob("edge/*clip*"))
    pd.read_csv(clip)[:80].to_csv(clip, index=False)
    results = benchmark(Echo(), **edges)
    board = results.tables["leaderboard"]
    assert sorted(board.index) == ["Echo", "humans", "resnet50"]
    pd.testing.assert_series_equal(board.loc["Echo"], board.loc["resnet50"], check_names=False)
    assert "128 of the 160" in results.run["notes"][-2] and "'clip'" in results.run["notes"][-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"experiments": "edgy"}, "edgy"),
        ({"experiments": "edge,sketch"}, "no folder for 'sketch'"),
        ({"experiments": "sketch", "stimuli": None}, "archives of model-vs-human"),
        ({"data": "nowhere"}, "raw-data"),
        ({"prompt": "a {}"}, "zero-shot"),
        ({"classes": [*NAMES[:-1], "lorry"]}, "truck"),
    ],
)
def test_wrong_calls_are_explained(edges, change, message):
    with pytest.raises(InputError, match=message):
        benchmark(Echo(), **edges | change)
