"""Results to files and back. The CSV tables are for people; `load` reads the exact copies."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path, PurePosixPath
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from errshape.data import Confusion, read_only
from errshape.errors import InputError
from errshape.hashing import file_hash
from errshape.ratedistortion import CostFit, Frontier
from errshape.results.folder import Location, current
from errshape.results.manifest import PENDING, RUN, read_run, require_entries, write_run
from errshape.results.model import BlockResult, Results, Run
from errshape.results.spreadsheet import read_csv, write_csv

ARRAYS = "data/arrays.parquet"
PICTURES = {"thumbnails"}
MATRICES = {"counts", "cost", "channel"}
PARTS: dict[str, type] = {"confusion": Confusion, "fit": CostFit, "frontier": Frontier}
ENTRIES: dict[str, dict[str, type]] = {
    "analyze": {"version": str, "options": dict, "accounting": dict}
    | dict.fromkeys(["inputs", "notes", "omitted", "tables"], list),
    "simulate": {"options": dict},
}
"""What the ``run.json`` of each command must hold."""


def save(results: Results, folder: Path) -> None:
    """Write the tables, arrays and ``run.json`` into the folder that `publishing` yields."""
    save_tables(results.tables, folder)
    parts = {name: [_flatten(getattr(block, name)) for block in results.arrays] for name in PARTS}
    pq.write_table(pa.table(parts), folder / ARRAYS, compression="zstd", use_dictionary=False)
    write_run(folder, "analyze", {**results.run, "tables": list(results.tables)})


def save_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Each table as a CSV file, unless it holds pictures or no rows, and as an exact copy."""
    (folder / "data").mkdir()
    for name, table in tables.items():
        if len(table) and name not in PICTURES:
            write_csv(table, folder / f"{name}.csv")
        table.to_parquet(folder / _table_file(name), index=False, compression="zstd")


def read_stored(folder: Location) -> Results:
    """The results as `save` stored them, in this format or an earlier one."""
    folder = current(folder)
    run = read_run(folder)
    storage = {"errshape_format", "files", PENDING, *["command", "tables"] * ("tables" in run)}
    record = cast(Run, {key: run[key] for key in run if key not in storage})
    require_entries(folder, run, ENTRIES.get(str(run.get("command")), {}) | {"command": str})
    if run["command"] != "analyze":
        return Results(_other_tables(folder, run), (), record, int(run["errshape_format"]))
    require_entries(folder, run["options"], {"reference": object})
    tables = {
        name: pd.read_parquet(_verify(folder, _table_file(name), run)) for name in run["tables"]
    }
    stored = pq.read_table(_verify(folder, ARRAYS, run))
    parts = [[_rebuild(kind, cell) for cell in stored[name]] for name, kind in PARTS.items()]
    arrays = tuple(BlockResult(*block) for block in zip(*parts, strict=True))
    return Results(tables, arrays, record, int(run["errshape_format"]))


def _other_tables(folder: Path, run: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The tables of a command that is no analysis. In format 1, those have no exact copies."""
    files = [PurePosixPath(name) for name in run.get("files", {})]
    if exact := [file for file in files if file.match("data/*.parquet")]:
        return {file.stem: pd.read_parquet(_verify(folder, str(file), run)) for file in exact}
    sheets = [file for file in files if file.name == str(file) and file.suffix == ".csv"]
    return {file.stem: read_csv(_verify(folder, str(file), run)) for file in sheets}


def _table_file(name: str) -> str:
    return f"data/{name}.parquet"


def _verify(folder: Path, name: str, run: dict[str, Any]) -> Path:
    path = folder / name
    if not path.is_file() or file_hash(path) != run.get("files", {}).get(name):
        raise InputError(
            f"{path} is missing, or is not the file that {RUN} records. "
            "Restore it, or run the analysis again."
        )
    return path


def _flatten(part: Any) -> dict[str, Any] | None:
    if part is None:
        return None
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return {name: value.ravel() if name in MATRICES else value for name, value in values.items()}


def _rebuild(kind: type, cell: pa.Scalar) -> Any:
    if not cell.is_valid:
        return None
    values: dict[str, Any] = {}
    for name, value in cell.items():
        if name == "labels":
            values[name] = tuple(value.as_py())
        elif isinstance(value, pa.ListScalar):
            shape = (len(cell["labels"]), -1) if name in MATRICES else -1
            values[name] = read_only(np.reshape(value.values.to_numpy(), shape))
        else:
            values[name] = value.as_py()
    return kind(**values)
