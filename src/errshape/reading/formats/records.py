"""JSON: one value, a value on each line, or the results that JATOS exports."""

import json
import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from errshape.data import listed
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import InputError
from errshape.reading.formats.sheets import Sheet
from errshape.reading.formats.variables import as_sheet
from errshape.reading.refusals import NoTrialsError

_VALUE = re.compile(r"\S")
_RECORDS = re.compile(rb'^[ \t]*(?:\[\s*)?\{\s*"[^"].*', re.MULTILINE)
_RUN_START = re.compile(r'^(?:\[|\{\s*"(?:data|context)")', re.MULTILINE)
RESULT_ID = "jatosStudyResultId"

Record = dict[str, Any]


class Entry(NamedTuple):
    """A JSON value, and the line on which it starts, or that of the value which it follows."""

    value: Any
    line: int


def holds_json(data: bytes) -> bool:
    """Whether a text file is mostly lines of JSON records, or starts with a list of them."""
    start = data[: 2**16].lstrip()
    share = sum(map(len, _RECORDS.findall(start))) / max(len(start), 1)
    return share > 0.5 or (start.startswith(b"[") and bool(_RECORDS.match(start)))


def open_json(data: bytes, wanted: str | None, *, among_text: bool = False) -> Sheet:
    """``data`` is UTF-8. With ``among_text``, a line that is no JSON is a row that is no trial."""
    entries, unfinished = _entries(data.decode(errors="replace"), among_text)
    values = [entry.value for entry in entries]
    notes: list[str] = []
    if any(map(_run, values)) and (len(values) > 1 or unfinished or _result_id(values[0])):
        records, notes = _by_subject(entries)
        sheet = as_sheet(records, "JATOS or JSON", None)
    else:
        sheet = as_sheet(values[0] if len(values) == 1 else values, "JSON", wanted)
    if sheet is None:
        raise NoTrialsError(
            "It holds no list of records. Save a JSON object for each trial (in pandas, "
            "orient='records'), or a matrix with a list of its labels."
        )
    if unfinished:
        lines = ", ".join(f"{line:,}" for line in unfinished[:8])
        notes.append(f"Unfinished runs are left out: {len(unfinished):,}, from line {lines}.")
    sheet.notes = notes
    return sheet


def json_values(text: str) -> list[Any]:
    """The values in a text of one, or of one on each line."""
    return [entry.value for entry in _entries(text, False)[0]]


def _run(value: Any) -> list[Record]:
    """The records of one run of an experiment: jsPsych's list, or the ``data`` of OSWeb."""
    if isinstance(value, dict) and value.keys() <= {"data", "context"}:
        value = value.get("data")
    is_run = isinstance(value, list) and all(isinstance(record, dict) for record in value)
    return value if is_run else []


def _result_id(value: Any) -> Any:
    context = value.get("context") if isinstance(value, dict) else None
    return context.get(RESULT_ID) if isinstance(context, dict) else None


def _by_subject(entries: list[Entry]) -> tuple[list[Record], list[str]]:
    """All records, and any note. Each line of runs is a subject, unless they name their subjects.

    JATOS writes a result a line, and blocks that were appended to one stand end to end on it.
    OSWeb's ``subject_nr`` is drawn from a short list, for counterbalancing, so it names nobody.
    """
    runs: dict[int, list[Record]] = defaultdict(list)
    for value, line in entries:
        if records := _run(value):
            runs[line] += records
    names = {name for records in runs.values() for record in records for name in record}
    named = sorted(name for name in names if name_key(name) in SPELLINGS["subject"])
    repeated = {}
    for name in named:
        each = ({str(record[name]) for record in run if name in record} for run in runs.values())
        times = Counter(subject for subjects in each for subject in subjects)
        repeated[name] = [subject for subject in times if times[subject] > 1]
    has_ids = any(_result_id(value) is not None for value, _ in entries)
    if "subject_nr" in named and (has_ids or repeated["subject_nr"]):
        dropped, named = "subject_nr", [name for name in named if name != "subject_nr"]
    else:
        dropped = ""

    numbers = {line: number for number, line in enumerate(runs, 1)}
    table: list[Record] = []
    for value, line in entries:
        if not (records := _run(value)):
            table.append(value if isinstance(value, dict) else {})
        elif named or not (len(runs) > 1 or has_ids):
            table += records
        else:
            subject = {"subject": f"result {_result_id(value) or numbers[line]}"}
            table += [record | subject for record in records]
    if named and dropped:  # Or it would be a rival of the column that does name them.
        table = [{name: row[name] for name in row if name != dropped} for row in table]
    notes = [
        f"Several results have the same '{name}' ({listed(repeated[name], 3)}), and are read as "
        "one subject's."
        for name in named
        if repeated[name]
    ]
    return table, notes


def _entries(text: str, among_text: bool) -> tuple[list[Entry], list[int]]:
    """The values in a text, and the lines on which runs start that break off."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    entries: list[Entry] = []
    unfinished: dict[int, Exception] = {}
    counted, end = 0, -1
    while found := _VALUE.search(text, position):
        start = found.start()
        if end < 0 or text.find("\n", end, start) >= 0:
            line, counted = line + text.count("\n", counted, start), start
        if among_text and found[0] == ",":
            position = end = found.end()
        elif among_text and found[0] not in "[{":
            entries.append(Entry({}, line))
            position, end = text.find("\n", start) + 1 or len(text), start
        else:
            try:
                value, position = decoder.raw_decode(text, start)
                entries.append(Entry(value, line))
            except (ValueError, RecursionError) as error:
                unfinished[line] = error
                if not _RUN_START.match(text[start : start + 99]):
                    raise InputError(f"It is not valid JSON ({error}).") from error
                following = _RUN_START.search(text, start + 1)
                position = following.start() if following else len(text)
            end = position if line not in unfinished else start
    if unfinished and not any(_run(entry.value) for entry in entries):
        raise InputError(f"It is not valid JSON ({next(iter(unfinished.values()))}).")
    return [entry for entry in entries if entry.line not in unfinished], list(unfinished)
