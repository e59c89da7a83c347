"""Which of a network's outputs stand for which class, and how they are pooled."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import softmax

from errshape.data import Floats, label_text, listed
from errshape.errors import InputError, needs_extra

Pool = Literal["mean", "sum", "max"]
Outputs = int | str | Iterable[int | str]
Classes = Mapping[str, Outputs] | Mapping[int, Outputs] | Sequence[object] | str | os.PathLike[str]

IMAGENET_HEADS = {
    1000: "imagenet-1k",
    1001: "imagenet-1k",
    11221: "imagenet-21k-miil",
    11821: "imagenet-12k",
    21841: "imagenet-22k",
    21842: "imagenet-22k-ms",
    21843: "imagenet-21k-goog",
}
"""timm's list of WordNet ids for each size of head. With 1,001, output 0 is the background."""
_TENCH = "n01440764"
WORDNET_ID = re.compile(r"n\d{8}")


def _spans(text: str) -> tuple[int, ...]:
    ends = [[int(end) for end in span.split("-")] for span in text.split()]
    return tuple(index for span in ends for index in range(span[0], span[-1] + 1))


SIXTEEN: Mapping[str, tuple[int, ...]] = MappingProxyType(
    {
        "airplane": _spans("404"),
        "bear": _spans("294-297"),
        "bicycle": _spans("444 671"),
        "bird": _spans("8 10-16 18-20 22-24 80-83 87-96 98-100 127-133 135-145"),
        "boat": _spans("472 554 625 814 914"),
        "bottle": _spans("440 720 737 898 899 901 907"),
        "car": _spans("436 511 817"),
        "cat": _spans("281-286"),
        "chair": _spans("423 559 765 857"),
        "clock": _spans("409 530 892"),
        "dog": _spans("152-191 193-203 205-226 228-241 243-250 252-257 259 261-263 265-268"),
        "elephant": _spans("385 386"),
        "keyboard": _spans("508 878"),
        "knife": _spans("499"),
        "oven": _spans("766"),
        "truck": _spans("555 569 656 675 717 734 864 867"),
    }
)
"""The ImageNet outputs of each of the 16 classes of Geirhos et al. (2018)."""


@dataclass(frozen=True)
class ClassMap:
    """The outputs of each class, and in words where that came from."""

    outputs: Mapping[str, tuple[int, ...]]
    origin: str

    def class_of(self, folder: str) -> str | None:
        if folder in self.outputs:
            return folder
        alike = [name for name in self.outputs if name.casefold() == folder.casefold()]
        return alike[0] if len(alike) == 1 else None

    def probabilities(self, logits: Floats, pool: Pool) -> Floats:
        """Softmax probabilities pooled within each class, and scaled to sum to 1 again."""
        sizes = np.array([len(members) for members in self.outputs.values()])
        # Outputs of no class cancel out; leaving them out keeps the rest from underflowing.
        used = softmax(logits[:, np.concatenate(list(self.outputs.values()))], axis=1)
        pooled = (np.maximum if pool == "max" else np.add).reduceat(
            used, np.cumsum(sizes) - sizes, axis=1
        )
        if pool == "mean":
            pooled /= sizes
        return pooled / pooled.sum(axis=1, keepdims=True)


def check_pool(pool: str) -> None:
    if pool not in get_args(Pool):
        raise InputError(f"`pool=` is one of {listed(get_args(Pool))}, not '{pool}'.")


def class_map(
    classes: Classes | None, folders: Sequence[str], outputs: int, names: Sequence[str] | None
) -> ClassMap:
    """The user's map, or else the one that the folders' names call for.

    ``names`` are the network's own names for its ``outputs``, where it has any.
    """
    if classes is not None:
        given = _given(read_classes(classes), outputs)
        if strays := _strays(given, folders):
            raise InputError(
                f"The folders {listed(strays)} are not among the classes that were given "
                f"({listed(given.outputs)}). Add them, or move them out of the images' folder."
            )
        return given
    known = _known(folders, outputs, names)
    for candidate in known:
        if not _strays(candidate, folders):
            return candidate
    strays = min((_strays(candidate, folders) for candidate in known), key=len, default=[*folders])
    advice = "If its outputs are features, give `decoder=True`."
    if outputs in IMAGENET_HEADS and (names is None or _is_imagenet(names)):
        advice = f"Or name the folders as the 16 classes ({', '.join(SIXTEEN)}), or by WordNet ids."
    raise InputError(
        f"Nothing says which of the network's {outputs:,} outputs stand for the folders "
        f"{listed(strays)}. Give `classes=` a JSON file (in Python also a dict or list) of each "
        'class\'s outputs, as {"cat": [0, 1], "fox": [2]}, or of each output\'s class, as '
        f'["cat", "cat", "fox"]. {advice}'
    )


def _strays(candidate: ClassMap, folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if candidate.class_of(folder) is None]


def _known(folders: Sequence[str], outputs: int, names: Sequence[str] | None) -> list[ClassMap]:
    known = []
    if names is not None and len(names) == outputs:
        known.append(ClassMap(_by_name(names), "the network's own labels"))
        if not _is_imagenet(names):
            return known
    # Folders 0 to 9 are no reason to read the first ten of ImageNet's outputs.
    if set(folders) == set(numbers := list(map(str, range(outputs)))):
        known.append(ClassMap(_by_name(numbers), "the outputs' numbers"))
    if outputs in IMAGENET_HEADS:
        known.append(ClassMap(_sixteen(outputs), "the 16 classes of Geirhos et al. (2018)"))
        if sum(bool(WORDNET_ID.fullmatch(folder)) for folder in folders) > 1:
            shown = {name: own for name, own in _wordnet_ids(outputs).items() if name in folders}
            known.append(ClassMap(shown, "ImageNet's own classes, those that have a folder"))
    return known


def _is_imagenet(names: Sequence[str]) -> bool:
    """Whether a head that names its outputs has them in ImageNet's order."""
    if len(names) not in IMAGENET_HEADS:
        return False
    tench = len(names) - 1000 if len(names) <= 1001 else _wordnet_ids(len(names))[_TENCH][0]
    return names[tench].startswith((_TENCH, "tench"))


def _sixteen(outputs: int) -> Mapping[str, tuple[int, ...]]:
    """The same WordNet classes in any head, as far as it has them: the 12k set lacks six dogs."""
    if outputs <= 1001:
        return {name: tuple(n + outputs - 1000 for n in own) for name, own in SIXTEEN.items()}
    ids, places = list(_wordnet_ids(1000)), _wordnet_ids(outputs)
    return {
        name: tuple(place for n in own for place in places.get(ids[n], ()))
        for name, own in SIXTEEN.items()
    }


def _wordnet_ids(outputs: int) -> dict[str, tuple[int, ...]]:
    with needs_extra("networks"):
        from timm.data import ImageNetInfo

    names = ImageNetInfo(IMAGENET_HEADS[outputs]).label_names()
    return _by_name(["background"] * (outputs - len(names)) + names)


def _by_name(names: Iterable[object]) -> dict[str, tuple[int, ...]]:
    outputs: dict[str, tuple[int, ...]] = {}
    for index, name in enumerate(map(label_text, names)):
        outputs[name] = (*outputs.get(name, ()), index)
    return outputs


def read_classes(classes: Classes | None) -> Any:
    """What a file of classes holds, and anything else as it is."""
    if not isinstance(classes, str | os.PathLike):
        return classes
    try:
        return json.loads(Path(classes).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{classes}: the classes cannot be read as JSON ({error}).") from error


def _given(classes: Any, outputs: int) -> ClassMap:
    if isinstance(classes, Mapping):
        members = {label_text(name): _members(name, own, outputs) for name, own in classes.items()}
    elif np.ndim(classes) == 1 and len(classes) == outputs:
        members = _by_name(classes)
    else:
        raise InputError(
            f"The classes must map each class to its outputs, or list a class for each of the "
            f"network's {outputs:,} outputs."
        )
    if len(members) < 2:
        raise InputError(f"At least two classes are needed, not only {listed(members)}.")
    uses = np.bincount(np.concatenate(list(members.values())))
    if uses.max() > 1:
        raise InputError(f"The classes name output {uses.argmax()} more than once.")
    return ClassMap(members, "given by the user")


def _members(name: object, own: Any, outputs: int) -> tuple[int, ...]:
    entries = list(own) if isinstance(own, Iterable) and not isinstance(own, str) else [own]
    if outputs in IMAGENET_HEADS and any(isinstance(entry, str) for entry in entries):
        ids = _wordnet_ids(outputs)
        entries = [ids[entry][0] if str(entry) in ids else entry for entry in entries]
    wrong = [e for e in entries if not (isinstance(e, Integral) and 0 <= int(e) < outputs)]
    if wrong or not entries:
        raise InputError(
            f"The class '{name}' has the outputs [{listed(wrong)}]. It needs at least one, each a "
            f"number from 0 to {outputs - 1:,} or, for an ImageNet network, a WordNet id."
        )
    return tuple(map(int, entries))
