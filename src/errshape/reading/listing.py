"""List what the user gave: walk folders, pass over what is no input, and spot files met twice."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from glob import iglob
from pathlib import Path
from typing import Any

from errshape.data.arrays import as_frame
from errshape.data.pairs import is_pair, item_numbers
from errshape.data.spelling import tidy
from errshape.errors import InputError, option
from errshape.hashing import file_hash
from errshape.reading.coded import cell_text
from errshape.reading.formats import MATLAB, extension, is_known
from errshape.reading.formats.unread import reason_unread
from errshape.reading.options import Options
from errshape.reading.parsed_input import Origin

# More files of other kinds than this in one folder (its stimuli, say) are listed as one entry.
MOST_LISTED = 10
RESULTS = "a folder of errshape's results"


def list_inputs(inputs: Any, options: Options) -> list[Origin]:
    """An origin for every input, in the order given; folders in the order of their names."""
    origins: list[Origin] = []
    if isinstance(inputs, Mapping):
        for name, given in inputs.items():
            if not (system := tidy(cell_text(name))):
                raise InputError("A system's name cannot be empty.")
            for origin in _origins_of(given, system):
                origin.system = system
                origins.append(origin)
    else:
        origins.extend(_origins_of(inputs, "input"))
    if not origins:
        raise InputError("There is no input. Give files, folders, frames or matrices.")
    if options.key is not None and (key := options.key.origin.file) is not None:
        origins = [o for o in origins if not (o.file and o.file.resolve() == key.resolve())]
        if not origins:
            raise InputError(f"{key} is the key. Give the files of responses as the inputs.")
    _apply_names(origins, options)
    _mark_duplicates(origins)
    pairs = [origin for origin in origins if is_pair(origin.value)]
    for origin, items in zip(pairs, item_numbers([o.value[0] for o in pairs]), strict=True):
        origin.items = items
    return origins


@contextmanager
def blaming(origin: Origin) -> Iterator[None]:
    """Put an input's name before whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{origin.place}: {error.message}", error.advice) from error.__cause__
    except OSError as error:
        raise InputError(f"{origin.place} cannot be read: {error.strerror or error}.") from error


def _origins_of(given: Any, label: str) -> Iterator[Origin]:
    if isinstance(given, Iterator | set):
        given = sorted(given, key=str) if isinstance(given, set) else list(given)
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        with blaming(Origin(path=str(path))):
            yield from _origins_at(path)
    elif _is_collection(given):
        for number, item in enumerate(given, 1):
            yield from _origins_of(item, f"{label} {number}" if len(given) > 1 else label)
    else:
        yield Origin(path=f"<{label}>", value=as_frame(given))


def _is_collection(given: Any) -> bool:
    """Several inputs, as opposed to a matrix in nested lists or a ``(y_true, y_pred)`` pair."""

    def is_row(item: Any) -> bool:
        if isinstance(item, list | tuple):
            return not item or not hasattr(item[0], "__len__") or isinstance(item[0], str)
        return getattr(item, "ndim", 2) < 2 or isinstance(item, int | float)

    return isinstance(given, list | tuple) and not is_pair(given) and not any(map(is_row, given))


def _origins_at(path: Path) -> list[Origin]:
    if not path.exists():
        # Windows' shells, and Python, pass a pattern on as it is.
        if found := sorted(filter(os.path.exists, iglob(str(path), recursive=True))):  # noqa: PTH207
            return [origin for each in found for origin in _origins_at(Path(each))]
        raise InputError("There is no such file or folder.")
    origin = Origin(path=str(path), file=path)
    if path.is_file():
        return [origin.skip(reason) if (reason := _reason_to_skip(path)) else origin]
    if not path.is_dir():
        raise InputError("It is not a regular file. Save the trials in one.")
    if _holds_results(path):
        return [origin.skip(RESULTS)]
    if not (origins := list(_walk(path, set()))):
        raise InputError("This folder is empty.")
    # Beside other tables, MATLAB files are more often stimuli, or the same trials once more.
    unread = [(origin, extension(origin.file)) for origin in origins if origin.file]
    if any(kind not in MATLAB and not origin.layout for origin, kind in unread):
        for origin in (origin for origin, kind in unread if kind in MATLAB and not origin.layout):
            origin.skip("a MATLAB file beside other formats, which is read only if named")
    return origins


def _walk(folder: Path, above: set[Path]) -> Iterator[Origin]:
    above = above | {folder.resolve()}
    others = []
    for entry in sorted(os.scandir(folder), key=lambda entry: (entry.name.casefold(), entry.name)):
        path = folder / entry.name
        origin = Origin(path=str(path), file=path, walked=True)
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            yield origin.skip("hidden")
        elif reason := _reason_to_skip(path):
            yield origin.skip(reason)
        elif not entry.is_dir():
            if not is_known(path):
                others.append(origin.skip(reason_unread(path)))
            elif entry.is_file() or not path.exists():  # A broken link must be heard of.
                yield origin
            else:
                yield origin.skip("not a regular file")
        elif _holds_results(path):
            yield origin.skip(RESULTS)
        elif path.resolve() in above:
            yield origin.skip("a link to a folder above it")
        else:
            yield from _walk(path, above)
    if len(others) > MOST_LISTED:
        reason = f"{len(others):,} files here are not of a format that errshape reads"
        others = [Origin(path=str(folder), walked=True).skip(reason)]
    yield from others


def _reason_to_skip(file: Path) -> str:
    """What a file is that a shell's ``*`` names along with the trials; empty for any other."""
    if file.name.startswith("~$"):
        return "a spreadsheet program's lock file"
    return "the record of errshape classify" if file.suffix == ".choices" else ""


def _holds_results(folder: Path) -> bool:
    try:
        run = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(run, dict) and "errshape_format" in run


def _apply_names(origins: list[Origin], options: Options) -> None:
    files = [(origin, origin.file) for origin in origins if origin.file and not origin.layout]
    for name, glob in options.names:
        members = [origin for origin, file in files if _matches(file, glob)]
        if not members:
            example = f", such as {files[0][0].path}" if files else ""
            raise InputError(
                f"{option('name', f'{name}={glob}')} matches no file. It is compared with the "
                f"ends of the inputs' paths{example}."
            )
        for origin in members:
            if origin.system not in ("", name):
                raise InputError(
                    f"{origin.path} is given to both '{origin.system}' and '{name}'. "
                    "Narrow the patterns of `name=`."
                )
            origin.system = name


def _matches(file: Path, glob: str) -> bool:
    """Whether a pattern fits the path as given, its name, or an end of it or of its full form."""
    pattern = Path(glob).parts
    ends = (parts[-len(pattern) :] for parts in (file.parts, file.absolute().parts))
    return any(
        len(end) == len(pattern) and all(map(fnmatchcase, end, pattern)) for end in ends
    ) or (len(pattern) > 1 and fnmatchcase(f"/{file.as_posix()}", f"*/{Path(glob).as_posix()}"))


def _mark_duplicates(origins: list[Origin]) -> None:
    """Files of one name and the same bytes count once, unless given to different systems."""
    namesakes = defaultdict(list)
    for origin in origins:
        if origin.file is not None and not origin.layout:
            namesakes[origin.file.name].append((origin, origin.file))
    for group in namesakes.values():
        if len(group) == 1:
            continue
        first: dict[tuple[str, str], Origin] = {}
        # A copy that the user gave to a system is the one to keep.
        for origin, file in sorted(group, key=lambda member: not member[0].system):
            with blaming(origin):
                origin.sha256 = file_hash(file)
            original = first.setdefault((origin.sha256, origin.system), origin)
            first.setdefault((origin.sha256, ""), original)
            if original is not origin:
                original.walked &= origin.walked
                origin.layout, origin.original = "duplicate", original
                origin.understood = f"the same name and bytes as {original.path}"
