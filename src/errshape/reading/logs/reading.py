"""Tell a program's log from other files, and make trials of it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.errors import InputError, first_line
from errshape.hashing import file_hash
from errshape.reading import formats
from errshape.reading.answers import as_marks, follow_marks
from errshape.reading.coded import Coded
from errshape.reading.deriving.extraction import extract_from_path
from errshape.reading.deriving.recoding import recode
from errshape.reading.layouts.named_columns import apply_named_columns
from errshape.reading.logs import harness, helm
from errshape.reading.logs.inspect_ai import read_inspect_archive, read_inspect_json
from errshape.reading.logs.log import Log, first_text
from errshape.reading.marks import Marks
from errshape.reading.multiple_choice import letter
from errshape.reading.options import Options
from errshape.reading.own_columns import CATEGORY
from errshape.reading.parsed_input import Origin, ParsedInput, Run
from errshape.reading.refusals import NoTrialsError

START_BYTES = 2**22
"""A prompt with many examples may stand before the fields by which a log is known."""
SIGNS: list[tuple[tuple[bytes, ...], Callable[[Path, bytes, Options], Log | None]]] = [
    ((b'"doc_id"', b'"filtered_resps"'), harness.read_harness),
    ((b'"adapter_spec"', b'"request_states"'), helm.read_helm),
    ((b'"version"', b'"eval"'), read_inspect_json),
]
SUBJECTS = ("metadata.category", "metadata.subject", "extra_data.category")
"""Where a log that holds all of a benchmark names each question's part of it."""


def read_log(origin: Origin, file: Path, options: Options) -> list[ParsedInput] | None:
    """The trials of a log, nothing for a file that accompanies one, and None for other files."""
    if formats.extension(file) not in formats.JSON + formats.INSPECT:
        return None
    if program := _accompanies(file):
        origin.skip(f"a summary or record that {program} saves beside the answers")
        return []
    try:
        log = _open(file, options)
    except (LookupError, TypeError, AttributeError, ValueError, re.error) as error:
        if isinstance(error, NoTrialsError):
            origin.sha256 = file_hash(file)  # So that it is named among the files left out.
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"It looks like an evaluation's log, but is not laid out as one ({first_line(error)})."
        ) from error
    if log is None:
        return None
    origin.sha256 = origin.sha256 or file_hash(file)
    return [_trials(log, origin, options)]


def _accompanies(file: Path) -> str:
    if file.name in helm.BESIDE and file.with_name("scenario_state.json").exists():
        return "HELM"
    if file.name in ("logs.json", "eval-set.json") and any(file.parent.glob("*.eval")):
        return "Inspect"
    dated = re.fullmatch(rf"(?!samples_).+_({harness.DATE})\.json", file.name)
    return harness.PROGRAM if dated and any(file.parent.glob("samples_*")) else ""


def _open(file: Path, options: Options) -> Log | None:
    if formats.extension(file) in formats.INSPECT:
        return read_inspect_archive(file, options)
    start = formats.file_bytes(file, START_BYTES)
    for signs, read in SIGNS:
        if all(sign in start for sign in signs) and (
            log := read(file, formats.file_bytes(file), options)
        ):
            return log
    if re.fullmatch(rf"results_{harness.DATE}\.json", file.name):
        raise NoTrialsError(
            "It holds the totals of lm-evaluation-harness, and no answers. Run the harness with "
            "its option log_samples, and give the folder."
        )
    return None


def _trials(log: Log, origin: Origin, options: Options) -> ParsedInput:
    answers = log.answers
    if not answers or (log.kind == "marks" and not log.score):
        raise NoTrialsError("It holds no answer that can be told right or wrong.")

    def column(values: Sequence[object]) -> Coded:
        return Coded.from_values(pd.Series(values, dtype=object))

    fields = {"truth": "truth", "response": "response", "image": "question", "options": "options"}
    fields |= {"condition": "condition", "subject": "repeat"}
    columns = {role: column([getattr(a, name) for a in answers]) for role, name in fields.items()}
    parts = [first_text([*map(a.columns.get, SUBJECTS), log.task]) for a in answers]
    columns |= {CATEGORY: column(parts), "system": Coded.constant(log.model, len(answers))}
    used = {role: c for role, c in columns.items() if role in ("truth", "response") or c.distinct()}
    parsed = ParsedInput.of(origin, "trials", used)
    parsed.noun, parsed.answers, origin.scored = "question", log.kind, True
    parsed.run = Run(log.model, log.run) if log.model else None
    origin.understood = f"a log of {log.program}"
    if log.kind != "options":
        parsed.columns.pop("options", None)
    _hold_to_score(parsed, log)
    if log.kind == "options" and (options.codes or options.answers == "classes"):
        _number_positions(parsed)

    further = list(dict.fromkeys(name for answer in answers for name in answer.columns))
    known = {"task": [log.task] * len(answers), "category": parts}
    known = {name: values for name, values in known.items() if any(values)}
    names = [*known, *further]
    apply_named_columns(
        parsed,
        names,
        lambda at: column(known.get(names[at]) or [a.columns.get(names[at]) for a in answers]),
        options,
    )
    parsed.found |= {log.score} & {options.correct}
    extract_from_path(parsed, options)
    recode(parsed, options)
    _leave_out_unscored(parsed, log)
    return parsed


def _hold_to_score(parsed: ParsedInput, log: Log) -> None:
    if not log.score:
        parsed.describe("it has no scores to check the reading against")
        return
    right, wrong = (np.array([a.right is mark for a in log.answers]) for mark in (True, False))
    marks = Marks(log.score, right, wrong)
    if log.kind == "marks":
        parsed.columns |= as_marks(marks)
    else:
        follow_marks(parsed, marks, log.kind)
    parsed.describe(f"right and wrong as in its score '{log.score}'")


def _number_positions(parsed: ParsedInput) -> None:
    """Where all questions share their options, these are classes, numbered from 0."""
    most = max(26, *map(int, parsed.columns.pop("options").distinct()))
    numbers = {letter(at): str(at) for at in range(most)}
    for role in ("truth", "response"):
        parsed.columns[role] = parsed.columns[role].renamed(lambda name: numbers.get(name, name))
    parsed.answers, parsed.noun = "classes", "item"


def _leave_out_unscored(parsed: ParsedInput, log: Log) -> None:
    keyless = parsed.columns["truth"].holds("")
    if log.unscored:
        dropped = parsed.origins[0].dropped
        dropped["not_a_trial"] = dropped.get("not_a_trial", 0) + log.unscored
        parsed.notes.append(
            f"{parsed.place}: {log.unscored:,} questions have no score, as after an error, and "
            "are left out."
        )
    if keyless.any():
        questions = listed(parsed.columns["image"].take(keyless).distinct(), 3)
        parsed.notes.append(f"{parsed.place}: {questions} have no true answer, and are left out.")
        parsed.drop(keyless, "not_a_trial")
