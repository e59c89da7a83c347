"""HELM's runs: the answers in scenario_state.json, and their scores in per_instance_stats.json."""

import re
from pathlib import Path
from typing import Any

from errshape.data.trials import Answers
from errshape.errors import InputError
from errshape.reading.coded import cell_text
from errshape.reading.formats import file_bytes
from errshape.reading.logs.log import (
    Answer,
    Log,
    choose_score,
    first_text,
    parse_json,
    prefixed,
)
from errshape.reading.multiple_choice import letter
from errshape.reading.options import Options
from errshape.reading.refusals import NoTrialsError

Record = dict[str, Any]

SCORES = (
    "chain_of_thought_correctness",
    "math_equiv_chain_of_thought",
    "math_equiv",
    "final_number_exact_match",
    "exact_match_indicator",
    "exact_match",
    "quasi_exact_match",
)
"""Its statistics that mark an answer. Those made for one kind of task come first."""
BESIDE = frozenset(
    f"{name}.json"
    for names in (
        "run_spec scenario stats per_instance_stats",
        "instances display_predictions display_requests",
    )
    for name in names.split()
)
"""The other files of a run."""
_PLAIN = ("name", "robustness", "fairness", "computed_on")
"""What the record of a perturbation holds beside its settings."""
_MODEL = re.compile(r",?\b(?:model|model_deployment)=[^,]*")


def read_helm(file: Path, data: bytes, options: Options) -> Log | None:
    content = parse_json(data)
    if not isinstance(content, dict) or not content.keys() >= {"adapter_spec", "request_states"}:
        return None
    spec, stats = content["adapter_spec"], _statistics(file)
    names = [*filter(None, [options.correct]), *SCORES]
    scores = {name: [own[name] for own in stats.values() if name in own] for name in names}
    score = choose_score({name: found for name, found in scores.items() if found}, SCORES, options)
    if stats and not score:
        raise NoTrialsError("It has no usual score of right and wrong. Name one with `correct=`.")
    run = cell_text((_beside(file, "run_spec.json") or {}).get("name"))
    task = _MODEL.sub("", run).replace(":,", ":").removesuffix(":")
    # A run that scores each option apart has a request for each. Its statistics hold the choice.
    states = {
        _request_key(each["instance"]["id"], each, each["instance"]): each
        for each in content["request_states"]
    }
    repeated = len({key[1] for key in states}) > 1
    answers = []
    for key, state in states.items():
        own = stats.get(key, {})
        if "result" in state and (score in own or not score):
            answer = _answer(state, spec, own)
            answer.question = "/".join(filter(None, [task, key[0]]))
            answer.right = bool(own[score]) if score else None
            answer.repeat, answer.condition = f"trial {key[1]}" * repeated, key[2]
            answers.append(answer)
    kind: Answers = "options" if all(answer.options for answer in answers) else "text"
    return Log(
        program="HELM",
        answers=answers,
        # Reasoning before the letter is parsed by the scorer, which does not save what it found.
        kind="marks" if score == SCORES[0] else kind,
        model=cell_text(spec.get("model")),
        task=task,
        run=file.name,
        score=score,
        unscored=len(states) - len(answers),
    )


def _beside(file: Path, name: str) -> Any:
    other = file.with_name(name)
    return parse_json(file_bytes(other), name) if other.is_file() else None


def _request_key(instance: object, trial: Record, perturbed: Record) -> tuple[str, int, str]:
    """An instance is asked once for each draw of examples and each perturbation of its text."""
    change = perturbed.get("perturbation") or {}
    details = (f"{name}={value}" for name, value in sorted(change.items()) if name not in _PLAIN)
    condition = " ".join([change.get("name", ""), *details]).strip()
    return cell_text(instance), trial.get("train_trial_index", 0), condition


def _statistics(file: Path) -> dict[tuple[str, int, str], dict[str, float]]:
    stats: dict[tuple[str, int, str], dict[str, float]] = {}
    for entry in _beside(file, "per_instance_stats.json") or []:
        if (entry.get("perturbation") or {}).get("computed_on", "perturbed") == "perturbed":
            stats.setdefault(_request_key(entry["instance_id"], entry, entry), {}).update(
                {each["name"]["name"]: each["mean"] for each in entry["stats"] if "mean" in each}
            )
    return stats


def _answer(state: Record, spec: Record, stats: dict[str, float]) -> Answer:
    instance = state["instance"]
    references = instance["references"]
    true = [at for at, each in enumerate(references) if "correct" in each["tags"]]
    columns = {"id": instance["id"], "split": instance.get("split")}
    columns |= prefixed("extra_data", instance.get("extra_data"))
    answer = Answer(question="", truth="", response="", columns=columns)
    best: Record = max(
        state["result"]["completions"], key=lambda c: c.get("logprob", 0), default={}
    )
    text = cell_text(best.get("text"))
    if state.get("reference_index") is not None:
        if "predicted_index" not in stats:
            raise InputError("Its choices are in per_instance_stats.json. Put that file beside it.")
        chosen = int(stats["predicted_index"])
    elif labels := list(state.get("output_mapping") or ()):
        if pattern := spec.get("output_mapping_pattern"):
            text = _mapped(pattern, text)
        chosen = labels.index(text) if text in labels else -1
    else:
        answer.truth = first_text(references[at]["output"]["text"] for at in true)
        answer.response = text
        return answer
    answer.truth, answer.options = letter(true[0]) if true else "", len(references)
    answer.response = answer.truth if chosen in true else letter(chosen) if chosen >= 0 else text
    return answer


def _mapped(pattern: str, text: str) -> str:
    """The label that HELM's pattern finds in a longer answer."""
    found = re.search(pattern, text)
    return (found[1] if found.groups() else found[0]) if found else ""
