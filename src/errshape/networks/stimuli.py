"""A folder of images with a subfolder for each class, shown one at a time in each condition."""

import hashlib
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from errshape.data import Floats, label_order, label_text, listed
from errshape.errors import InputError
from errshape.hashing import file_hash
from errshape.networks.images import (
    FORMATS,
    UnreadableImageError,
    as_eight_bits,
    as_grey,
    as_pixels,
    fitted,
    open_image,
)
from errshape.networks.perturbations import Perturbation, perturb
from errshape.parallel import Workers, stream
from errshape.reading.geirhos import image_name

Value = TypeVar("Value")

SINGLE_CONDITION_SETS = ("edge", "silhouette", "cue-conflict", "sketch", "stylized")

# An underscore ends the trial's prefix in these names. In any other it is part of the name.
_GEIRHOS_FILE = re.compile(r"(\d{4}_([^_]+_){4}\d\d_)?(n\d{8}_)?[^_]+")


@dataclass(frozen=True, slots=True)
class ImageFile:
    path: str
    truth: str
    name: str
    condition: str | None = None
    """Where the file's name gives one."""


class Shown(NamedTuple, Generic[Value]):
    """What was made of one image in one condition."""

    file: ImageFile
    condition: str
    digest: str
    """Of the file's bytes, so that copies can be told."""
    value: Value


class Stimuli:
    """The images of ``FOLDER/<class>/``, as they are or at each level of a perturbation.

    An archive of model-vs-human has them in ``FOLDER/dnn/session-N/`` instead, and each file's name
    gives its condition and class. ``unreadable`` gathers the files that had to be passed over.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        perturbation: Perturbation | str | None = None,
        *,
        experiment: str | None = None,
        condition: str | None = None,
    ) -> None:
        if isinstance(perturbation, str):
            perturbation = Perturbation(perturbation)
        self.folder = Path(folder)
        sessions = [path for path in sorted(self.folder.glob("dnn/session-*")) if path.is_dir()]
        if sessions and (perturbation is not None or condition is not None):
            raise InputError(f"The names of the files in {folder} give their conditions already.")
        if perturbation is not None and condition is not None:
            raise InputError("A perturbation's levels are the conditions: leave out `condition=`.")
        if experiment is None:
            experiment = perturbation.name if perturbation else ""
            experiment = self.folder.resolve().name if sessions else experiment
        if condition is None:
            condition = "0" if experiment in SINGLE_CONDITION_SETS else ""
        self.perturbation = perturbation
        self.experiment = experiment
        self.conditions = perturbation.conditions if perturbation else (label_text(condition),)
        self.files = _in_sessions(sessions) if sessions else _find(self.folder)
        self.classes = tuple(dict.fromkeys(file.truth for file in self.files))
        self.unreadable = {
            str(path): "in no class's folder"
            for path in _visible(self.folder)
            if path.is_file() and Image.registered_extensions().get(path.suffix.lower()) in FORMATS
        }

    def __len__(self) -> int:
        return len(self.files) * len(self.conditions)

    @cached_property
    def digest(self) -> str:
        """A hash of the files' names and contents."""
        listing = hashlib.sha256()
        for file in self.files:
            content = ""
            with suppress(OSError):
                content = file_hash(Path(file.path))
            listing.update(repr((file.name, file.truth, file.condition, content)).encode())
        return listing.hexdigest()

    def sample(self, size: int) -> "Stimuli":
        """A few of the images, from all over the folder."""
        few = copy(self)
        few.files, few.unreadable = self.files[:: -(-len(self.files) // size)], {}
        return few

    def choices(self) -> dict[str, object]:
        return {
            "images": str(self.folder),
            "perturbation": self.perturbation and self.perturbation.to_dict(),
        }

    def shown(
        self,
        prepare: Callable[[Image.Image], Value],
        workers: Workers | None,
        stage: str = "Features",
        ahead: int = 0,
    ) -> Iterator[Shown[Value]]:
        """``prepare`` of each image in each condition, in order.

        Threads work ``ahead`` images in front of the caller and no further, which bounds memory.
        """
        workers = workers or Workers()
        amplitudes = self._mean_amplitudes(workers)

        def views(file: ImageFile, image: Image.Image) -> list[Value]:
            return [prepare(view) for view in self._views(file, image, amplitudes)]

        for file, digest, values in self._each(views, workers, stage, ahead):
            for condition, value in zip(self.conditions, values, strict=True):
                yield Shown(file, file.condition or condition, digest, value)

    def _views(
        self, file: ImageFile, image: Image.Image, amplitudes: Floats | None
    ) -> Iterator[Image.Image]:
        if self.perturbation is None:
            yield image
            return
        name, grey = self.perturbation.name, _grey(image, self.perturbation.size)
        for level, condition in zip(self.perturbation.levels, self.conditions, strict=True):
            rng = stream(self.perturbation.seed, name, condition, file.name)
            yield as_eight_bits(perturb(grey, name, level, rng=rng, amplitudes=amplitudes))

    def _mean_amplitudes(self, workers: Workers) -> Floats | None:
        if self.perturbation is None or self.perturbation.name != "power-equalisation":
            return None
        size = self.perturbation.size
        total, count = np.zeros((size, size)), 0
        for _, _, amplitudes in self._each(
            lambda _, image: np.abs(np.fft.fft2(_grey(image, size))), workers, "Mean spectrum", 0
        ):
            total += amplitudes
            count += 1
        return total / count

    def _each(
        self,
        work: Callable[[ImageFile, Image.Image], Value],
        workers: Workers,
        stage: str,
        ahead: int,
    ) -> Iterator[tuple[ImageFile, str, Value]]:
        def task(file: ImageFile) -> tuple[str, Value]:
            try:
                content = Path(file.path).read_bytes()
            except OSError as error:
                raise UnreadableImageError(str(error.strerror)) from error
            digest = hashlib.blake2b(content, digest_size=12).hexdigest()
            return digest, work(file, open_image(io.BytesIO(content)))

        total, read = len(self.files), 0
        lead = max(ahead // len(self.conditions), 2 * workers.threads)
        pool = ThreadPoolExecutor(workers.threads)
        try:
            waiting: deque[Future[tuple[str, Value]]] = deque(
                pool.submit(task, file) for file in self.files[:lead]
            )
            for done, file in enumerate(self.files):
                workers.report(stage, done, total)
                if done + lead < total:
                    waiting.append(pool.submit(task, self.files[done + lead]))
                try:
                    digest, value = waiting.popleft().result()
                except UnreadableImageError as error:
                    self.unreadable[file.path] = str(error)
                else:
                    read += 1
                    yield file, digest, value
        finally:
            pool.shutdown(cancel_futures=True)
        workers.report(stage, total, total)
        if not read:
            path, reason = next(reversed(self.unreadable.items()))
            raise InputError(f"No file in {self.folder} is a readable image. {path}: {reason}.")


def path_text(path: Path) -> str:
    """A path for a table, even if its name is in some other encoding."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _grey(image: Image.Image, size: int) -> Floats:
    return as_grey(as_pixels(fitted(image, (size, size))))


def _find(folder: Path) -> list[ImageFile]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Images go in {folder}/<class>/.")
    files: dict[str, ImageFile] = {}
    for class_folder in _visible(folder):
        if not class_folder.is_dir():
            continue
        truth = label_text(path_text(class_folder.relative_to(folder)))
        for path in _files_below(class_folder):
            within = path_text(path.relative_to(class_folder))
            geirhos = _GEIRHOS_FILE.fullmatch(within) and "/" not in within
            name = image_name(within, truth) if geirhos else f"{truth}/{within}"
            if name in files:
                raise InputError(
                    f"{files[name].path} and {path} are both the image '{name}'. Put each "
                    "condition's images in a folder of their own, and name it with `condition=`."
                )
            files[name] = ImageFile(str(path), truth, name)
    if not files:
        held = listed(path.name for path in _visible(folder)) or "nothing"
        raise InputError(f"Images go in {folder}/<class>/, but {folder} holds {held}.")
    return list(files.values())


def _in_sessions(sessions: list[Path]) -> list[ImageFile]:
    """The files are named ``<trial>_<set>_dnn_<condition>_<class>_<number>_<image>``."""
    files = []
    for path in (path for session in sessions for path in _visible(session)):
        name = path_text(Path(path.name))
        if len(parts := name.split("_")) < 6:
            raise InputError(
                f"{path} is not named for its condition and class, as model-vs-human's images "
                "are (0001_cl_dnn_cr_oven_40_n04111531_14126.png). Move it out of the folder."
            )
        files.append(ImageFile(str(path), parts[4], image_name(name, parts[4]), parts[3]))
    if not files:
        raise InputError(f"{sessions[0]} holds no images.")
    return files


def _files_below(folder: Path) -> Iterator[Path]:
    for path in _visible(folder):
        if path.is_dir() and not path.is_symlink():  # a link could lead in a circle
            yield from _files_below(path)
        else:
            yield path


def _visible(folder: Path) -> list[Path]:
    try:
        names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}.") from error
    return [folder / name for name in sorted(names, key=label_order)]
