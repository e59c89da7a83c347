"""Pretrained models by name. The code that runs is a library's, never a repository's."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from errshape.errors import ErrshapeError, InputError, first_line, needs_extra
from errshape.hashing import json_hash
from errshape.networks.checkpoint import WEIGHTS, Checkpoint
from errshape.networks.classes import SIXTEEN

with needs_extra("networks"):
    import torch


def load_model(
    model: str | os.PathLike[str],
    *,
    prompt: str | Iterable[str] = (),
    classes: Iterable[str] = tuple(SIXTEEN),
) -> torch.nn.Module:
    """A pretrained model of timm or transformers, ready to evaluate.

    The architecture's code is that of the installed library. Weights are read from safetensors
    files only: left to themselves, both libraries would fall back on pickle files.

    Parameters
    ----------
    model
        A timm name such as ``resnet18.a1_in1k``; a repository on the Hugging Face hub such as
        ``microsoft/resnet-50``, with ``@revision`` if wanted; or a folder with the same files.
    prompt, classes
        For a zero-shot model such as CLIP: a sentence with ``{}`` for the class, by default
        ``a photo of a {}.``, or several to average; and the classes to choose among.

    Returns
    -------
    torch.nn.Module
        It turns images into logits or, where its ``num_classes`` is 0, into features.
        ``pretrained_cfg`` has its input's size and normalisation.

    Examples
    --------
    >>> load_model("resnet18.a1_in1k").num_classes  # doctest: +SKIP
    1000
    """
    checkpoint, timm_name = _locate(model)
    # The description comes first, so that no weights are downloaded for a model that cannot run.
    config = {} if timm_name else checkpoint.json("config.json")
    network: Any
    try:
        if timm_name or "architecture" in config:
            network = _from_timm(checkpoint, timm_name)
        else:
            from errshape.networks.transformers_models import from_transformers

            network = from_transformers(checkpoint, config, prompt, classes)
    except ErrshapeError:
        raise
    except Exception as error:  # each family of models has its own checks, errors and packages
        raise InputError(
            f"{model} is no model that timm or transformers can build from config.json and "
            f"{WEIGHTS} ({first_line(error)}). Load it yourself, and give it as MODULE:FUNCTION."
        ) from error
    network.pretrained_cfg["weights_sha256"] = checkpoint.weights_hash()
    if config:
        network.pretrained_cfg["config_sha256"] = json_hash(config)
    return network.eval()


def _locate(model: str | os.PathLike[str]) -> tuple[Checkpoint, str | None]:
    """The model's files, and its name if it is one of timm's own."""
    text = os.fspath(model)
    folder = Path(text.removeprefix("local-dir:"))
    if (folder / "config.json").is_file() or not isinstance(model, str):
        return Checkpoint(folder), None
    if "/" not in text and (repository := _timm_repository(text)):
        return _on_hub(repository), text
    if folder.exists():
        return Checkpoint(folder), None
    repository = text.removeprefix("hf-hub:")
    if repository.count("/") != 1 or repository[0] in "./":
        raise InputError(
            f"'{text}' is not a folder, a timm model, a hub repository or MODULE:FUNCTION. "
            "timm.list_pretrained() has timm's names, such as resnet18.a1_in1k."
        )
    return _on_hub(repository), None


def _on_hub(repository: str) -> Checkpoint:
    name, _, revision = repository.partition("@")
    return Checkpoint(name, revision or None)


def _timm_repository(name: str) -> str | None:
    with needs_extra("networks"):
        import timm

    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        return None
    try:
        description = timm.get_pretrained_cfg(name)
    except RuntimeError:  # an unknown tag
        description = None
    if description is None or not description.hf_hub_id:
        others = ", ".join(timm.list_pretrained(f"{architecture}.*")) or "none"
        raise InputError(
            f"timm has no weights on the hub for '{name}'. For {architecture} it has: {others}."
        )
    return description.hf_hub_id


def _from_timm(checkpoint: Checkpoint, name: str | None) -> torch.nn.Module:
    with needs_extra("networks"):
        import timm

    name = name or f"local-dir:{checkpoint.file('config.json').parent}"
    # With no source and a state at hand, timm adapts old key names but opens no weights.
    overlay = {"source": "", "state_dict": checkpoint.weights()}
    network: Any = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    description = network.pretrained_cfg
    del description["state_dict"]
    if network.num_classes != description["num_classes"]:
        raise InputError(
            f"{checkpoint.place}: config.json gives both {network.num_classes:,} and "
            f"{description['num_classes']:,} classes, which would leave the last layer untrained."
        )
    return network
