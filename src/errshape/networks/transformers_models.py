"""Classifiers, zero-shot models and backbones of transformers, as modules that take images."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from PIL import Image

from errshape.data import listed
from errshape.errors import InputError, first_line, needs_extra
from errshape.hashing import json_hash
from errshape.networks.checkpoint import Checkpoint
from errshape.networks.prompts import PROMPT, class_texts

with needs_extra("networks"):
    import torch
    import transformers
    from torch.nn.functional import normalize
    from transformers.models.auto import modeling_auto

TEXTS_AT_ONCE = 64
_WITHOUT_HEAD = ("Model", "ForPreTraining", "ForMaskedImageModeling")
# Settings by which a config.json has transformers fetch code, or open other weights.
_FOREIGN = ("auto_map", "implementation", "quantization_config", "transformers_weights")


class Backbone(torch.nn.Module):
    """A model without a head. Its features are its pooled output, or the mean over positions."""

    num_classes = 0

    def __init__(self, model: Any, description: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.pretrained_cfg = model, description

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.features_of(images)

    def features_of(self, images: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=self.ordered(images))
        for name in ("image_embeds", "pooler_output"):
            if getattr(output, name, None) is not None:
                return getattr(output, name).flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=1 if states.ndim == 3 else (2, 3))

    def ordered(self, images: torch.Tensor) -> torch.Tensor:
        return images.flip(1) if self.pretrained_cfg["blue_first"] else images


class Classifier(Backbone):
    """Its features are what its head receives, or the mean over its heads, as in timm."""

    def __init__(self, model: Any, description: dict[str, Any]) -> None:
        names = [name for _, name in sorted(model.config.id2label.items())]
        super().__init__(
            model, description | ({} if "LABEL_0" in names else {"label_names": names})
        )
        self.num_classes = len(names)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=self.ordered(images)).logits

    def features_of(self, images: torch.Tensor) -> torch.Tensor:
        # A distilled model has two heads, and DeiT gives each a token of its own. So the heads are
        # found by what they return: something of the logits' shape.
        received: list[torch.Tensor] = []

        def note(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...], output: Any) -> None:
            if inputs and getattr(output, "shape", None) == (len(images), self.num_classes):
                received.append(inputs[0].flatten(1))

        *_, last = (part for part in self.modules() if isinstance(part, torch.nn.Linear))
        deepest: list[torch.Tensor] = []  # for a model such as Perceiver, whose head is not a child
        with ExitStack() as hooks:
            hooks.enter_context(last.register_forward_pre_hook(lambda _, x: deepest.append(x[0])))
            for part in self.model.children():
                if any(isinstance(each, torch.nn.Linear) for each in part.modules()):
                    hooks.enter_context(part.register_forward_hook(note))
            self.forward(images)
        return torch.stack(received or deepest).mean(dim=0)


class ZeroShot(Backbone):
    """It scores an image by its cosine with the mean of each class's prompts."""

    def __init__(self, model: Any, description: dict[str, Any], tokens: dict[str, Any]) -> None:
        super().__init__(model, description)
        self.num_classes, self.tokens = len(description["label_names"]), tokens
        self.texts: torch.Tensor | None = None

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if self.texts is None:
            self.texts = self._class_embeddings(images.device)
        model = self.model
        scale = model.logit_scale.exp() if hasattr(model, "logit_scale") else 1 / model.temperature
        return scale * normalize(self.features_of(images)) @ self.texts.to(images).T

    @torch.no_grad()
    def _class_embeddings(self, device: torch.device) -> torch.Tensor:
        pieces = (ids.to(device).split(TEXTS_AT_ONCE) for ids in self.tokens.values())
        batches = (dict(zip(self.tokens, each, strict=True)) for each in zip(*pieces, strict=True))
        texts = torch.cat([self.model.get_text_features(**each).pooler_output for each in batches])
        return normalize(normalize(texts).unflatten(0, (self.num_classes, -1)).mean(dim=1))

    def features_of(self, images: torch.Tensor) -> torch.Tensor:
        return self.model.get_image_features(pixel_values=self.ordered(images)).pooler_output


def from_transformers(
    checkpoint: Checkpoint,
    settings: dict[str, Any],
    prompt: str | Iterable[str],
    classes: Iterable[str],
) -> Backbone:
    """``settings`` is the checkpoint's config.json."""
    settings = _own(settings)
    kind, name = _architecture(checkpoint, settings)
    with _quietly():
        description = _input(checkpoint) | {"architecture": name}
        config = transformers.AutoConfig.for_model(**settings)
        if kind is not ZeroShot:
            return kind(_built(checkpoint, name, config), description)
        labels = list(classes)
        prompts = [prompt] if isinstance(prompt, str) else list(prompt) or [PROMPT]
        tokens = _tokens(checkpoint, config, class_texts(labels, prompts))
        ids = json_hash({name: each.tolist() for name, each in tokens.items()})
        description |= {"label_names": labels, "prompts": prompts, "tokens_sha256": ids}
        return ZeroShot(_built(checkpoint, name, config), description, tokens)


def _own(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that describe the architecture, at every depth."""
    if str(settings.get("model_type")).startswith("timm"):
        raise InputError("This model wraps one of timm's. Give that model's own timm name.")
    return {
        key: _own(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not key.endswith(_FOREIGN)
    }


def _architecture(checkpoint: Checkpoint, settings: dict[str, Any]) -> tuple[type[Backbone], str]:
    """The kind of model, and the class of transformers that holds its weights."""
    family = settings.get("model_type", "")
    if family not in modeling_auto.MODEL_MAPPING_NAMES:
        raise InputError(
            f"{checkpoint.place} is of the type '{family}', which transformers "
            f"{transformers.__version__} does not have, and a repository's own code is never run. "
            "If you trust it, load it yourself and give it as MODULE:FUNCTION."
        )
    name = (settings.get("architectures") or [modeling_auto.MODEL_MAPPING_NAMES[family]])[0]
    zero_shot = modeling_auto.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING_NAMES.get(family)
    if name == zero_shot and hasattr(getattr(transformers, name), "get_image_features"):
        return ZeroShot, name
    if "ForImageClassification" in name and hasattr(transformers, name):
        return Classifier, name
    # The image half of a zero-shot model.
    if name.endswith(("VisionModel", "VisionModelWithProjection")) and hasattr(transformers, name):
        return Backbone, name
    if name.endswith(_WITHOUT_HEAD) and family in modeling_auto.MODEL_FOR_IMAGE_MAPPING_NAMES:
        return Backbone, modeling_auto.MODEL_FOR_IMAGE_MAPPING_NAMES[family]
    raise InputError(
        f"{checkpoint.place} is a {name}, and not an image classifier, a zero-shot model such as "
        "CLIP or an image backbone. To use it as one, wrap it and give it as MODULE:FUNCTION."
    )


def _input(checkpoint: Checkpoint) -> dict[str, Any]:
    """The size and the normalisation, from what the model's processor makes of plain colours.

    The processor itself is not used on stimuli, since many crop away their edges.
    """
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(
            checkpoint.place, revision=checkpoint.revision, trust_remote_code=False
        )
    except OSError as error:
        raise InputError(
            f"{checkpoint.place} gave no preprocessor_config.json or processor_config.json "
            f"({first_line(error)[:80]}). They hold the input's size and normalisation: save the "
            "model's processor beside it, with save_pretrained."
        ) from error
    colours = [Image.new("RGB", (224, 224), colour) for colour in ("black", "white", "blue")]
    pixels = processor(colours, return_tensors="pt")["pixel_values"].double().numpy()
    if pixels.ndim != 4:
        raise InputError(
            f"{checkpoint.place} takes patches or frames, and not whole images of one size. Use "
            "a fixed-resolution variant, or wrap it and give it as MODULE:FUNCTION."
        )
    _, _, height, width = pixels.shape
    black, white, blue = pixels[:, :, height // 2, width // 2]
    blue_first = bool(blue[0] != black[0])
    mean, std = np.round([-black / (white - black), 1 / (white - black)], 6) + 0.0
    order = slice(None, None, -1 if blue_first else 1)
    return {
        "input_size": (3, height, width),
        "mean": mean[order].tolist(),
        "std": std[order].tolist(),
        "blue_first": blue_first,
        "interpolation": Image.Resampling(getattr(processor, "resample", 3)).name.lower(),
    }


def _tokens(checkpoint: Checkpoint, config: Any, texts: list[str]) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        checkpoint.place, revision=checkpoint.revision, config=config, trust_remote_code=False
    )
    length = min(tokenizer.model_max_length, config.text_config.max_position_embeddings)
    padding = "longest"
    if config.model_type.startswith("siglip"):
        # It was trained on lower case, padded to the full length, and needs both.
        texts, padding = [text.lower() for text in texts], "max_length"
    tokens = tokenizer(texts, padding=padding, max_length=length, truncation=True)
    if len(set(map(tuple, tokens["input_ids"]))) < len(set(texts)):
        raise InputError(
            f"The tokenizer of {checkpoint.place} cannot tell the classes' prompts apart. "
            "Check that its files are there, or shorten `prompt=`."
        )
    return {name: torch.tensor(ids) for name, ids in tokens.items()}


def _built(checkpoint: Checkpoint, name: str, config: Any) -> torch.nn.Module:
    if hasattr(config, "mask_ratio"):  # A masked autoencoder would hide most of each image.
        config.mask_ratio = 0.0
    # Given no place, transformers opens no file.
    model, report = getattr(transformers, name).from_pretrained(
        None,
        config=config,
        state_dict=checkpoint.weights(),
        dtype=torch.float32,
        output_loading_info=True,
    )
    missing = sorted(report["missing_keys"])
    if missing and all(key.startswith("pooler.") for key in missing):
        model.pooler = None  # Many backbones come without this layer, which would be random.
    elif missing:
        raise InputError(f"{checkpoint.place} has no weights for {listed(missing, 3)}.")
    return model


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the library's progress bars and its reports of what is checked here."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
