"""The user's names as labels: short, distinct, and never anything but text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise

# Chinese and Japanese put no space between words, so each of their characters counts as one.
_WORD = re.compile(r"(?:[\u2e80-\uffff]|[^\W_]{1,12}|.)[\W_]{0,2}")


def shortened(
    names: Iterable[str], most: float = 34, length: Callable[[str], float] = len
) -> dict[str, str]:
    """Each name cut to a length, keeping the words that tell it from the names most like it.

    >>> list(shortened(["resnet-wide-seed-1-last", "resnet-wide-seed-2-last"], 14).values())
    ['resnet…1-last', 'resnet…2-last']
    """
    labels = {name: visible(name) for name in names}
    words = {name: _WORD.findall(text) for name, text in labels.items()}
    pairs = {name: set(_word_pairs(each)) for name, each in words.items()}
    for place, name in enumerate(ordered := sorted(labels, key=labels.__getitem__)):
        if length(labels[name]) <= most:
            continue
        near = ordered[max(0, place - 50) : place + 50]  # so that thousands of names stay quick
        apart = [own for other in near if (own := pairs[name] - pairs[other])]
        fewest = min(map(len, apart), default=0)
        own = set().union(*(each for each in apart if len(each) == fewest)) or pairs[name]
        telling = [at for at, pair in enumerate(_word_pairs(words[name])) if pair in own]
        labels[name] = _cut(words[name], telling, lambda text: length(text) <= most)
    uses, met = Counter(labels.values()), Counter[str]()
    for name in ordered:  # Numbered by the whole names, so that no figure's order matters.
        if uses[label := labels[name]] > 1:
            met[label] += 1
            labels[name] = f"{label} ({met[label]})"
    return labels


def visible(text: object) -> str:
    """Text with its control characters written out, as in ``a\\tb``."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if _is_control(each) else each for each in text)


def plain(text: object) -> str:
    """A user's label as matplotlib must be given it, so that ``$`` does not start a formula."""
    return visible(text).replace("$", r"\$")


def slug(name: str) -> str:
    """A name that is safe for a file on any system, and for a link."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "unnamed"


def _word_pairs(words: Sequence[str]) -> Iterable[tuple[str, str]]:
    """Each word with the one before it, so that "seed-1-run-2" differs from "seed-2-run-1"."""
    return pairwise(["", *(word.rstrip("-_ ,./…") for word in words)])


def _cut(words: Sequence[str], telling: Sequence[int], fits: Callable[[str], bool]) -> str:
    """Keep the telling words, then the first word, then their neighbours, as far as they fit."""

    def priority(place: int) -> tuple[float, int]:
        distance = min(place + 0.5, *(abs(place - each) for each in telling))
        # Where every word tells, both ends stay.
        return distance, min(place, len(words) - 1 - place) if len(telling) == len(words) else place

    kept: set[int] = set()
    label = "…"
    for place in sorted(range(len(words)), key=priority):
        runs = groupby(range(len(words)), (kept | {place}).__contains__)
        parts = ("".join(words[each] for each in run) if keep else "…" for keep, run in runs)
        if fits(longer := re.sub(r"[-_ ,./…]*…", "…", "".join(parts))):
            kept, label = kept | {place}, longer
        elif kept:
            break
    return label


def _is_control(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    breaks_xml = character in "\ufffe\uffff"
    return reorders or breaks_xml or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
