"""The sentences among which a zero-shot model chooses."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from errshape.data import listed
from errshape.errors import InputError, needs_extra
from errshape.networks.classes import WORDNET_ID

PROMPT = "a photo of a {}."


def class_texts(labels: Sequence[str], prompts: Sequence[str]) -> list[str]:
    """Each prompt for the first class, then each for the second, and so on.

    Examples
    --------
    >>> class_texts(["polar_bear", "cat"], [PROMPT])
    ['a photo of a polar bear.', 'a photo of a cat.']
    """
    if wrong := [prompt for prompt in prompts if "{}" not in prompt]:
        raise InputError(f"`prompt=` needs {{}} for the class, as in '{PROMPT}': {listed(wrong)}.")
    names = [_in_words(label) for label in labels]
    # ImageNet has two cranes, a bird and a machine. Their definitions tell them apart.
    for place in _repeated(names):
        names[place] = _in_words(labels[place], defined=True)
    if same := _repeated(names):
        raise InputError(
            f"The classes {listed(labels[n] for n in same)} would have the same prompt. Merge or "
            "rename their folders."
        )
    return [prompt.replace("{}", name) for name in names for prompt in prompts]


def _repeated(names: Sequence[str]) -> list[int]:
    uses = Counter(name.casefold() for name in names)
    return [place for place, name in enumerate(names) if uses[name.casefold()] > 1]


def _in_words(label: str, *, defined: bool = False) -> str:
    """A WordNet id becomes its first lemma, so n02123045 is "tabby"."""
    if not WORDNET_ID.fullmatch(label):
        return label.replace("_", " ")
    try:
        lemmas, _, definition = _wordnet().label_name_to_description(label, True).partition(": ")
    except KeyError:
        raise InputError(
            f"'{label}' is no WordNet id of ImageNet. Name its folder in words."
        ) from None
    name = lemmas.partition(",")[0]
    return f"{name}, {definition}" if defined else name


@cache
def _wordnet() -> Any:
    with needs_extra("networks"):
        from timm.data import ImageNetInfo

    return ImageNetInfo()
