"""The samples that lm-evaluation-harness saves with ``--log_samples``.

The answers are worked out as in its ``ConfigurableTask.process_results``. A log does not say all
that this needs, such as whether the target ``2`` is a place or an option's text. So each way to
read it is tried, and the one is taken that gives the log's own score for every question.
"""

import re
from ast import literal_eval
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from errshape.errors import InputError
from errshape.reading.coded import cell_text
from errshape.reading.formats import file_bytes, stem
from errshape.reading.formats.records import json_values
from errshape.reading.logs.log import (
    Answer,
    Log,
    choose_score,
    first_text,
    kind_of_generated,
    parse_json,
    prefixed,
)
from errshape.reading.multiple_choice import letter
from errshape.reading.options import Options

Sample = dict[str, Any]

PROGRAM = "lm-evaluation-harness"
SCORES = ("acc", "acc_norm", "exact_match", "acc_bytes", "acc_mutual_info")
DATE = r"\d{4}-\d\d-\d\dT[\d.-]+"
NO_MATCH = "[invalid]"
"""What its filters give where they find no answer."""
_FIELDS = ("doc_id", "target", "filtered_resps", "filter", "doc_hash")


def read_harness(file: Path, data: bytes, options: Options) -> Log | None:
    values = json_values(data.decode("utf-8-sig", errors="replace"))
    samples = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not all(isinstance(each, dict) and each.keys() >= set(_FIELDS[:3]) for each in samples):
        return None
    score = choose_score(_scores(samples), SCORES, options)
    name = re.fullmatch(rf"samples_(.+?)(?:_({DATE}))?", stem(file))
    log = Log(program=PROGRAM, answers=[], kind="marks", score=score, run=stem(file))
    if name:
        log.task, log.model, log.run = name[1], _model(file, name[2]), name[2] or log.run
    # Only the harness' own name for a file shows which task its numbers belong to.
    by_number = bool(name and name[2]) or "doc_hash" not in samples[0]
    for sample, condition in zip(samples, _filters(samples), strict=True):
        number = "/".join(filter(None, [log.task, cell_text(sample["doc_id"])]))
        mark = sample.get(score)
        log.answers.append(
            Answer(
                question=number if by_number else cell_text(sample.get("doc_hash")),
                truth="",
                response="",
                right=None if mark is None else bool(mark),
                condition=condition,
                columns={name: sample.get(name) for name in _FIELDS}
                | prefixed("doc", sample.get("doc")),
            )
        )
    if not _has_likelihoods(samples[0]):
        _read_generated(log, samples)
    elif len(samples[0]["filtered_resps"]) > 1 and options.answers != "marks":
        _read_choices(log, samples)
    return log


def _model(file: Path, date: str | None) -> str:
    """As the run's results name it, or else its folder, where the harness writes / as __."""
    for results in file.parent.glob(f"*_{date}.json") if date else ():
        with suppress(InputError, KeyError, TypeError):
            return cell_text(parse_json(file_bytes(results))["model_name"])
    return file.absolute().parent.name.replace("__", "/")


def _scores(samples: Sequence[Sample]) -> dict[str, list[float]]:
    """Older logs do not list their metrics. A metric that is no number, as for BLEU, is NaN."""
    names = samples[0].get("metrics") or [name for name in SCORES if name in samples[0]]
    values = {name: [each[name] for each in samples if name in each] for name in names}
    return {
        name: [value if isinstance(value, int | float) else float("nan") for value in found]
        for name, found in values.items()
    }


def _filters(samples: Sequence[Sample]) -> list[str]:
    """Each question is logged once for each filter. Older logs do not name the filters."""
    times: dict[str, int] = {}
    names = []
    for sample in samples:
        question = f"{sample['doc_id']} {sample.get('doc_hash')}"
        times[question] = times.get(question, 0) + 1
        names.append(cell_text(sample.get("filter")) or f"filter {times[question]}")
    return names if len(set(names)) > 1 else [""] * len(names)


def _has_likelihoods(sample: Sample) -> bool:
    """Whether each request gave a log-likelihood, and whether its text was the greedy one."""
    return all(
        isinstance(each, list) and len(each) == 2 and str(each[1]) in ("True", "False")
        for each in sample["filtered_resps"] or [None]
    )


def _targets(sample: Sample) -> list[str]:
    """All true answers. The harness saves a list of them as Python prints it."""
    target = sample["target"]
    if isinstance(target, str) and target.startswith("["):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            target = literal_eval(target)
    return [cell_text(each) for each in (target if isinstance(target, list) else [target])]


def _read_generated(log: Log, samples: Sequence[Sample]) -> None:
    for answer, sample in zip(log.answers, samples, strict=True):
        response = sample["filtered_resps"]
        while isinstance(response, list):
            response = response[0] if response else None
        # GSM8K's target is a worked solution, with the answer after "#### ".
        answer.truth = first_text(_targets(sample)).rpartition("#### ")[2]
        answer.response = "" if response == NO_MATCH else cell_text(response)
        lists = (answer.columns.get(name) for name in ("doc.options", "doc.choices"))
        answer.options = next((len(each) for each in lists if isinstance(each, list)), 0)
    log.kind = kind_of_generated(log.answers)


def _read_choices(log: Log, samples: Sequence[Sample]) -> None:
    marks = [answer.right for answer in log.answers]
    counts = [len(each["filtered_resps"]) // (1 + ("acc_mutual_info" in each)) for each in samples]
    texts = [_continuations(each)[:count] for each, count in zip(samples, counts, strict=True)]
    keys = list(_keys(samples, texts, counts))
    if not keys and (set(counts) != {2} or None in marks):
        return
    for chosen in _choices(samples, texts, counts, log.score):
        # Of two options, a wrong choice tells the truth. Winogrande's log has no other record.
        implied = [[at if right else 1 - at] for at, right in zip(chosen, marks, strict=True)]
        for key in keys or [implied]:
            if all(m in (None, at in true) for m, at, true in zip(marks, chosen, key, strict=True)):
                for answer, at, true, count in zip(log.answers, chosen, key, counts, strict=True):
                    answer.truth = letter(true[0]) if true else ""
                    answer.response = answer.truth if at in true else letter(at)
                    answer.options = count
                log.kind = "options"
                return
    raise InputError(
        f"Its likeliest options do not give its own score '{log.score}', so the task scores them "
        "in its own way. Give `answers='marks'` to use the scores alone, or choose another score "
        "with `correct=`."
    )


def _continuations(sample: Sample) -> list[str]:
    """The text whose likelihood each request asked for."""
    requests = sample.get("arguments") or []
    if isinstance(requests, dict):
        return [str(request["arg_1"]) for request in requests.values()]
    return [str(request[1]) for request in requests]


def _keys(
    samples: Sequence[Sample], texts: Sequence[list[str]], counts: Sequence[int]
) -> Iterator[list[list[int]]]:
    """The places of each question's true options: with targets as places, and as their texts."""
    targets = list(map(_targets, samples))
    as_places = [
        [int(target) for target in own if target.isdecimal() and int(target) < count]
        for own, count in zip(targets, counts, strict=True)
    ]
    as_texts = [
        [at for at, text in enumerate(offered) if text.strip() in own and len(set(offered)) > 1][:1]
        for own, offered in zip(targets, texts, strict=True)
    ]
    return (key for key in (as_places, as_texts) if 2 * sum(map(bool, key)) > len(key))


def _choices(
    samples: Sequence[Sample], texts: Sequence[list[str]], counts: Sequence[int], score: str
) -> Iterator[list[int]]:
    """The place of the best option in each question, by the rule of this score."""
    likelihoods = [[float(value) for value, _ in each["filtered_resps"]] for each in samples]
    rows = list(zip(likelihoods, texts, counts, strict=True))
    if score == "acc_mutual_info":  # The second half holds the likelihoods without the question.
        yield [_best([own[at] - own[n + at] for at in range(n)]) for own, _, n in rows]
    elif score not in ("acc_norm", "acc_bytes"):
        yield [_best(own[:count]) for own, _, count in rows]
    elif all(len(offered) == count for _, offered, count in rows):
        # The length is the option's own, without the delimiter that the harness put before it.
        spaces = min(len(text) - len(text.lstrip()) for offered in texts for text in offered)
        for start in range(spaces, -1, -1):
            yield [
                _best([own[at] / _length(text[start:], score) for at, text in enumerate(offered)])
                for own, offered, _ in rows
            ]


def _length(text: str, score: str) -> float:
    """NumPy divides by an empty option's length of 0 too, which makes it the least likely."""
    return len(text.encode(errors="replace") if score == "acc_bytes" else text) or 1e-300


def _best(values: list[float]) -> int:
    return values.index(max(values))
