"""Read many small files of one shape as if they were one, paying for one sniff and one parse.

This is only a short cut. Where a file has anything that needs a decision of its own, its batch is
read file by file instead, which gives the same rows and names the right place in any message.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np

from errshape.data.margins import is_total
from errshape.errors import InputError
from errshape.reading import formats
from errshape.reading.formats.text import TextSheet, as_utf8
from errshape.reading.layouts import read_layout
from errshape.reading.listing import blaming
from errshape.reading.opening import open_text, read_origin
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin, ParsedInput

BATCH_BYTES = 2**24
SMALL_BYTES = 2**22


def batches(origins: Sequence[Origin]) -> Iterator[list[Origin]]:
    """Runs of small text files; every other input alone."""
    batch: list[Origin] = []
    used = 0
    for origin in origins:
        size = _size(origin)
        if batch and used + size > BATCH_BYTES:
            yield batch
            batch, used = [], 0
        batch.append(origin)
        used += size
    if batch:
        yield batch


def read_batch(batch: Sequence[Origin], options: Options) -> list[ParsedInput]:
    several = options.responses[1:] or any(re.search("[*?[=]", text) for text in options.responses)
    derived = options.extractions or options.correct or options.votes or options.key
    if len(batch) == 1 or several or derived or options.no_header:
        return [parsed for origin in batch for parsed in read_origin(origin, options)]
    parts = []
    files = ((origin, _contents(origin)) for origin in batch)
    # Only ASCII files are joined, since others may differ in their encoding.
    for header, run in groupby(files, lambda f: f[1].isascii() and f[1][: f[1].index(b"\n")]):
        origins, contents = zip(*run, strict=True)
        with suppress(InputError):
            if header and len(origins) > 1 and (parsed := _read_joined(origins, contents, options)):
                parts.append(parsed)
                continue
        for origin in origins:
            origin.dropped = {}
            parts += read_origin(origin, options)
    return parts


def _size(origin: Origin) -> int:
    """The bytes of a small text file. Anything else overfills a batch."""
    file = origin.file
    if file and not formats.is_packed(file) and formats.extension(file) in formats.TEXT:
        with blaming(origin):
            if (size := file.stat().st_size) <= SMALL_BYTES:
                return size
    return BATCH_BYTES + 1


def _contents(origin: Origin) -> bytes:
    with blaming(origin):
        data = origin.file.read_bytes() if origin.file else b""
    origin.sha256 = hashlib.sha256(data).hexdigest()
    return data if data.endswith(b"\n") else data + b"\n"


def _read_joined(
    origins: Sequence[Origin], contents: Sequence[bytes], options: Options
) -> ParsedInput | None:
    first = open_text(*as_utf8(contents[0], options.encoding), options)
    if not isinstance(first, TextSheet):
        return None
    if first.data != contents[0] or not first.separator or any(map(_ends_in_total, contents)):
        return None
    bodies = (memoryview(data)[data.index(b"\n") + 1 :] for data in contents[1:])
    sheet = TextSheet(b"".join([first.data, *bodies]), first.encoding, first.separator)
    sheet.sizes = [
        int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) - 1 for data in contents
    ]
    parsed = read_layout(sheet, list(origins), options)
    if any("not_a_trial" in origin.dropped for origin in origins) or min(sheet.sizes) < 2:
        return None
    # A class met only in a file's first or last row may be its units or its total.
    starts = np.searchsorted(parsed.origin, np.arange(1, len(origins)))
    files = filter(len, np.split(parsed.columns["truth"].codes, starts))
    return parsed if all(own[0] in own[1:] and own[-1] in own[:-1] for own in files) else None


def _ends_in_total(data: bytes) -> bool:
    words = re.search(rb"\w[\w -]*", data[-4096:].rstrip().rpartition(b"\n")[2])
    return words is None or is_total(words[0].decode())
