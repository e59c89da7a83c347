"""Inspect's logs: one JSON file, or a zip archive (.eval) with a JSON file for each sample."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from errshape.errors import InputError, first_line
from errshape.reading.coded import cell_text
from errshape.reading.formats import stem
from errshape.reading.logs.log import (
    Answer,
    Log,
    choose_score,
    first_text,
    kind_of_generated,
    parse_json,
    prefixed,
)
from errshape.reading.options import Options
from errshape.reading.refusals import NoTrialsError, check_size

ZSTANDARD = 93
"""The number of that compression method in a zip archive."""
GRADES = {"C": 1.0, "I": 0.0, "N": 0.0, "P": 0.5}
"""Correct, incorrect, no answer and partly right, as in Inspect's ``value_to_float``."""
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_FIELDS = ("id", "epoch", "target", "choices", "scores", "metadata")


def read_inspect_json(file: Path, data: bytes, options: Options) -> Log | None:
    content = parse_json(data)
    if not isinstance(content, dict) or "model" not in content.get("eval", ()):
        return None
    return _log(file, content["eval"], content.get("samples") or [], options)


def read_inspect_archive(file: Path, options: Options) -> Log:
    try:
        with zipfile.ZipFile(file) as archive:
            members = {info.filename: info for info in archive.infolist()}  # A retry comes last.
            header = members.get("header.json") or members["_journal/start.json"]
            samples = (
                _member(archive, info)
                for name, info in members.items()
                if name.startswith("samples/") and name.endswith(".json")
            )
            return _log(file, _member(archive, header)["eval"], samples, options)
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError) as error:
        raise InputError(f"It is not a whole log of Inspect ({first_line(error)}).") from error


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Any:
    """Python's zipfile unpacks Zstandard only from version 3.14, so Arrow does."""
    check_size(info.file_size)
    if info.compress_type != ZSTANDARD or archive.fp is None:
        return parse_json(archive.read(info), f"Its part {info.filename}")
    archive.fp.seek(info.header_offset + 26)  # The lengths of the name and the extra field.
    archive.fp.seek(sum(struct.unpack("<HH", archive.fp.read(4))), 1)
    data = pa.decompress(archive.fp.read(info.compress_size), info.file_size, "zstd", asbytes=True)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile(f"{info.filename} is damaged")
    return parse_json(data, f"Its part {info.filename}")


def _log(file: Path, run: dict[str, Any], given: Iterable[dict[str, Any]], options: Options) -> Log:
    samples = list(map(_without_transcript, given))
    scores: dict[str, list[float]] = {}
    for sample in samples:
        for name, value, _ in _grades(sample):
            scores.setdefault(name, []).append(value)
    if not scores:
        raise NoTrialsError("It holds no scored sample. Run Inspect with its samples logged.")
    score = choose_score(scores, (), options)
    task = cell_text(run.get("task")).rpartition("/")[2]
    repeated = len({sample["epoch"] for sample in samples}) > 1
    answers = [
        Answer(
            question="/".join(filter(None, [task, cell_text(sample["id"])])),
            truth=_truth(sample),
            response=sample["completion"] if answer is None else cell_text(answer),
            right=bool(value),
            options=len(sample["choices"] or ()),
            repeat=f"epoch {sample['epoch']}" * repeated,
            columns={"id": sample["id"], "epoch": sample["epoch"]}
            | prefixed("metadata", sample["metadata"]),
        )
        for sample in samples
        for name, value, answer in _grades(sample)
        if name == score
    ]
    return Log(
        program="Inspect",
        answers=answers,
        kind=kind_of_generated(answers),
        model=cell_text(run["model"]),
        task=task,
        run=cell_text(run.get("created")) or stem(file),
        score=score,
        unscored=len(samples) - len(answers),
    )


def _without_transcript(sample: dict[str, Any]) -> dict[str, Any]:
    completion = cell_text((sample.get("output") or {}).get("completion"))
    return {name: sample.get(name) for name in _FIELDS} | {"completion": completion}


def _truth(sample: dict[str, Any]) -> str:
    """Of several targets, all are to be chosen in multiple choice, and any will do in text."""
    target = sample["target"]
    targets = target if isinstance(target, list) else [target]
    return ", ".join(sorted(map(cell_text, targets))) if sample["choices"] else first_text(targets)


def _grades(sample: dict[str, Any]) -> Iterator[tuple[str, float, object]]:
    """Each score's name, value and answer. A scorer may give several values, each with a name."""
    for scorer, score in (sample["scores"] or {}).items():
        value = score["value"]
        for name, each in (prefixed(scorer, value) or {scorer: value}).items():
            text = cell_text(each)
            try:
                number = float(GRADES.get(text, WORDS.get(text.lower(), text or "nan")))
            except ValueError:
                number = -1.0
            if not math.isnan(number):  # NaN stands for a sample that was not scored.
                yield name, number, score.get("answer")
