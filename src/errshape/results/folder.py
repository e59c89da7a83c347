"""Putting results in place so that nothing is ever lost.

Results are written beside their target and moved in when whole. A run holds a lock meanwhile, so
two runs take turns, and whatever a killed run left behind is known to be abandoned.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from filelock import lock_descriptor

from errshape.data import listed
from errshape.errors import InputError
from errshape.hashing import file_hash
from errshape.results.manifest import PENDING, RUN, file_hashes, read_run, write_json

LITTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", "~$*", ".~lock.*#", ".ipynb_checkpoints")
"""What file browsers, Excel, LibreOffice and Jupyter leave where they merely show a file."""
ELSEWHERE = "Give `out=` a new or empty folder."

Location = str | os.PathLike[str]


def check_target(out: Location, inputs: Iterable[Location] = ()) -> None:
    """Raise now, before the work is done, if `publishing` would refuse ``out``."""
    with _turn(out) as target:
        _check(target, inputs)


def check_inputs(out: Location, inputs: Iterable[Location]) -> None:
    """The part of `check_target` that needs the inputs, for when those are found later."""
    if (target := Path(out).resolve()).exists() and (
        inside := [path for path in inputs if Path(path).resolve().is_relative_to(target)]
    ):
        raise InputError(f"The results would replace the input {listed(inside)}. {ELSEWHERE}")


@contextmanager
def publishing(out: Location, inputs: Iterable[Location] = ()) -> Iterator[Path]:
    """Yield an empty folder to fill, ``run.json`` included, and then make it ``out``.

    ``out`` must be absent, empty, or earlier results that hold none of ``inputs``. That is
    checked at the last moment; `check_target` tells before the work is done.
    """
    with _turn(out) as target:
        staging = _beside(target, "writing")
        staging.mkdir()
        yield staging
        write_json(staging / RUN, read_run(staging) | {"files": file_hashes(staging)})
        _flush(staging)
        _check(target, inputs)
        if target.exists():
            shutil.copymode(target, staging)
            # A checkpoint may be the only copy of a notebook, so litter moves in with the results.
            for name, path in _entries(target).items():
                if _is_litter(name):
                    (staging / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, staging / name, follow_symlinks=False)
            target.rename(_beside(target, "previous"))
        staging.rename(target)


@contextmanager
def amending(folder: Location) -> Iterator[Path]:
    """Yield an empty folder, and then move its files into existing results one by one."""
    with _turn(folder) as target:
        run = read_run(target)
        staging = _beside(target, "writing")
        staging.mkdir()
        yield staging
        fresh, known = file_hashes(staging), _written(target, run)
        taken = [
            name
            for name, digest in fresh.items()
            if (target / name).exists()
            and file_hash(target / name) not in (known.get(name), digest)
        ]
        if taken:
            raise InputError(
                f"{target} holds {listed(taken)}, changed since errshape wrote it. "
                "Move or delete that first."
            )
        # A write-ahead record: wherever a kill falls, each file has a hash that run.json lists.
        run.pop(PENDING, None)
        _flush(staging)
        _replace_run(target, staging, run | {"files": known, PENDING: fresh})
        for name in fresh:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(target / name)
        _replace_run(target, staging, run | {"files": known | fresh})


def current(folder: Location) -> Path:
    """Where the folder's results are: set aside, if a run was killed between its two moves."""
    target = Path(folder).resolve()
    previous = _beside(target, "previous")
    return previous if previous.exists() and not (target / RUN).exists() else Path(folder)


def _replace_run(target: Path, staging: Path, run: dict[str, Any]) -> None:
    write_json(staging / RUN, run)
    _flush_file(staging / RUN)
    (staging / RUN).replace(target / RUN)


def _written(target: Path, run: dict[str, Any]) -> dict[str, str]:
    """The hash of each file as errshape last wrote it, even if `amending` was killed midway."""
    arrived = {
        name: digest
        for name, digest in run.get(PENDING, {}).items()
        if (target / name).is_file() and file_hash(target / name) == digest
    }
    return run.get("files", {}) | arrived


@contextmanager
def _turn(out: Location) -> Iterator[Path]:
    target = Path(out).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(_beside(target, "lock")):
            _tidy(target)
            try:
                yield target
            finally:
                _tidy(target)
    except OSError as error:
        raise InputError(
            f"Cannot write results to {out}: {error}. Earlier results are untouched. "
            "Results are first written beside the target, so its parent needs room and permission."
        ) from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold a lock file and then delete it. A run that waited on a deleted one starts again."""
    while True:
        with path.open("a") as file:
            lock_descriptor(file.fileno())
            try:
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                with suppress(PermissionError):  # Windows cannot delete an open file.
                    path.unlink()
            return


def _beside(target: Path, purpose: str) -> Path:
    return target.parent / f".{target.name}.errshape-{purpose}"


def _tidy(target: Path) -> None:
    """Clear up after a run, killed or not. Earlier results go only if new ones took their place."""
    previous, staging = _beside(target, "previous"), _beside(target, "writing")
    if previous.exists() and (target / RUN).exists() and not staging.exists():
        previous.rename(staging)  # So that a half-deleted folder never passes for results.
    elif previous.exists():
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(
                f"An interrupted run left the earlier results of {target} in {previous}, and "
                "other files have taken their place. Rename or delete one of the two."
            )
        if target.exists():
            target.rmdir()
        previous.rename(target)
    if staging.exists():
        shutil.rmtree(staging)


def _check(target: Path, inputs: Iterable[Location]) -> None:
    if not target.exists():
        return
    check_inputs(target, inputs)
    if not target.is_dir():
        raise InputError(f"{target} is a file. {ELSEWHERE}")
    if Path.cwd().is_relative_to(target) or os.path.ismount(target):
        raise InputError(
            f"{target} is the current folder, above it or a mount point, so it cannot be replaced "
            f"as a whole. Give `out=` a folder inside it, such as {target / 'results'}."
        )
    if foreign := _foreign_files(target):
        raise InputError(
            f"{target} holds {listed(foreign, 4)}, which errshape did not write or which changed "
            f"since. Nothing was removed. {ELSEWHERE}"
        )


def _entries(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _is_litter(name: str) -> bool:
    return any(fnmatchcase(part, pattern) for part in name.split("/") for pattern in LITTER)


def _foreign_files(target: Path) -> list[str]:
    entries = {name: path for name, path in _entries(target).items() if not _is_litter(name)}
    if RUN not in entries or b'"errshape_format"' not in entries[RUN].read_bytes():
        return list(entries)
    try:
        json.loads(entries[RUN].read_bytes())
    except ValueError:  # Without its list of files, ours cannot be told from the user's.
        return list(entries)
    ours = _written(target, read_run(target))
    del entries[RUN]
    # People edit tables and figures. A change to the exact copies in data/ is damage.
    return [
        name
        for name, path in entries.items()
        if name not in ours
        or path.is_symlink()
        or (not name.startswith("data/") and file_hash(path) != ours[name])
    ]


def _flush(folder: Path) -> None:
    """A full disk may show only when data reach it, which must be before old results go."""
    for path in folder.rglob("*"):
        if path.is_file():
            _flush_file(path)


def _flush_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
