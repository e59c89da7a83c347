"""File formats. Each opens a file as sheets of cells and knows nothing of trials."""

import gzip
import zlib
from pathlib import Path

from errshape.errors import InputError
from errshape.reading.refusals import MAX_BYTES, check_size

TEXT = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson")
WORKBOOK = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
NUMPY = (".npy",)
NETCDF = (".nc",)
MATLAB = (".mat",)
INSPECT = (".eval",)
PICKLE = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
FORMATS = "CSV, TSV, JSON (each also as .gz), .xlsx, Parquet, .npy, .mat, .eval and netCDF"

# Deflate cannot pack more tightly than this.
_BEST_RATIO = 1032


def is_packed(file: Path) -> bool:
    return file.name.lower().endswith(".gz")


def extension(file: Path) -> str:
    """The format's extension in lower case: ``.csv`` for ``a.CSV.gz``."""
    _, dot, end = file.name.lower().removesuffix(".gz").rpartition(".")
    return dot + end if dot else ""


def is_known(file: Path) -> bool:
    others = () if is_packed(file) else WORKBOOK + PARQUET + NUMPY + NETCDF + MATLAB + INSPECT
    return extension(file) in TEXT + JSON + others


def stem(file: Path) -> str:
    """A file's name without its format's extensions."""
    name = file.name[:-3] if is_packed(file) else file.name
    return (name[: -len(extension(file))] if is_known(file) else name) or file.name


def file_bytes(file: Path, most: int = -1) -> bytes:
    """A file's unpacked contents, or its first ``most`` bytes. The size is checked beforehand."""
    size = file.stat().st_size
    check_size(size)
    try:
        with (gzip.open if is_packed(file) else open)(file, "rb") as contents:
            if is_packed(file) and most < 0 and size * _BEST_RATIO > MAX_BYTES:
                while contents.read(2**22):
                    check_size(contents.tell())
                contents.seek(0)
            return contents.read(most)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"It is not a whole gzip file ({error}). Pack it again.") from error
