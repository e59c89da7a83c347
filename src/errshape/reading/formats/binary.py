"""Workbooks, Parquet, NumPy arrays, MATLAB and netCDF. Their sizes are checked first."""

import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.data.spelling import label_key
from errshape.errors import ErrshapeError, InputError, needs_extra
from errshape.reading.coded import cell_text
from errshape.reading.formats.sheets import Array, FrameSheet, ListSheet, Scores, Sheet
from errshape.reading.formats.variables import as_sheet
from errshape.reading.refusals import NoSuchSheetError, NoTrialsError, check_size

_OBJECTS = (
    "MATLAB's tables, strings and categoricals can be read only by MATLAB: save them with "
    "writetable."
)


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """Parsers of binary formats raise errors of every type on a damaged file."""
    try:
        yield
    except (ErrshapeError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:
        raise InputError(f"It cannot be read as {kind} ({error}). Save it again.") from error


def open_workbook(file: Path, wanted: str | None) -> list[Sheet]:
    """The visible sheets, or the one that is wanted."""
    import python_calamine as calamine

    with _parsing("an xlsx workbook"), zipfile.ZipFile(file) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        with file.open("rb") as contents, calamine.load_workbook(contents) as workbook:
            sheets = [
                sheet
                for sheet in workbook.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            if wanted is None:
                chosen = [s for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
            elif not (chosen := [s for s in sheets if label_key(s.name) == label_key(wanted)]):
                raise NoSuchSheetError(
                    f"It has no sheet '{wanted}'. Give `sheet=` one of "
                    f"{listed((sheet.name for sheet in sheets), 30)}."
                )
            opened = (workbook.get_sheet_by_name(s.name, load_merged_cells=True) for s in chosen)
            return [_worksheet(sheet, archive) for sheet in opened]


def _worksheet(sheet: Any, archive: zipfile.ZipFile) -> Sheet:
    from python_calamine import CellError

    rows = [
        [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A cell merged down a column shows its value beside every row.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = rows[top][left]
    return ListSheet(rows, "xlsx", sheet.name, _formulas_without_values(archive, sheet.name))


def _formulas_without_values(archive: zipfile.ZipFile, name: str) -> list[str]:
    """The cells whose formula a script wrote: without a value, or with 0 until it is opened."""
    book = fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    contents = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not re.search(rb"[<:]f[ >]", contents):
        return []
    absent = ("", "0") if book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None else ("",)
    return [
        cell.attrib["r"]
        for cell in fromstring(contents).iterfind(".//{*}c[{*}f]")
        if cell.findtext("{*}v", "") in absent and cell.get("t") != "str"
    ]


def open_parquet(file: Path, most_rows: int | None = None) -> Sheet:
    import pyarrow.parquet

    with _parsing("Parquet"), pyarrow.parquet.ParquetFile(file) as contents:
        about = contents.metadata
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_size(max(stored, 4 * about.num_rows * about.num_columns))
        table = contents.read() if most_rows is None else next(contents.iter_batches(most_rows))
        return FrameSheet(table.to_pandas(), "Parquet")


def open_array(file: Path) -> Array:
    """Mapped, not loaded, so that its shape can be checked first. This cannot unpickle."""
    with _parsing("an array of numbers (pickled objects are never loaded)"):
        return Array("NumPy array", np.lib.format.open_memmap(file, mode="r"))


def open_matlab(file: Path, wanted: str | None) -> Sheet:
    import scipy.io

    with _parsing("a MATLAB file"), file.open("rb") as contents:
        if scipy.io.matlab.matfile_version(contents)[0] > 1:
            raise NoTrialsError(
                "It is a MATLAB 7.3 file, which errshape does not read. Save it with "
                "save(name, '-v7'), or a table with writetable."
            )
        try:
            shapes = [shape for _, shape, _ in scipy.io.whosmat(contents)]
        except TypeError as error:  # An object has no shape for SciPy.
            raise NoTrialsError(f"It holds an object, such as a table. {_OBJECTS}") from error
        check_size(sum(8 * math.prod(shape) for shape in shapes))
        variables = scipy.io.loadmat(contents, simplify_cells=True)
        content = _plain({name: v for name, v in variables.items() if not name.startswith("__")})
    if (sheet := as_sheet(content, "MATLAB", wanted)) is None:
        raise NoTrialsError(
            f"It holds no matrix, vectors of one length or struct of trials. {_OBJECTS}"
        )
    return sheet


def _plain(value: Any) -> Any:
    """What scipy made of a MATLAB value, as dicts, lists, numbers and text."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if hasattr(value, "toarray"):
        value = value.toarray()
    if not isinstance(value, np.ndarray):
        return value
    if not value.size or value.dtype.kind == "V":
        return None
    return _plain(value.tolist()) if value.dtype == object else value.tolist()


def open_netcdf(file: Path) -> Sheet | Scores:
    """Brain-Score's layout: a row for each presentation, and its class probabilities if any."""
    with needs_extra("netcdf"):
        import h5netcdf  # noqa: F401
        import h5py
        import xarray

    with _parsing("netCDF-4"):
        with h5py.File(file) as raw:
            check_size(sum(getattr(variable, "nbytes", 0) for variable in raw.values()))
        with xarray.open_dataset(file, engine="h5netcdf", decode_times=False) as dataset:
            arrays = list(dataset.data_vars.values())
            if len(arrays) != 1 or set(arrays[0].dims) - {"choice"} != {"presentation"}:
                raise NoTrialsError(
                    "It is not in Brain-Score's layout: one variable along 'presentation', "
                    "or along 'presentation' and 'choice'."
                )
            array = arrays[0].transpose("presentation", ...)
            along = {str(name): axis for name, axis in array.coords.items()}
            rows = pd.DataFrame(
                {name: axis.values for name, axis in along.items() if axis.dims == array.dims[:1]}
            )
            if array.shape[1:] in ((), (1,)):
                answers = array.values.ravel()
                if np.array_equal(rows.get("label", []), answers):  # A model's answer, once more.
                    rows = rows.drop(columns="label")
                rows = rows if "choice" in rows else rows.assign(choice=answers)
                return FrameSheet(rows, "Brain-Score netCDF", "Presentation")
            labels = along.get("choice_", along.get("choice"))
            if labels is None:
                raise NoTrialsError("Its classes have no names: there is no coordinate 'choice'.")
            return Scores(
                "Brain-Score netCDF", pd.DataFrame(array.values, columns=labels.values), rows
            )
