import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from errshape import networks
from errshape.cli.classify import classify_command
from errshape.errors import InputError
from errshape.networks import Perturbation, decode, read_image, retinal_sample, save_perturbed
from errshape.parallel import Workers
from errshape.reading import read_trials

CHANNELS = ["red", "green", "blue"]


def strongest_channel(images):
    return 10 * images.mean(dim=(2, 3))


@pytest.fixture
def classify(torch, colours):
    def run(model=strongest_channel, images=colours, **options):
        defaults = {"classes": CHANNELS, "normalise": "none", "size": 16}
        return networks.classify(model, images, **defaults | options)

    return run


@pytest.fixture
def shown(classify):
    """The tensor that a model is given under some options."""

    def run(**options):
        batches = []

        def model(images):
            batches.append(images.numpy())
            return images.flatten(1)[:, :3]

        classify(model, **options)
        return np.concatenate(batches)

    return run


def test_a_function_gives_decisions_and_probabilities(classify):
    progress = []
    workers = Workers(progress=lambda *step: progress.append(step))
    predictions = classify(batch_size=5, experiment="edge", system="hue", workers=workers)
    table = predictions.table
    assert table.columns.tolist() == [
        *("system", "experiment", "condition", "image", "truth", "response"),
        *CHANNELS,
    ]
    assert table.iloc[0, :6].tolist() == ["hue", "edge", "0", "blue/blue1.png", "blue", "blue"]
    assert predictions.correct == 12
    np.testing.assert_allclose(table[CHANNELS].sum(axis=1), 1)
    assert progress[-1] == ("Classifying", 12, 12)
    pd.testing.assert_frame_equal(classify(batch_size=1).table[CHANNELS], table[CHANNELS])


def test_probabilities_get_no_second_softmax(classify):
    soft = classify(lambda images: strongest_channel(images).softmax(dim=1).numpy())
    assert soft.choices["outputs"] == "probabilities"
    pd.testing.assert_frame_equal(soft.table, classify().table, rtol=1e-5)


def test_the_model_sees_the_image_normalised_and_otherwise_untouched(shown, colours):
    image = read_image(colours / "blue" / "blue1.png")
    expected = (image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    np.testing.assert_allclose(
        shown(normalise="imagenet")[0], expected.transpose(2, 0, 1), atol=1e-5
    )
    grey = (image @ [0.2125, 0.7154, 0.0721] - 0.5) / 2
    np.testing.assert_allclose(shown(normalise=([0.5], [2]))[0], grey[None], atol=1e-6)
    np.testing.assert_allclose(shown(size=8, crop=0.5)[0, 2], image[4:12, 4:12, 2])
    np.testing.assert_allclose(shown(retina=True)[0, 2], retinal_sample(image)[..., 2])


def test_a_perturbation_is_the_saved_stimuli_whatever_the_models_size(classify, colours, tmp_path):
    perturbation = Perturbation("uniform-noise", [0, 0.35], size=16, seed=4)
    table = classify(perturbation=perturbation, size=24).table
    assert set(table["experiment"]) == {"uniform-noise"}
    save_perturbed(colours, tmp_path / "noisy", perturbation)
    saved = classify(
        images=tmp_path / "noisy" / "0.35", experiment="uniform-noise", condition="0.35", size=24
    )
    direct = table[table["condition"] == "0.35"].reset_index(drop=True)
    pd.testing.assert_frame_equal(saved.table, direct)


def test_a_module_is_evaluated_and_handed_back_as_it_was(classify, torch):
    class Viewing(torch.nn.Sequential):
        def forward(self, images):
            return super().forward(images.view(len(images), -1)).squeeze()

    layers = torch.nn.Linear(768, 3), torch.nn.BatchNorm1d(3).eval(), torch.nn.Dropout(0.5)
    model = Viewing(*layers).double()
    first = classify(model, batch_size=11).table
    pd.testing.assert_frame_equal(classify(model).table, first)
    assert [part.training for part in model.modules()] == [True, True, False, True]
    assert "system" not in first  # two checkpoints of one class must not merge


def test_an_unreadable_image_is_recorded_and_costs_no_other(classify, colours, tmp_path):
    whole = classify(perturbation=Perturbation("rotation", size=16)).table
    broken = colours / "green" / "green2.png"
    broken.write_bytes(broken.read_bytes()[:100])
    predictions = classify(perturbation=Perturbation("rotation", size=16))
    rest = whole[whole["image"] != "green/green2.png"].reset_index(drop=True)
    pd.testing.assert_frame_equal(predictions.table, rest)
    predictions.save(tmp_path / "trials.csv")
    record = json.loads((tmp_path / "trials.choices").read_text())
    assert list(record["unreadable"]) == [str(broken)]
    assert record["perturbation"] == Perturbation("rotation", size=16).to_dict()


def test_images_are_not_read_far_ahead_of_the_model(classify, colours):
    def model(images):
        (colours / "red" / "red4.png").unlink(missing_ok=True)
        return strongest_channel(images)

    predictions = classify(model, batch_size=2, workers=Workers(jobs=1))
    assert list(predictions.unreadable) == [str(colours / "red" / "red4.png")]


def test_labels_survive_a_spreadsheet_and_a_folder_reads_as_one_table(classify, colours, tmp_path):
    (colours / "red").rename(colours / "=1+1")
    (colours / "green").rename(colours / "007")
    predictions = classify(classes=["=1+1", "007", "blue"], system="@net")
    predictions.save(tmp_path / "out" / "trials.csv")
    cells = (tmp_path / "out" / "trials.csv").read_text().replace("\n", ",").split(",")
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    trials = read_trials(tmp_path / "out")
    (read,) = trials.probabilities
    assert (read.system, set(read.labels)) == ("@net", {"=1+1", "007", "blue"})
    assert trials.table["truth"].tolist() == trials.table["response"].tolist()
    assert len(trials.table) == 12
    assert not trials.notes


def test_only_an_earlier_table_is_replaced_and_only_whole(classify, tmp_path, monkeypatch):
    target = tmp_path / "out" / "trials.csv"
    classify(system="first").save(target)
    second = classify(system="second")
    second.save(target)
    before = {file: file.read_bytes() for file in target.parent.iterdir()}
    assert b"second" in before[target]

    def fill_the_disk(_table, path, **_):
        path.write_text("system,ima")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
        classify(system="third").save(target)
    assert {file: file.read_bytes() for file in target.parent.iterdir()} == before

    target.write_text("truth,response\nred,blue\n")
    with pytest.raises(InputError, match="another name"):
        second.save(target)
    assert target.read_text() == "truth,response\nred,blue\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalise": None}, "normalise='imagenet'"),
        ({"normalise": ([0, 0], [1, 1])}, "three values"),
        ({"model": lambda images: images}, "layer_features"),
        ({"model": lambda images: {"scores": images}}, "dict"),
        ({"model": lambda images: strongest_channel(images) * np.nan}, r"blue1\.png"),
        ({"model": 3}, "callable"),
        ({"pool": "median"}, "mean"),
        ({"device": "abacus"}, "abacus"),
        ({"batch_size": 0}, "`batch_size=`"),
        ({"crop": 87.5}, "crop"),
        ({"perturbation": "contrast", "condition": "faint"}, "`condition=`"),
    ],
)
def test_wrong_calls_are_explained(classify, options, message):
    with pytest.raises(InputError, match=message):
        classify(**options)


def test_a_layers_features_are_its_output_before_an_activation_in_place(torch, colours):
    torch.manual_seed(0)
    relu = torch.nn.ReLU(inplace=True)
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 16), relu, torch.nn.Flatten(), relu)
    options = {"normalise": "none", "size": 16}
    features = networks.layer_features(model, colours, layer="0", **options)
    image = torch.tensor(read_image(colours / "blue" / "blue1.png")).permute(2, 0, 1)
    np.testing.assert_allclose(features.values[0], model[0](image).detach().ravel(), atol=1e-6)
    assert features.values.min() < 0
    assert decode(features).accuracy == 1
    with pytest.raises(InputError, match="runs 2 times"):
        networks.layer_features(model, colours, layer="1", **options)
    with pytest.raises(InputError, match="no layer 'conv'"):
        networks.layer_features(model, colours, layer="conv", **options)


def test_a_local_model_brings_its_size_normalisation_and_labels(torch, model_folder, colours):
    from safetensors.torch import load_file
    from timm import create_model

    model = create_model("test_resnet", num_classes=3).eval()
    model.load_state_dict(load_file(model_folder / "model.safetensors"))
    image = (read_image(colours / "blue" / "blue1.png", size=32) - [0.1, 0.2, 0.3]) / [
        0.5,
        0.6,
        0.7,
    ]
    with torch.no_grad():
        logits = model(torch.tensor(image).float().permute(2, 0, 1)[None])
        table = networks.classify(model_folder, colours).table
        np.testing.assert_allclose(table[CHANNELS][:1], logits.softmax(dim=1), rtol=1e-5)
        features = networks.layer_features(model_folder, colours).values
        np.testing.assert_allclose(model.fc(torch.tensor(features[:1])), logits, atol=1e-6)


class Touching:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_models_folder_runs_no_code_and_no_pickle(torch, model_folder, tmp_path, monkeypatch):
    ran, pickled = tmp_path / "ran", model_folder / "pytorch_model.bin"
    torch.save(Touching(ran), pickled)
    (model_folder / "hubconf.py").write_text(f"open({str(ran)!r}, 'w').close()")
    config = json.loads((model_folder / "config.json").read_text())
    config["model_args"] = {"checkpoint_path": str(pickled)}
    config["pretrained_cfg"] |= {"file": str(pickled), "custom_load": True}
    (model_folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    assert networks.load_model(model_folder).num_classes == 3
    (model_folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Pickled weights are never loaded"):
        networks.load_model(model_folder)
    assert not ran.exists()


def test_models_that_cannot_be_loaded_are_explained(model_folder):
    with pytest.raises(InputError, match="list_pretrained"):
        networks.load_model("resnot18")
    with pytest.raises(InputError, match=r"resnet18\.a1_in1k"):
        networks.load_model("resnet18.untrained")
    config = json.loads((model_folder / "config.json").read_text())
    config["model_args"] = {"num_classes": 5}
    (model_folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="untrained"):
        networks.load_model(model_folder)
    (model_folder / "model.safetensors").write_text("cut short")
    with pytest.raises(InputError, match="no model that timm"):
        networks.load_model(model_folder)


def test_a_hub_repository_is_asked_for_safetensors_only(torch, monkeypatch):
    asked = []

    def absent(*place, revision):
        asked.append((*place, revision))
        raise FileNotFoundError("no such entry")

    monkeypatch.setattr("errshape.networks.checkpoint.hf_hub_download", absent)
    monkeypatch.setattr("errshape.networks.checkpoint._conversion", lambda _: None)
    for name in ("lab/net@v2", "resnet18.a1_in1k"):
        with pytest.raises(InputError, match="local folder"):
            networks.load_model(name)
    assert asked == [
        ("lab/net", "config.json", "v2"),
        ("timm/resnet18.a1_in1k", "model.safetensors", None),
        ("timm/resnet18.a1_in1k", "model.safetensors.index.json", None),
    ]


def test_the_command_records_its_choices(model_folder, colours, tmp_path, capsys):
    Image.new("RGB", (4, 4)).save(colours / "red" / "drawing.eps")
    out = tmp_path / "trials.csv"
    classify_command(
        str(model_folder), colours, out=out, pool="max", perturb="contrast", levels="1,0.5", seed=7
    )
    table = pd.read_csv(out)
    assert set(table["system"]) == {f"{model_folder}+max"}
    assert table["condition"].tolist() == ["c100", "c50"] * 12
    record = json.loads(out.with_name("trials.choices").read_text())
    assert record["normalisation"] == {"mean": [0.1, 0.2, 0.3], "std": [0.5, 0.6, 0.7]}
    assert (record["pool"], record["perturbation"]["seed"]) == ("max", 7)
    assert record["classes"] == {"red": [0], "green": [1], "blue": [2]}
    assert "drawing.eps" in capsys.readouterr().err


def test_without_torch_the_rest_works_and_the_extra_is_named(colours):
    script = f"""
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("torch", "timm"):
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent)
from errshape import networks
from errshape.errors import MissingExtraError

for name in networks.__all__:
    try:
        getattr(networks, name)
    except MissingExtraError as error:
        assert "'networks' extra" in str(error)
        print(name)
assert networks.decode(networks.pixel_features({str(colours)!r}, size=2)).accuracy == 1
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    needing = "LayerLikeness SinkPenalty classify layer_features layer_likeness load_model"
    assert done.stdout.split() == needing.split()
