"""Multiple choice: an answer is a position, and each item has its own options."""

import json
import re
from ast import literal_eval
from collections.abc import Iterable, Sequence
from contextlib import suppress
from string import ascii_uppercase

import numpy as np

from errshape.data import MAX_CLASSES, Integers, label_order, listed
from errshape.data.codes import distinct_rows
from errshape.data.roles import OPTION_NAMES, name_key
from errshape.data.spelling import is_missing, label_key, tidy
from errshape.errors import InputError
from errshape.reading.coded import Coded, cell_text, code_type
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

NOT_OFFERED = " (not offered)"
"""Follows a position that its item did not have, which makes the answer off-list."""

_LETTER = re.compile(r"\(?([A-Za-z])[).:]?")
_WHOLE = re.compile(r"[0-9]{1,4}")


def letter(position: int) -> str:
    """A, B, ... Z, AA, AB, as a spreadsheet names its columns."""
    before, last = divmod(position, len(ascii_uppercase))
    return (letter(before - 1) if before else "") + ascii_uppercase[last]


def are_letters(truths: Iterable[str], most: int = 0) -> bool:
    """Whether true answers are among the first ten or ``most`` letters, as T and F are not."""
    letters = set(map(as_letter, truths)) - {""}
    return letters <= set(map(letter, range(max(most, len(letters), 10)))) and bool(letters)


def options_column(names: Sequence[str], options: Options) -> int | None:
    """The column that ``options`` names, or else one with a usual name."""
    if isinstance(options.offered, int):
        return None
    wanted = OPTION_NAMES if options.offered is None else [name_key(options.offered)]
    keys = list(map(name_key, names))
    return next((keys.index(key) for key in wanted if key and key in keys), None)


def implies_options(parsed: ParsedInput) -> bool:
    """Two of three signs: letters from A as truths, a column of options, and one of questions.

    One alone is too little, since classes may be called A and B, and jsPsych logs its keys as
    ``choices``. For that reason, lists of options count only if they differ between items.
    """
    truths = parsed.columns["truth"].distinct()
    lettered = len(truths) > 1 and "A" in map(as_letter, truths) and are_letters(truths)
    cells = parsed.columns["options"].distinct() if "options" in parsed.columns else []
    counted = bool(cells) and all(_WHOLE.fullmatch(cell) and cell != "0" for cell in cells)
    has_lists = len(cells) > 1 and all(map(_option_texts, cells[:100]))
    return lettered + (counted or has_lists) + (parsed.noun == "question") >= 2


def read_positions(parts: Sequence[ParsedInput], options: Options) -> None:
    """Name every answer by its position, and put each item's number of options in ``options``."""
    counts = [_option_counts(parsed, options) for parsed in parts]
    for parsed in parts:
        _textsas_letters(parsed)
    positions = _positions(parts, counts, options)
    places = {label_key(name): at for at, name in enumerate(positions)}

    def place(name: str) -> int:
        return places.get(label_key(as_letter(name)), -1)

    for parsed, count in zip(parts, counts, strict=True):
        truth, response = (parsed.columns[role] for role in ("truth", "response"))
        truth_at, response_at = (
            np.array(list(map(place, side.texts())), np.int16).take(side.codes)
            for side in (truth, response)
        )
        if (beyond := (truth_at < 0) | ((truth_at >= count) & (count > 0))).any():
            row = int(beyond.argmax())
            raise InputError(
                f"{parsed.place}: The true answer '{truth[row]}' is none of the options "
                f"{listed(positions[: count[row] or None])} ({beyond.sum():,} rows in all). Check "
                "`options=`, or give `answers='classes'` if this is no multiple choice."
            )
        unoffered = (response_at >= count) & (count > 0)
        names = [n if (at := place(n)) < 0 else positions[at] for n in response.texts()]
        codes = response.codes.astype(code_type(len(names) + len(positions)))
        codes[unoffered] = response_at[unoffered].astype(codes.dtype) + len(names)
        parsed.columns["truth"] = Coded.of(truth_at, positions)
        parsed.columns["response"] = Coded.of(codes, names + [n + NOT_OFFERED for n in positions])
        parsed.columns["options"] = Coded.of(count, map(str, range(int(count.max()) + 1)))
        parsed.order = tuple(positions)
        low, high = int(count.min()), int(count.max())
        among = f" among {f'{low} to ' if 0 < low < high else ''}{high} options" if high else ""
        parsed.describe(f"multiple choice{among}")


def as_letter(text: str) -> str:
    """``(b)`` and ``B.`` are ``B``."""
    return found[1].upper() if (found := _LETTER.fullmatch(text)) else text


def _option_texts(cell: str) -> list[str]:
    """The options in a cell that holds a list, as JSON, Python or NumPy write it."""
    value = None
    if cell.startswith(("[", "(", "{")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            try:
                value = json.loads(cell)
            except ValueError:
                value = literal_eval(_with_commas(cell))
    if isinstance(value, dict):  # Hugging Face's {"text": [...], "label": [...]}.
        value = value.get("text", list(value.values()))
    return [tidy(cell_text(each)) for each in value] if isinstance(value, list | tuple) else []


def _with_commas(cell: str) -> str:
    """NumPy prints no commas, and Python would join its texts into one."""
    entry = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"\[\]]+"""
    if cell.startswith("[") and not re.sub(entry, "", cell[1:-1]).strip():
        return f"[{', '.join(re.findall(entry, cell[1:-1]))}]"
    return cell


def _option_counts(parsed: ParsedInput, options: Options) -> Integers:
    """Each row's number of options, or 0 where it is unknown."""
    if isinstance(options.offered, int) or "options" not in parsed.columns:
        constant = options.offered if isinstance(options.offered, int) else 0
        return np.full(len(parsed), constant, np.int16)
    cells = parsed.columns["options"].compact()
    counts = []
    for cell in cells.texts():
        count = int(cell) if _WHOLE.fullmatch(cell) else len(_option_texts(cell))
        if count > MAX_CLASSES or not (count or is_missing(cell) or cell in ("0", "[]")):
            raise InputError(
                f"{parsed.place}: Its column of options holds {listed([cell])}, which is neither "
                "their number nor a list of them. Give `options=` another column, or the number."
            )
        counts.append(count)
    return np.array(counts, np.int16)[cells.codes]


def _textsas_letters(parsed: ParsedInput) -> None:
    """Where a side's answers are the options' own texts, take their places in the lists."""
    if "options" not in parsed.columns:
        return
    cells = parsed.columns["options"]
    lists = [list(map(label_key, _option_texts(cell))) for cell in cells.texts()]
    for role in ("truth", "response") if any(lists) else ():
        side = parsed.columns[role]
        group, example = distinct_rows(cells.codes, side.codes)
        pairs = [(lists[cells.codes[row]], side[row]) for row in example.tolist()]
        given = [(texts, name) for texts, name in pairs if name]
        as_text = sum(label_key(name) in texts for texts, name in given)
        as_place = sum(
            bool(_LETTER.fullmatch(name) or (_WHOLE.fullmatch(name) and int(name) <= len(texts)))
            for texts, name in given
        )
        if as_text > as_place:
            names = (
                letter(texts.index(key)) if (key := label_key(name)) in texts else name
                for texts, name in pairs
            )
            parsed.columns[role] = Coded.of(group, names)


def _positions(
    parts: Sequence[ParsedInput], counts: Sequence[Integers], options: Options
) -> list[str]:
    """The names of the positions in order: ``labels``, letters from A, or numbers from 0 or 1."""
    most = max(int(count.max()) for count in counts)
    if options.labels:
        if most > len(options.labels):
            raise InputError(f"An item has {most} options. Name them all with `labels=`.")
        return list(options.labels)
    truths, responses = (
        {as_letter(name) for parsed in parts for name in parsed.columns[role].distinct()}
        for role in ("truth", "response")
    )
    letters = [letter(at) for at in range(max(most, len(ascii_uppercase)))]
    if truths <= set(letters):
        return letters[: max(most, max(map(letters.index, truths)) + 1)]
    if not all(map(_WHOLE.fullmatch, truths)):
        raise InputError(
            f"{parts[0].place}: In multiple choice the true answers are letters from A, or "
            f"numbers, but these are {listed(sorted(truths, key=label_order))}. List the "
            "positions in order with `labels=`, give `options=` a column of each item's options, "
            "or give `answers='classes'` if this is no multiple choice."
        )
    highest = max(map(int, truths))
    first = int("0" not in truths and (highest == most or "0" not in responses))
    return [str(at) for at in range(first, most + first if most else highest + 1)]
