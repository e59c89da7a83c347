"""``run.json``: what made a results folder, in which format, and which files belong to it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from errshape.errors import InputError
from errshape.hashing import file_hash
from errshape.version import __version__

FORMAT = 3
RUN = "run.json"
PENDING = "pending_files"
"""The entry that lists files on their way into the folder, while it is being redrawn."""


def write_run(folder: Path, command: str, run: Mapping[str, Any]) -> None:
    header = {"errshape_format": FORMAT, "version": __version__, "command": command}
    write_json(folder / RUN, header | dict(run))


def read_run(folder: Path) -> dict[str, Any]:
    """The folder's record, if errshape wrote it in a format that this version knows."""
    try:
        run = json.loads((folder / RUN).read_bytes())
        written = int(run["errshape_format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} holds no errshape results: it has no readable {RUN} of ours."
        ) from error
    if written > FORMAT:
        raise InputError(
            f"{folder} holds results in format {written}, from errshape {run.get('version')}. "
            f"This is errshape {__version__}, which reads up to format {FORMAT}: upgrade it."
        )
    require_entries(folder, run, {name: dict for name in ("files", PENDING) if name in run})
    return run


def require_entries(folder: Path, record: Mapping[str, Any], kinds: Mapping[str, type]) -> None:
    """Raise unless this part of ``run.json`` has each entry, as that kind of value."""
    for name, kind in kinds.items():
        if name not in record or not isinstance(record[name], kind):
            raise InputError(
                f"{folder / RUN} has lost its entry '{name}'. Restore the file, or run the "
                "command again."
            )


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")


def file_hashes(folder: Path) -> dict[str, str]:
    """SHA-256 of every file below the folder but its ``run.json``, by relative path."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / RUN)
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in paths}
