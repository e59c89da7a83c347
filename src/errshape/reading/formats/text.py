"""Delimited text."""

import codecs
import csv
import io
import re
import string
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from errshape.data import Floats
from errshape.data.formula_guard import remove_guard
from errshape.data.spelling import tidy
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.formats import FORMATS
from errshape.reading.formats.sheets import Sheet, numbered_columns
from errshape.reading.refusals import NoTrialsError

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
CODE_PAGES = ("cp1252", "cp1251", "cp1253", "cp932", "cp949", "gb18030")
SEPARATORS = {"": "spaces", ",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
SNIFFED_LINES, SNIFFED_CHARACTERS = 25, 20_000
BLOCK_BYTES = 2**25
_PLAIN = string.printable.encode()

# Web experiments log whole images in one cell.
csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Text as UTF-8 without a byte-order mark, and the encoding that it had."""
    found = encoding or _detected(data)
    if found is None:
        raise InputError(
            "It is not text, or it holds control characters; if it is text, give `encoding=`. "
            f"errshape reads {FORMATS}."
        )
    name = codecs.lookup(found).name
    try:
        if encoding or name != "ascii":  # A large file is not copied without need.
            data = data.decode(name).encode()
    except UnicodeError as error:
        raise InputError(f"It is not {name} text ({error}). Give its `encoding=`.") from error
    return data.removeprefix(codecs.BOM_UTF8), name.removesuffix("-sig")


def _detected(data: bytes) -> str | None:
    if not data.translate(None, _PLAIN):  # Plain ASCII needs none of chardet's language models.
        return "ascii"
    import chardet

    known = ENCODINGS + CODE_PAGES
    return chardet.detect(data, include_encodings=known, max_bytes=len(data) + 1)["encoding"]


class TextSheet(Sheet):
    """CSV and its kin. Empty lines are not rows."""

    def __init__(self, data: bytes, encoding: str, separator: str | None = None) -> None:
        """``data`` is UTF-8; ``encoding`` is what the file had."""
        self.data, self.encoding = data, encoding
        self.separator = self._find_separator() if separator is None else separator
        self.shows_blanks = bool(self.separator)
        self.format = f"{encoding.upper()} text separated by {SEPARATORS[self.separator]}"

    def _find_separator(self) -> str:
        """Only the separator is in question: a quote may first appear far down the file."""
        sample = "".join(islice(filter(str.strip, self._lines(None)), SNIFFED_LINES))
        if not sample:
            raise NoTrialsError("It is empty.")
        sample = sample[:SNIFFED_CHARACTERS].replace("\0", "")
        # CleverCSV takes longer to import than a small file to read, so it is asked only in doubt.
        lines, present = (
            sample.splitlines(),
            [each for each in SEPARATORS if each and each in sample],
        )
        in_all = [each for each in (*present, " ") if all(each in line for line in lines)]
        if not present or (len(present) == 1 and in_all == present):
            return "".join(present)
        from clevercsv.consistency import ConsistencyDetector
        from clevercsv.dialect import SimpleDialect

        dialects = [SimpleDialect(separator, '"', "") for separator in SEPARATORS]
        scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
        return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or ""

    def _lines(self, newline: str | None = "") -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", "replace", newline)

    def _reader(self, lines: Any, *, strict: bool = False) -> Any:
        if self.separator:
            return csv.reader(lines, delimiter=self.separator, strict=strict)
        return csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)

    def as_one_column(self) -> Sheet:
        uneven = not self.separator and len(set(map(len, self.top))) > 1
        return TextSheet(self.data, self.encoding, "\t") if uneven else self

    def with_numbered_columns(self) -> Sheet:
        header = (self.separator or " ").join(numbered_columns(max(map(len, self.top))))
        sheet = TextSheet(f"{header}\n".encode() + self.data, self.encoding, self.separator)
        sheet.added_rows = 1
        return sheet

    def clean(self, text: str) -> str:
        return tidy(remove_guard(text))

    def rows(self) -> Iterator[Sequence[str]]:
        try:
            yield from filter(None, self._reader(self._lines()))
        except csv.Error as error:
            raise InputError(f"It is not well-formed CSV ({error}).") from error

    def last(self) -> list[str]:
        end = self.data[-SNIFFED_CHARACTERS:].decode(errors="replace")
        line = re.split("[\r\n]", end.rstrip(f"\r\n {self.separator}"))[-1]
        return next(self._reader([line]), [])

    def header(self, row: int) -> list[str]:
        header, below = self.top[row], self.top[row + 1 :]
        # R's write.table leaves out the cell above the row names.
        if (
            {len(cells) for cells in below} == {len(header) + 1}
            and any(cells[-1] for cells in below)
            and len({cells[0] for cells in below}) == len(below)
        ):
            return ["", *header]
        return header

    def row_name(self, row: int) -> str:
        reader = self._reader(self._lines())
        next(islice(filter(None, reader), row, None), None)
        return f"Line {reader.line_num - self.added_rows:,}"

    def columns(self, indices: Sequence[int], start: int) -> list[Coded]:
        table = self._table(indices, start, pa.dictionary(pa.int32(), pa.string()))
        return [Coded.from_arrow(table[str(at)], self.clean) for at in indices]

    def _plain_numbers(
        self, indices: Sequence[int], start: int, wanted: NDArray[np.bool_]
    ) -> Floats | None:
        table = self._table(indices, start, pa.string())
        try:
            columns = (table[str(at)].filter(wanted).cast(pa.float64()) for at in indices)
            return np.column_stack(list(columns))
        except pa.ArrowInvalid:
            return None

    def _table(self, indices: Sequence[int], start: int, kind: pa.DataType) -> pa.Table:
        """Some columns, named by their numbers. Short rows are filled up with empty cells."""
        width, wanted = len(self.header(start - 1)), sorted(set(indices))
        schema = pa.schema([(str(at), kind) for at in wanted])
        if not self.separator:
            return self._by_row(dict(enumerate(self.rows())), width, start, schema)

        quoted = b'"' in self.data  # Without quotes the parser has less to do.
        uneven: dict[int, Sequence[str]] = {}

        def set_aside(row: Any) -> str:
            uneven[row.number - 1] = next(self._reader(io.StringIO(row.text, newline="")), [])
            return "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self.data),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES,
                    column_names=[str(at) for at in range(width)],
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=quoted and '"',
                    newlines_in_values=quoted,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=schema, include_columns=schema.names, null_values=[]
                ),
            )
        except pa.ArrowInvalid as error:
            raise InputError(f"It is not well-formed CSV ({error}).") from error
        rows = len(table) + len(uneven)
        if quoted:
            self._check_quotes(rows)
        table = table.slice(start - sum(row < start for row in uneven))
        if not (late := [row - start for row in uneven if row >= start]):
            return table
        is_late = np.zeros(rows - start, bool)
        is_late[late] = True
        order = np.where(is_late, len(table) + np.cumsum(is_late), np.cumsum(~is_late)) - 1
        return pa.concat_tables([table, self._by_row(uneven, width, start, schema)]).take(order)

    def _by_row(
        self, rows: dict[int, Sequence[str]], width: int, start: int, schema: pa.Schema
    ) -> pa.Table:
        body = {row: cells for row, cells in rows.items() if row >= start}
        first = [cells for cells in self.top[start - 1 :] if any(cells)]
        usual = max(width, min(map(len, first[1:]), default=0))
        named = max(at for at, name in enumerate(self.header(start - 1), 1) if name)
        ends_empty = any(len(cells) == usual and not cells[-1] for cells in first)
        for row, cells in body.items():
            # An empty cell too many is harmless, unless it is the last one, pushed along.
            pushed = len(cells) > usual and any(cells) and (ends_empty or '"' in "".join(cells))
            long = pushed or (len(cells) > width and any(map(str.strip, cells[named:])))
            # Without a separator, nothing shows which cell of a short row is missing.
            if long or (len(cells) < width and not self.separator):
                raise InputError(
                    f"{self.row_name(row)} has {len(cells)} cells and the header has {width}. "
                    "Put quotes round any cell that holds the separator or a decimal comma, and "
                    'write a quote inside it as "".'
                )
        padded = [[*cells, *[""] * (width - len(cells))] for cells in body.values()]
        return pa.table({at: [cells[int(at)] for cells in padded] for at in schema.names}, schema)

    def _check_quotes(self, rows: int) -> None:
        """A quote that is never closed would swallow the rows after it."""
        if rows == self.data.count(b"\n") + (self.data[-1:] != b"\n"):
            return
        reader, line = self._reader(self._lines(), strict=True), 0
        try:
            for _ in reader:
                line = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {line + 1 - self.added_rows:,} has a quote that is not closed at the "
                'end of its cell. Remove it, or write it as "" inside a quoted cell.'
            ) from error
