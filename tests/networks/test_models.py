"""The kinds of model, each tiny and built from its configuration, against plain transformers."""

import json
import string
import tomllib
from importlib.metadata import requires
from pathlib import Path
from types import SimpleNamespace as Stub

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from PIL import Image

from errshape import networks
from errshape.errors import InputError
from errshape.networks import SIXTEEN, Features, read_image
from errshape.networks.backbones import cross_validated
from errshape.networks.classes import class_map
from errshape.networks.prompts import class_texts
from errshape.parallel import Workers
from tests.reference_data import ROOT

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
checkpoint = pytest.importorskip("errshape.networks.checkpoint")

CLASSES = ["blue", "green", "red"]
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VISION = TINY | {"image_size": 16, "patch_size": 8}
MEAN, STD = [0.1, 0.2, 0.3], [0.5, 0.6, 0.7]


def saved(model, folder, processor=None, **options):
    model.eval().save_pretrained(folder, **options)
    size = {"height": 16, "width": 16}
    default = transformers.ViTImageProcessor(size=size, image_mean=MEAN, image_std=STD)
    (processor or default).save_pretrained(folder)
    return folder


def pixels(colours):
    images = np.stack([read_image(path) for path in sorted(colours.glob("*/*"))])
    return torch.tensor((images - MEAN) / STD).float().permute(0, 3, 1, 2)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def vit():
    torch.manual_seed(0)
    config = transformers.ViTConfig(**VISION, id2label=dict(enumerate(CLASSES)))
    return transformers.ViTForImageClassification(config).requires_grad_(False)


@pytest.mark.parametrize("options", [{}, {"max_shard_size": "4KB"}], ids=["whole", "in shards"])
def test_a_classifier_answers_as_in_plain_transformers(vit, colours, tmp_path, options):
    folder = saved(vit, tmp_path / "vit", **options)
    assert (folder / "model.safetensors").exists() == (not options)
    logits = vit(pixels(colours)).logits
    table = networks.classify(folder, colours).table
    np.testing.assert_allclose(table[CLASSES], logits.softmax(dim=1), rtol=1e-5)
    features = torch.tensor(networks.layer_features(folder, colours).values)
    np.testing.assert_allclose(vit.classifier(features), logits, atol=1e-6)


def test_a_processor_that_puts_blue_first_is_followed(vit, colours, tmp_path):
    processor = transformers.MobileViTImageProcessor(size=16, crop_size=16)
    images = [Image.open(path).convert("RGB") for path in sorted(colours.glob("*/*"))]
    logits = vit.eval()(**processor(images, return_tensors="pt")).logits
    table = networks.classify(saved(vit, tmp_path / "vit", processor), colours).table
    np.testing.assert_allclose(table[CLASSES], logits.softmax(dim=1), rtol=1e-5)


def letter_tokenizer(letters=string.ascii_lowercase):
    words = [*letters, "."]
    words = [*words, *(f"{word}</w>" for word in words), "<|startoftext|>", "<|endoftext|>"]
    return transformers.CLIPTokenizer(vocab={w: n for n, w in enumerate(words)}, merges=[])


TEXT = TINY | {"vocab_size": 56, "bos_token_id": 54, "eos_token_id": 55, "pad_token_id": 0}


@pytest.fixture
def clip():
    torch.manual_seed(0)
    config = transformers.CLIPConfig(text_config=TEXT, vision_config=VISION, projection_dim=8)
    return transformers.CLIPModel(config).requires_grad_(False)


def test_a_zero_shot_model_answers_as_in_plain_transformers(clip, colours, tmp_path, monkeypatch):
    monkeypatch.setattr("errshape.networks.transformers_models.TEXTS_AT_ONCE", 4)
    folder, tokenizer = saved(clip, tmp_path / "clip"), letter_tokenizer()
    with pytest.raises(InputError):
        networks.classify(folder, colours)
    tokenizer.save_pretrained(folder)

    def plain(prompt):
        texts = tokenizer(list(map(prompt.format, CLASSES)), padding=True, return_tensors="pt")
        return clip(**texts, pixel_values=pixels(colours))

    table = networks.classify(folder, colours).table
    expected = plain("a photo of a {}.").logits_per_image.softmax(dim=1)
    np.testing.assert_allclose(table[CLASSES], expected, rtol=1e-4)

    prompts = ["a {} thing", "{} paint"]
    one, other = map(plain, prompts)
    texts = torch.nn.functional.normalize(one.text_embeds + other.text_embeds)
    expected = (clip.logit_scale.exp() * one.image_embeds @ texts.T).softmax(dim=1)
    found = networks.classify(folder, colours, prompt=prompts)
    np.testing.assert_allclose(found.table[CLASSES], expected, rtol=1e-4)
    assert found.choices["prompts"] == prompts
    with pytest.raises(InputError, match="for the class, as in"):
        networks.classify(folder, colours, prompt="a photo")


def test_a_clip_is_read_with_its_processor_and_known_by_its_tokens(clip, colours, tmp_path):
    images = transformers.CLIPImageProcessor(size=16, crop_size=16, image_mean=MEAN, image_std=STD)
    records = []
    for letters in (string.ascii_lowercase, string.ascii_lowercase[::-1]):
        processor = transformers.CLIPProcessor(images, letter_tokenizer(letters))
        folder = saved(clip, tmp_path / "clip", processor)
        assert not (folder / "preprocessor_config.json").exists()
        records.append(networks.classify(folder, colours).choices)
    assert records[0]["normalisation"]["mean"] == pytest.approx(MEAN)
    # `benchmark` files its runs under this record.
    assert [key for key in records[0] if records[0][key] != records[1][key]] == ["tokens_sha256"]
    (folder / "processor_config.json").unlink()
    with pytest.raises(InputError, match="save the model's processor"):
        networks.load_model(folder)


def test_align_divides_by_its_temperature(colours, tmp_path):
    torch.manual_seed(0)
    one_block = {"kernel_sizes": [3], "in_channels": [32], "out_channels": [8], "strides": [1]}
    one_block |= {"num_block_repeats": [1], "expand_ratios": [1], "initializer_range": 0.5}
    config = transformers.AlignConfig(
        text_config=TEXT | {"initializer_range": 1.0},
        vision_config=one_block | {"width_coefficient": 1.0, "depth_coefficient": 1.0},
        projection_dim=8,
        temperature_init_value=0.1,
    )
    align, tokenizer = transformers.AlignModel(config).requires_grad_(False), letter_tokenizer()
    tokenizer.save_pretrained(folder := saved(align, tmp_path / "align"))
    texts = tokenizer([f"{name} paint" for name in CLASSES], padding=True, return_tensors="pt")
    expected = align(**texts, pixel_values=pixels(colours)).logits_per_image.softmax(dim=1)
    table = networks.classify(folder, colours, prompt="{} paint").table
    assert np.ptp(expected.numpy()) > 0.05
    np.testing.assert_allclose(table[CLASSES], expected, rtol=1e-3)


def test_siglip_gets_full_length_texts_from_its_sentencepiece_tokenizer(colours, tmp_path):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(f"a photo of a {name}" for name in CLASSES),
        model_prefix=tmp_path / "pieces",
        model_type="char",
        minloglevel=2,
    )
    tokenizer = transformers.SiglipTokenizer(str(tmp_path / "pieces.model"))
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=TEXT, vision_config=VISION)
    siglip = transformers.SiglipModel(config).requires_grad_(False)
    tokenizer.save_pretrained(folder := saved(siglip, tmp_path / "siglip"))
    prompts = [f"a photo of a {name}." for name in CLASSES]
    texts = tokenizer(prompts, padding="max_length", return_tensors="pt")
    expected = siglip(**texts, pixel_values=pixels(colours)).logits_per_image.softmax(dim=1)
    table = networks.classify(folder, colours).table
    np.testing.assert_allclose(table[CLASSES], expected, rtol=1e-4)


def test_wordnet_ids_go_into_prompts_as_words():
    pytest.importorskip("timm")
    cat, bird, machine = class_texts(["n02123045", "n02012849", "n03126707"], ["a {}"])
    assert cat == "a tabby" and "bird" in bird and "heavy objects" in machine
    for labels, message in [(["n00000001"], "no WordNet id"), (["Cat", "cat"], "same prompt")]:
        with pytest.raises(InputError, match=message):
            class_texts(labels, ["a {}"])


@pytest.mark.parametrize(
    ("name", "output"),
    [("CLIPVisionModel", "pooler_output"), ("CLIPVisionModelWithProjection", "image_embeds")],
)
def test_the_image_half_of_clip_is_a_backbone(name, output, colours, tmp_path):
    model = getattr(transformers, name)(transformers.CLIPVisionConfig(**VISION))
    found = networks.layer_features(saved(model.requires_grad_(False), tmp_path / "half"), colours)
    np.testing.assert_allclose(found.values, model(pixels(colours))[output], atol=1e-5)


def test_a_distilled_deit_gives_the_mean_of_both_heads_tokens(colours, tmp_path):
    config = transformers.DeiTConfig(**VISION, num_labels=3)
    model = transformers.DeiTForImageClassificationWithTeacher(config).requires_grad_(False)
    torch.nn.init.normal_(model.deit.embeddings.distillation_token)
    found = networks.layer_features(saved(model, tmp_path / "deit"), colours)
    tokens = model.deit(pixels(colours)).last_hidden_state
    np.testing.assert_allclose(found.values, tokens[:, :2].mean(dim=1), atol=1e-5)


def test_a_distilled_levit_gives_its_features_before_either_head(colours, tmp_path):
    sizes = {"hidden_sizes": [16] * 3, "num_attention_heads": [1] * 3, "depths": [1] * 3}
    config = transformers.LevitConfig(image_size=16, num_labels=3, **sizes)
    model = transformers.LevitForImageClassificationWithTeacher(config).requires_grad_(False)
    torch.nn.init.normal_(model.classifier_distill.batch_norm.bias)
    found = networks.layer_features(saved(model, tmp_path / "levit"), colours)
    np.testing.assert_allclose(found.values, model.levit(pixels(colours)).pooler_output, atol=1e-5)


@pytest.mark.parametrize(
    ("author", "parent", "loads"),
    [("SFconvertbot", "main", True), ("SFconvertbot", "older", False), ("anyone", "main", False)],
)
def test_safetensors_on_a_pull_request(author, parent, loads, vit, tmp_path, monkeypatch):
    folder = saved(vit, tmp_path / "vit")

    def download(_repository, name, revision):
        if (name, revision) != ("model.safetensors", "refs/pr/7"):
            raise FileNotFoundError(name)
        return folder / name

    def commits(_repository, revision=None):
        return [Stub(commit_id=each) for each in (["new", parent] if revision else ["main"])]

    requests = [Stub(author=author, git_reference="refs/pr/7")]
    hub = Stub(list_repo_commits=commits, get_repo_discussions=lambda *_, **__: requests)
    monkeypatch.setattr(checkpoint, "hf_hub_download", download)
    monkeypatch.setattr(checkpoint, "HfApi", lambda: hub)
    if loads:
        assert checkpoint.Checkpoint("lab/net").weight_files == [folder / "model.safetensors"]
    else:
        with pytest.raises(InputError, match="lab/net@refs/pr/NUMBER"):
            checkpoint.Checkpoint("lab/net").weights()


def test_a_prompt_without_a_zero_shot_model_is_refused(vit, colours, tmp_path):
    with pytest.raises(InputError, match="zero-shot"):
        networks.classify(saved(vit, tmp_path / "vit"), colours, prompt="a {}")


def test_a_backbone_answers_through_a_decoder_and_gets_no_random_layer(colours, tmp_path):
    torch.manual_seed(0)
    model = transformers.ViTModel(transformers.ViTConfig(**VISION), add_pooling_layer=False)
    folder = saved(model.requires_grad_(False), tmp_path / "backbone")
    expected = model(pixels(colours)).last_hidden_state.mean(dim=1)
    np.testing.assert_allclose(networks.layer_features(folder, colours).values, expected, atol=1e-5)
    found = networks.classify(folder, colours)
    assert (found.correct, len(found.table)) == (12, 12)
    assert set(found.table["system"]) == {f"{folder}+decoder"}


def test_missing_weights_are_not_made_up(vit, tmp_path):
    edit_config(folder := saved(vit, tmp_path / "vit"), num_hidden_layers=2)
    with pytest.raises(InputError, match="has no weights for"):
        networks.load_model(folder)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]}, "not an image classifier"),
        ({"model_type": "detr", "architectures": ["DetrForObjectDetection"]}, "not an image"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "mine.Net"}}, "own code is never run"),
        ({"model_type": "timm_wrapper"}, "own timm name"),
    ],
)
def test_other_models_are_refused_before_any_weights_come(config, message, tmp_path, monkeypatch):
    def download(_repository, name, revision):
        assert name == "config.json"
        (tmp_path / name).write_text(json.dumps(config))
        return tmp_path / name

    monkeypatch.setattr("errshape.networks.checkpoint.hf_hub_download", download)
    with pytest.raises(InputError, match=message):
        networks.load_model("lab/net")


def test_a_repository_runs_no_code_and_no_pickle(vit, tmp_path, monkeypatch):
    folder, ran = saved(vit, tmp_path / "vit"), tmp_path / "ran"
    (folder / "mine.py").write_text(f"open({str(ran)!r}, 'w').close()")
    for name in ("adapter_model.bin", "pytorch_model.bin"):
        torch.save(vit.state_dict(), folder / name)
    code = {"AutoConfig": "mine.Config", "AutoModelForImageClassification": "mine.Net"}
    edit_config(folder, auto_map=code, transformers_weights="adapter_model.bin")
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    assert networks.load_model(folder).num_classes == 3
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Pickled weights are never loaded"):
        networks.load_model(folder)
    assert not ran.exists()


@pytest.mark.parametrize(
    ("outputs", "subset", "lacking"),
    [(1001, "imagenet-1k", 0), (11821, "imagenet-12k", 6), (21843, "imagenet-21k-goog", 0)],
)
def test_larger_imagenet_heads_pool_the_same_wordnet_classes(outputs, subset, lacking):
    info = pytest.importorskip("timm.data").ImageNetInfo
    small, large = (
        info().label_names(),
        ["background"] * (outputs == 1001) + info(subset).label_names(),
    )
    for names in (None, large):
        found = class_map(None, ["cat"], outputs, names).outputs
        assert sum(map(len, found.values())) == 207 - lacking
        for name, own in SIXTEEN.items():
            assert {large[n] for n in found[name]} <= {small[n] for n in own}
    with pytest.raises(InputError, match="Nothing says"):
        class_map(None, ["cat"], outputs, large[::-1])


@pytest.mark.parametrize("name", ["mine.py:build", "mine:Net", "mine:model", "mine.py:colour"])
def test_the_users_own_code(name, colours, errshape_cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "import torch\n"
        "def colour(images): return images.mean(dim=(2, 3))\n"
        "class Net(torch.nn.Module):\n"
        "    def forward(self, images): return colour(images)\n"
        "def build(): return Net()\n"
        "model = Net()\n"
    )
    Path("classes.json").write_text('["red", "green", "blue"]')
    call = [colours, "--out", "t.csv", "--classes", "classes.json", "--size", 8]
    assert errshape_cli("classify", name, *call, "--normalise", "none")[0] == 0
    table = pd.read_csv("t.csv")
    assert table["response"].equals(table["truth"]) and set(table["system"]) == {name}
    assert "--normalise imagenet" in errshape_cli("classify", name, *call)[1]
    assert "has no attribute 'other'" in errshape_cli("classify", "mine.py:other", *call)[1]


def decoded(values, names, labels):
    truth = [name.partition("/")[0] for name in names]
    rows = pd.DataFrame({"image": names, "truth": truth, "digest": names})
    features = Features(values=values, rows=rows, experiment="", choices={}, unreadable={})
    return cross_validated(features, labels, Workers(jobs=1)).argmax(axis=1)


def test_the_decoder_never_sees_the_image_that_it_answers():
    names = [f"{label}/{n}.png" for label in "ab" for n in range(50)] * 2
    values = np.tile(np.random.default_rng(0).normal(size=(100, 300)), (2, 1))
    assert np.mean(decoded(values, names, ["a", "b"]) == np.tile(np.arange(100) // 50, 2)) < 0.65


@pytest.mark.parametrize(("shape", "texture", "bias"), [(1, 0, 1), (0, 1, 0), (1, 1, 0.5)])
def test_the_decoder_brings_no_shape_bias_of_its_own(shape, texture, bias):
    rng, labels = np.random.default_rng(0), list("abcd")
    cues = rng.integers(4, size=(600, 2))
    names = [
        f"{labels[s]}/{labels[s]}{rng.integers(10)}-{labels[t]}{rng.integers(3)}.png"
        for s, t in cues
    ]
    values = np.hstack([shape * np.eye(4)[cues[:, 0]], texture * np.eye(4)[cues[:, 1]]])
    answers = decoded(values + rng.normal(0, 0.2, values.shape), names, labels)
    follows = (answers[:, None] == cues)[cues[:, 0] != cues[:, 1]].sum(axis=0)
    assert follows[0] / follows.sum() == pytest.approx(bias, abs=0.1)


def test_our_floor_of_torch_is_one_that_transformers_accepts():
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    floor = next(each for each in ours["networks"] if each.startswith("torch>=")).split(">=")[1]
    theirs = [Requirement(each) for each in requires("transformers")]
    assert {floor in each.specifier for each in theirs if each.name == "torch"} == {True}
