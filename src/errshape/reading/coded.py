"""A column of text as integer codes, so that text is handled once for each distinct value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errshape.data import Integers, Mask, label_text
from errshape.data.spelling import UNTIDY, tidy
from errshape.reading.distinct import encode


@dataclass(frozen=True, eq=False)
class Coded:
    """Entry ``i`` is ``names[codes[i]]``. Names may repeat or go unused; empty text is missing."""

    codes: Integers
    names: pa.Array

    @classmethod
    def of(cls, codes: Integers, names: Iterable[str]) -> "Coded":
        return cls(codes, pa.array(list(names), pa.string()))

    @classmethod
    def constant(cls, name: str, size: int) -> "Coded":
        return cls.of(np.zeros(size, np.int8), [name])

    @classmethod
    def numbered(cls, places: Integers, prefix: str) -> "Coded":
        """Names such as ``row 1``, for places from 0. The place -1 gets none."""
        numbers = range(1, int(places.max(initial=0)) + 2)
        return cls.of(places + 1, ["", *(f"{prefix} {number}" for number in numbers)])

    @classmethod
    def from_arrow(cls, column: pa.ChunkedArray, clean: Callable[[str], str] = tidy) -> "Coded":
        """From text without nulls, plain or dictionary-encoded."""
        if pa.types.is_dictionary(column.type) and column.num_chunks > 1:
            chunks = [cls(each.indices.to_numpy(), each.dictionary) for each in column.chunks]
            codes, names = _end_to_end(chunks)
        else:
            encoded = column.dictionary_encode().combine_chunks()
            codes, names = encoded.indices.to_numpy(), encoded.dictionary
        untidy = pc.match_substring_regex(names, UNTIDY)
        if untidy.true_count:
            cleaned = pa.array(map(clean, names.filter(untidy).to_pylist()), pa.string())
            names = pc.replace_with_mask(names, untidy, cleaned)
        return cls(codes, names)

    @classmethod
    def from_values(cls, values: Any, missing: str = "") -> "Coded":
        """From a pandas or NumPy column of any type."""
        try:
            codes, distinct = pd.factorize(values, use_na_sentinel=True)
        except TypeError:  # Lists and other cells that have no hash.
            codes, distinct = pd.factorize(pd.Series(values).map(str, na_action="ignore"))
        if distinct.dtype.kind in "iu" or _is_plain_text(distinct):
            texts = pa.array(distinct).cast(pa.string())
        else:
            texts = pa.array(map(cell_text, np.asarray(distinct)), pa.string())
        names = cls.from_arrow(pa.chunked_array([texts, [missing]], pa.string()))
        return names.take(codes)

    @classmethod
    def joined(cls, parts: Sequence["Coded"]) -> "Coded":
        """The parts end to end, with distinct names that all occur."""
        return cls(*_end_to_end([part.compact() for part in parts]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, position: int) -> str:
        return self.names[int(self.codes[position])].as_py()

    def texts(self) -> list[str]:
        return self.names.to_pylist()

    def take(self, selection: Any) -> "Coded":
        return Coded(self.codes[selection], self.names)

    def renamed(self, rename: Callable[[str], str]) -> "Coded":
        """Names that become equal get one code."""
        encoded = pa.array(map(rename, self.texts()), pa.string()).dictionary_encode()
        if len(encoded.dictionary) == len(self.names):
            return Coded(self.codes, encoded.dictionary)
        recode = encoded.indices.to_numpy().astype(self.codes.dtype)
        return Coded(recode.take(self.codes), encoded.dictionary)

    def filled(self, entries: Mask, name: str) -> "Coded":
        """The same, with this name in these entries."""
        codes = np.where(entries, np.int32(len(self.names)), self.codes)
        return Coded.joined([Coded.of(codes, [*self.texts(), name])])

    def where(self, test: Callable[[str], bool]) -> Mask:
        """Which entries pass a test."""
        passed = np.fromiter(map(test, self.texts()), bool, len(self.names))
        return passed.take(self.codes) if passed.any() else np.zeros(self.codes.shape, bool)

    def holds(self, text: str) -> Mask:
        """Which entries are this text."""
        found = np.zeros(self.codes.shape, bool)
        for code in pc.indices_nonzero(pc.equal(self.names, text)).to_pylist():
            found |= self.codes == code
        return found

    def compact(self) -> "Coded":
        """The same entries without unused names, in the narrowest codes."""
        used = np.zeros(len(self.names), bool)
        used[self.codes.astype(np.intp, copy=False)] = True
        kind = code_type(len(used))
        if used.all():
            return Coded(self.codes.astype(kind, copy=False), self.names)
        return Coded((np.cumsum(used) - 1).astype(kind).take(self.codes), self.names.filter(used))

    def distinct(self) -> list[str]:
        """The names that occur, except the empty one."""
        return [name for name in dict.fromkeys(self.compact().texts()) if name]

    def differs(self, other: "Coded") -> Mask:
        both = Coded.joined([self, other]).codes
        return both[: len(self)] != both[len(self) :]


def _end_to_end(parts: Sequence[Coded]) -> tuple[Integers, pa.Array]:
    """The codes of all parts, and the distinct names that they stand for."""
    places, names = encode(
        pa.concat_arrays([p.names for p in parts]) if parts[1:] else parts[0].names
    )
    ends = np.cumsum([len(part.names) for part in parts])
    recodes = np.split(places.astype(code_type(len(names)), copy=False), ends[:-1])
    codes = [new.take(part.codes) for new, part in zip(recodes, parts, strict=True)]
    return np.concatenate(codes), names


def _is_plain_text(values: Any) -> bool:
    """Python's strings may hold half a character, which Arrow refuses."""
    return isinstance(values.dtype, pd.StringDtype) and values.dtype.storage != "python"


def cell_text(value: object) -> str:
    """A value from a frame, a workbook or JSON, as it would stand in a CSV file."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = "" if value is None else label_text(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def code_type(names: int) -> type[np.signedinteger[Any]]:
    """The narrowest type for codes, as pandas chooses it."""
    return np.int8 if names < 127 else np.int16 if names < 32767 else np.int32
