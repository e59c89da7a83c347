"""A torch module or a callable, with the way in which images must be shown to it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from itertools import chain, islice
from typing import Any, Literal

import numpy as np
from PIL import Image

from errshape.data import Floats
from errshape.data.arrays import LUMINANCE, as_array
from errshape.errors import InputError, first_line, needs_extra
from errshape.networks.classes import SIXTEEN
from errshape.networks.images import as_pixels, fitted
from errshape.networks.loading import load_model
from errshape.networks.own_code import names_code, own_model
from errshape.networks.retina import retinal_sample
from errshape.networks.stimuli import Shown, Stimuli
from errshape.parallel import Workers
from errshape.version import __version__

with needs_extra("networks"):
    import torch

Model = str | os.PathLike[str] | Callable[[torch.Tensor], object]
Normalise = Literal["imagenet", "none"] | tuple[Sequence[float], Sequence[float]]

NORMALISATIONS = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "none": ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
}
RECORDED = ["architecture", "tag", "weights_sha256", "config_sha256", "blue_first"]
RECORDED += ["prompts", "tokens_sha256"]
"""What a named model's description adds to the record of a run."""


class Network:
    """A model with its input's size and normalisation, on its device. See `classify`."""

    def __init__(
        self,
        model: Model,
        *,
        normalise: Normalise | None = None,
        size: int | tuple[int, int] | None = None,
        crop: float = 1.0,
        retina: bool = False,
        device: str | None = None,
        prompt: str | Iterable[str] = (),
        classes: Iterable[str] = tuple(SIXTEEN),
    ) -> None:
        if not 0 < crop <= 1:
            raise InputError(f"`crop=` is the share of each side to keep, at most 1; not {crop:g}.")
        self.name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
        self.is_checkpoint = is_checkpoint(model)
        self.model: Any = model
        if isinstance(model, str | os.PathLike) and self.is_checkpoint:
            self.model = load_model(model, prompt=prompt, classes=classes)
        elif self.name is not None:
            self.model = own_model(self.name)
        if not callable(self.model):
            raise InputError(f"A model is a name, a folder or a callable, not {type(self.model)}.")
        # Convolutions run twice as fast with channels last, but x.view() outside timm fails on it.
        self.layout = torch.contiguous_format
        if self.is_checkpoint and hasattr(self.model, "forward_head"):
            self.layout = torch.channels_last
            self.model.to(memory_format=self.layout)
        self.description: dict[str, Any] = getattr(self.model, "pretrained_cfg", {})
        self.mean, self.std = _normalisation(normalise, self.description)
        self.shape = _shape(size, self.description)
        self.interpolation = self.description.get("interpolation", "bicubic")
        self.crop, self.retina = crop, retina
        if retina and self.shape[0] != self.shape[1]:
            raise InputError(f"The retina makes square images, but the size is {self.shape}.")
        own = self._tensors()
        self.home = own[0].device if own else None
        self.dtype = next((t.dtype for t in own if t.is_floating_point()), torch.float32)
        self.device = _device(device, self.home)
        # Whole rows, since NumPy is slow to broadcast over an axis of three.
        self._shift = np.tile(self.mean, (self.shape[1], 1)).astype(np.float32)
        self._scale = np.tile(self.std, (self.shape[1], 1)).astype(np.float32)

    def choices(self) -> dict[str, Any]:
        described: dict[str, Any] = {}
        if self.is_checkpoint:
            library = "timm" if hasattr(self.model, "forward_head") else "transformers"
            described = {key: self.description[key] for key in RECORDED if key in self.description}
            described[library] = version(library)
        return {
            "errshape": __version__,
            "torch": str(torch.__version__),
            "pillow": version("pillow"),
            "model": self.name or getattr(self.model, "__name__", type(self.model).__name__),
            **described,
            "device": str(self.device),
            "size": list(self.shape),
            "crop": self.crop,
            "interpolation": self.interpolation,
            "retina": self.retina,
            "normalisation": {"mean": self.mean, "std": self.std},
        }

    @property
    def has_head(self) -> bool:
        return getattr(self.model, "num_classes", None) != 0

    def features(self, images: torch.Tensor) -> Any:
        """What the classifier of a timm or transformers model receives, or any other's output."""
        if hasattr(self.model, "forward_head"):
            return self.model.forward_head(self.model.forward_features(images), pre_logits=True)
        return getattr(self.model, "features_of", self.model)(images)

    def batches(
        self,
        stimuli: Stimuli,
        forward: Callable[[torch.Tensor], Any],
        batch_size: int,
        workers: Workers,
        stage: str,
    ) -> Iterator[tuple[list[Shown[Any]], Floats]]:
        """Each batch of stimuli with ``forward`` of it. Use inside `evaluating`."""
        if batch_size < 1:
            raise InputError(f"`batch_size=` must be at least 1, not {batch_size}.")
        shown = stimuli.shown(self._prepared, workers, stage, ahead=batch_size)
        while batch := list(islice(shown, batch_size)):
            images = torch.from_numpy(np.stack([one.value for one in batch])).permute(0, 3, 1, 2)
            images = images.to(self.device, self.dtype).contiguous(memory_format=self.layout)
            yield batch, as_rows(forward(images), len(batch))

    @contextmanager
    def evaluating(self, workers: Workers) -> Iterator[None]:
        """Evaluation mode on the chosen device. The user's module is handed back as it was."""
        with ExitStack() as restore:
            if workers.jobs is not None:
                restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(workers.jobs)
            if isinstance(self.model, torch.nn.Module):
                for part in self.model.modules():
                    restore.callback(setattr, part, "training", part.training)
                self.model.eval()
                if self.home not in (None, self.device):
                    restore.callback(self.model.to, self.home)
                    self.model.to(self.device)
            # Not inference mode: tensors that a module caches there break its later training.
            with torch.no_grad():
                yield

    def _prepared(self, image: Image.Image) -> Floats:
        values = as_pixels(
            fitted(image, self.shape, crop=self.crop, interpolation=self.interpolation)
        )
        if len(self.mean) == 1:
            values = (values @ LUMINANCE.astype(np.float32))[..., None]
        if self.retina:
            values = retinal_sample(values)
        values -= self._shift
        values /= self._scale
        return values

    def _tensors(self) -> list[torch.Tensor]:
        if not isinstance(self.model, torch.nn.Module):
            return []
        return list(chain(self.model.parameters(), self.model.buffers()))


def is_checkpoint(model: Model) -> bool:
    """Whether the model is named by its files, and is not the user's own code."""
    return isinstance(model, os.PathLike) or (isinstance(model, str) and not names_code(model))


def _normalisation(
    normalise: Normalise | None, description: dict[str, Any]
) -> tuple[list[float], list[float]]:
    if normalise is None:
        pair: Any = (description.get("mean"), description.get("std"))
    else:
        pair = NORMALISATIONS.get(normalise) if isinstance(normalise, str) else normalise
    try:
        values = np.array(pair, float).reshape(2, -1)
    except (TypeError, ValueError):
        values = np.empty((2, 0))
    if values.shape[1] not in (1, 3) or not np.isfinite(values).all() or values[1].min() <= 0:
        raise InputError(
            "Say how this model's input is normalised: `normalise='imagenet'` (torchvision's "
            "models), `normalise='none'` (values from 0 to 1), or in Python (mean, std) with "
            "three values each for RGB and one for grey."
        )
    return values[0].tolist(), values[1].tolist()


def _shape(size: int | tuple[int, int] | None, description: dict[str, Any]) -> tuple[int, int]:
    sides = description.get("input_size", (3, 224, 224))[1:] if size is None else size
    height, width = map(int, np.broadcast_to(sides, 2))
    if min(height, width) < 1:
        raise InputError(f"`size=` must be at least 1 pixel, not {size}.")
    return height, width


def _device(name: str | None, home: torch.device | None) -> torch.device:
    """A GPU where there is one, but only for a module: a plain function cannot be moved."""
    if name is None:
        if home is None or home.type != "cpu":
            return home or torch.device("cpu")
        if torch.cuda.is_available():
            name = "cuda"
        else:
            name = "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = first_line(error)
        raise InputError(f"The device '{name}' cannot be used ({reason}). Try 'cpu'.") from error


def as_rows(output: Any, images: int) -> Floats:
    """A model's answer as an array with the images on its first axis."""
    output = getattr(output, "logits", output)
    if isinstance(output, torch.Tensor):
        output = as_array(output if output.dtype == torch.float64 else output.float(), "output")
    if isinstance(output, np.ndarray) and output.ndim == 1 and images == 1:
        output = output[None]  # squeezed by the model
    if not isinstance(output, np.ndarray) or output.shape[:1] != (images,):
        got = f"the shape {output.shape}" if hasattr(output, "shape") else type(output).__name__
        raise InputError(
            f"For {images} images the model gave {got}, not a tensor with a row for each. "
            "Wrap it in a function that picks the tensor."
        )
    return output
