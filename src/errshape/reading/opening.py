"""Open an input by its extension or its type, and hand its contents to the layouts."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from errshape.data import MAX_CLASSES, Confusion, Trials
from errshape.data.arrays import as_array
from errshape.data.pairs import has_probabilities, is_pair, label_pair, with_scores
from errshape.errors import InputError
from errshape.hashing import file_hash
from errshape.reading import formats
from errshape.reading.answers import stated_answers
from errshape.reading.formats import binary
from errshape.reading.formats.printed import open_printed
from errshape.reading.formats.records import holds_json, open_json
from errshape.reading.formats.sheets import Array, Contents, FrameSheet, Sheet
from errshape.reading.formats.text import TextSheet, as_utf8
from errshape.reading.formats.unread import EPRIME_LOG, is_unread, reason_unread
from errshape.reading.layouts import read_layout
from errshape.reading.listing import blaming
from errshape.reading.logs.reading import read_log
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput
from errshape.reading.refusals import NoTrialsError, TooManyClassesError, check_size
from errshape.reading.vectors import by_item

# The start of an input larger than this is read first, so that ids are refused at little cost.
PREVIEW_BYTES, PREVIEW_ROWS = 2**22, 100_000


def read_origin(origin: Origin, options: Options) -> list[ParsedInput]:
    """What a file, each sheet of a workbook, or an object holds. Nothing if it is skipped."""
    parts, sheets = [], []
    with _skipping(origin, origin.walked):
        file = origin.file
        if file and (logged := read_log(origin, file, options)) is not None:
            return logged
        if isinstance(origin.value, Trials) and not stated_answers(options):
            options = replace(options, answers=origin.value.answers)
        opened = open_file(origin, file, options) if file else [_open_object(origin, options)]
        if len(opened) == 1:
            parsed = read_layout(opened[0], [origin], options)
            if isinstance(given := origin.value, Trials):
                parsed.answers, parsed.noun, parsed.ordered = (
                    given.answers,
                    given.noun,
                    given.ordered,
                )
                parsed.order = tuple(given.table["truth"].cat.categories) * given.ordered
            return [parsed]
        sheets = [sheet for sheet in opened if isinstance(sheet, Sheet)]
    origin.sheets = [replace(origin, sheet=sheet.name, dropped={}) for sheet in sheets]
    for sheet, part in zip(sheets, origin.sheets, strict=True):
        with _skipping(part, True):
            parts.append(read_layout(sheet, [part], options))
    if not parts and not origin.walked:
        reasons = " ".join(part.understood for part in origin.sheets[:3])
        advice = next((part.advice for part in origin.sheets if part.advice), None)
        raise NoTrialsError(f"{origin.path}: No sheet holds trials. {reasons}", advice)
    return parts


@contextmanager
def _skipping(origin: Origin, allowed: bool) -> Iterator[None]:
    with blaming(origin):
        try:
            yield
        except NoTrialsError as error:
            if not allowed:
                raise
            origin.skip(f"Sheet '{origin.sheet}': " * bool(origin.sheet) + error.message)
            origin.advice = error.advice


def open_file(origin: Origin, file: Path, options: Options) -> Sequence[Contents]:
    """A file's contents: one sheet or array, or each sheet of a workbook."""
    kind, size = formats.extension(file), file.stat().st_size
    if kind in formats.PICKLE:
        raise InputError(
            f"Pickles can run code, so they are never loaded. errshape reads {formats.FORMATS}."
        )
    if kind in formats.INSPECT:
        raise InputError("It is a log of Inspect, and no table.")
    if not size:
        raise NoTrialsError("It is empty.")
    if not formats.is_known(file) or kind in formats.TEXT + formats.JSON:
        return [_open_text(origin, file, options)]
    check_size(size)
    origin.sha256 = origin.sha256 or file_hash(file)
    if kind in formats.WORKBOOK:
        return binary.open_workbook(file, options.sheet)
    if kind in formats.MATLAB:
        return [binary.open_matlab(file, options.sheet)]
    if kind in formats.PARQUET:
        if size > PREVIEW_BYTES:
            _refuse_ids(lambda: binary.open_parquet(file, PREVIEW_ROWS), options)
        return [binary.open_parquet(file)]
    if kind in formats.NUMPY:
        return [by_item(binary.open_array(file), options)]
    return [binary.open_netcdf(file)]


def _open_text(origin: Origin, file: Path, options: Options) -> Sheet:
    is_json = formats.extension(file) in formats.JSON
    data = formats.file_bytes(file, PREVIEW_BYTES)
    if is_unread(file, data[:4096]):
        raise InputError(f"It is {reason_unread(file)}.")
    if len(data) == PREVIEW_BYTES:
        if not is_json and data.count(b"\n") > MAX_CLASSES:
            lines = data[: data.rfind(b"\n") + 1]
            _refuse_ids(lambda: TextSheet(*as_utf8(lines, options.encoding)), options)
        data = formats.file_bytes(file)
    origin.sha256 = file_hash(file) if formats.is_packed(file) else hashlib.sha256(data).hexdigest()
    data, encoding = as_utf8(data, options.encoding)
    return open_json(data, options.sheet) if is_json else open_text(data, encoding, options)


def open_text(data: bytes, encoding: str, options: Options) -> Sheet:
    """Programs write more than delimited text under the name .txt. ``data`` is UTF-8."""
    if data.startswith(b"*** Header Start ***"):
        raise NoTrialsError(EPRIME_LOG)
    if holds_json(data):
        return open_json(data, options.sheet, among_text=True)
    sheet = open_printed(data) or TextSheet(data, encoding)
    return sheet if options.key is None else sheet.as_one_column()


def _open_object(origin: Origin, options: Options) -> Contents:
    value, kind = origin.value, "data frame"
    if isinstance(value, Confusion):
        return Array("Confusion", value.counts, value.labels)
    if is_pair(value):
        y_true, y_pred = value
        value, kind = label_pair(y_true, y_pred), "pair of label arrays"
        if origin.items is not None:
            value = with_scores(value, y_true, y_pred) if has_probabilities(y_pred) else value
            value, kind = value.assign(image=origin.items), f"{kind}, paired by position"
    elif isinstance(value, Trials):
        if value.probabilities or value.table["unweighted"].any():
            raise InputError("Trials with probabilities or proportions cannot be read once more.")
        value, kind = value.table, "Trials"
    if isinstance(frame := value, pd.DataFrame):
        if len(frame) > PREVIEW_ROWS:
            _refuse_ids(lambda: FrameSheet(frame.iloc[:PREVIEW_ROWS], kind), options)
        return FrameSheet(frame, kind)
    if (array := as_array(value, f"This {type(value).__name__}")).ndim < 2:
        raise InputError(
            f"This {type(value).__name__} is not a path, a table, a square matrix or a pair "
            "(y_true, y_pred)."
        )
    return Array("array", array)


def _refuse_ids(open_start: Callable[[], Sheet], options: Options) -> None:
    """Raise only for too many classes: any other fault may come of reading a part."""
    try:
        read_layout(open_start(), [Origin(path="")], options)
    except TooManyClassesError:
        raise
    except InputError:
        return
