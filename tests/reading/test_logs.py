"""The logs of lm-evaluation-harness, Inspect and HELM."""

import json
import zipfile
import zlib

import pyarrow as pa
import pytest

from errshape.reading import read_trials
from tests.reading.checks import cells, refusal, total

DATE, LATER = "2026-01-02T03-04-05.678901", "2026-01-03T03-04-05.678901"


def hits(trials, *keys):
    """Right answers and all answers, for each value of the keys."""
    found = {}
    for (*key, truth, response), count in cells(trials, *keys).items():
        right, given = found.get(tuple(key), (0, 0))
        found[tuple(key)] = (right + count * (truth == response), given + count)
    return found if keys else found[()]


def choice(target, likelihoods, texts=("ash", "elm", "a tall oak"), **scores):
    return {
        "target": target,
        "arguments": {
            f"gen_args_{at}": {"arg_0": "Tree?", "arg_1": f" {text}"}
            for at, text in enumerate(texts)
        },
        "filtered_resps": [[str(value), "False"] for value in likelihoods],
        "metrics": list(scores),
    } | scores


def written(target, response, **scores):
    return {"target": target, "filtered_resps": [response], "metrics": list(scores)} | scores


def harness(write, samples, task="trees", folder="org__small", date=DATE):
    lines = (
        json.dumps({"doc_id": at, "doc": {"level": at % 2}, "prompt_hash": folder + task} | sample)
        for at, sample in enumerate(samples)
    )
    return write("\n".join(lines), f"{folder}/samples_{task}_{date}.jsonl")


# By length, -4 / 10 beats -1.4 / 3, but would not with the space before each: -4 / 11 < -1.4 / 4.
TREES = [
    choice("2", [-1.4, -9, -4], acc=0.0, acc_norm=1.0),
    choice("1", [-5, -1, -9], acc=1.0, acc_norm=1.0),
]


@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (TREES, {}, {("C", "A"): 1, ("B", "B"): 1}),
        (TREES, {"correct": "acc_norm"}, {("C", "C"): 1, ("B", "B"): 1}),
        (TREES, {"answers": "marks"}, {("right", "wrong"): 1, ("right", "right"): 1}),
        ([choice("elm", [-1, -2, -3], acc=0.0)], {}, {("B", "A"): 1}),
        ([choice("2", [-1, -2, -3], ("2", "0", "1"), acc=1.0)], {}, {("A", "A"): 1}),
        ([choice("[1, 2]", [-3, -2, -1], acc=1.0)], {}, {("B", "B"): 1}),
        ([choice("fell.", [-1, -2], ["fell."] * 2, acc=0.0)], {}, {("B", "A"): 1}),
        (
            [choice("1", [-1, -2, -1, -5], "xyxy", acc=0.0, acc_mutual_info=1.0)],
            {"correct": "acc_mutual_info"},
            {("B", "B"): 1},
        ),
        ([choice("oak", [-1], ["oak"], acc=0, perplexity=-1.0)], {}, {("right", "wrong"): 1}),
        (
            [written("So #### 1,200", "1200", em=1.0), written("#### 7", "[invalid]", em=0.0)],
            {},
            {("1,200", "1,200"): 1, ("7", ""): 1},
        ),
        (
            [written("['Rome', 'Roma']", "Roma", em=1.0), written("Oslo", "oslo", em=0.0)],
            {},
            {("Rome", "Rome"): 1, ("Oslo", "oslo (marked wrong)"): 1},
        ),
    ],
)
def test_the_harness_answers_give_its_scores(write, samples, options, expected):
    assert cells(read_trials(harness(write, samples), **options)) == expected


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([choice("1", [-1, -2, -3], acc=1.0)], "do not give its own score 'acc'"),
        ([choice("1", [-1, -2, -3], acc=0.4)], "None of its scores ('acc') is only right or wrong"),
        ([choice("1", [-1, -2, "x"], acc=1.0)], "is not laid out as one"),
    ],
)
def test_a_log_that_does_not_give_its_scores_is_refused(write, samples, cause):
    assert cause in refusal(harness(write, samples))


def test_a_folder_is_a_model_and_its_tasks_are_categories(write, tmp_path):
    for folder, date in (("org__small", LATER), ("renamed", DATE)):
        for task in ("trees", "more_trees"):
            harness(write, TREES, task, folder, date)
    write(json.dumps({"model_name": "org/large"}), f"renamed/results_{DATE}.json")
    trials = read_trials(tmp_path, keep="doc.level")
    assert (trials.systems, trials.notes) == (("org/large", "org/small"), ())
    assert set(trials.column("category")) == {"trees", "more_trees"}
    assert set(trials.column("doc.level")) == {"0", "1"}
    assert "more_trees/1" in set(trials.table["image"])
    chosen = read_trials(tmp_path, where=["task=trees", "doc.level=1"], experiment="task")
    assert (hits(chosen, "experiment"), total(chosen, "filtered")) == ({("trees",): (2, 2)}, 6)
    assert read_trials({"mine": tmp_path / "renamed"}).table["subject"].isna().all()


def test_two_runs_of_a_task_are_never_pooled_unsaid(write, tmp_path):
    for folder, date in (("fp16", DATE), ("int4", DATE), ("twice", DATE), ("twice", LATER)):
        harness(write, TREES[: 1 + (folder == "fp16")], folder=f"{folder}/m", date=date)
    assert read_trials([tmp_path / "fp16", tmp_path / "int4"]).systems == ("m (fp16)", "m (int4)")
    assert read_trials(tmp_path / "twice").systems == (f"m ({DATE})", f"m ({LATER})")
    assert set(read_trials({"m": tmp_path / "twice"}).table["subject"]) == {DATE, LATER}


def test_letters_and_free_text_are_not_pooled(write, tmp_path):
    harness(write, TREES)
    harness(write, [written("Oslo", "Rome", exact_match=0.0)], "towns")
    trials = read_trials(tmp_path)
    assert trials.answers == "text"
    assert hits(trials, "experiment") == {("multiple choice",): (1, 2), ("free text",): (0, 1)}


def inspect_sample(number, epoch, answer):
    score = {"value": "C" if answer == "B" else "I", "answer": answer}
    scores = None if answer is None else {"choice": score}
    return {"id": number, "epoch": epoch, "target": "B", "choices": list("xyz"), "scores": scores}


def zstandard_archive(path, members):
    """Python cannot write this method yet, so stored members are relabelled as packed."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            data = json.dumps(content).encode()
            frames = (pa.compress(part, "zstd", asbytes=True) for part in (data[:9], data[9:]))
            archive.writestr(name, b"".join(frames))
            info = archive.getinfo(name)
            info.compress_type, info.file_size, info.CRC = 93, len(data), zlib.crc32(data)
    return path


def test_inspect_in_both_formats(write, tmp_path):
    run = {"model": "org/m", "task": "evals/quiz"}
    given = [(1, 1, "B"), (1, 2, "A"), (2, 1, ""), (2, 2, None)]
    samples = [inspect_sample(*each) for each in given]
    members = {f"samples/{at}.json": sample for at, sample in enumerate(samples)}
    archive = zstandard_archive(tmp_path / "a.eval", members | {"header.json": {"eval": run}})
    for log in (
        archive,
        write(json.dumps({"version": 2, "eval": run, "samples": samples}), "a.json"),
    ):
        trials = read_trials(log)
        assert cells(trials, "system", "subject", "image") == {
            ("org/m", "epoch 1", "quiz/1", "B", "B"): 1,
            ("org/m", "epoch 2", "quiz/1", "B", "A"): 1,
            ("org/m", "epoch 1", "quiz/2", "B", ""): 1,
        }
        assert (set(trials.table["options"]), total(trials, "not_a_trial")) == ({3}, 1)
    assert "not a whole log of Inspect" in refusal(write(archive.read_bytes()[:99], "cut.eval"))


def test_helm_with_a_request_for_each_option(write, tmp_path):
    references = [{"output": {"text": "x"}, "tags": tags} for tags in ([], ["correct"], [])]
    states = [
        {
            "instance": {"id": name, "references": references},
            "reference_index": at,
            "result": {"completions": [{"text": "x", "logprob": -1}]},
        }
        for name in ("id0", "id1")
        for at in range(3)
    ]
    state = {"adapter_spec": {"model": "org/m"}, "request_states": states}
    assert "Put that file beside it" in refusal(write(json.dumps(state), "scenario_state.json"))
    stats = [
        {"instance_id": name, "stats": [{"name": {"name": k}, "mean": v} for k, v in own.items()]}
        for name, own in (
            ("id0", {"predicted_index": 1, "exact_match": 1}),
            ("id1", {"predicted_index": 2, "exact_match": 0}),
        )
    ]
    write(json.dumps(stats), "per_instance_stats.json")
    assert cells(read_trials(tmp_path)) == {("B", "B"): 1, ("B", "C"): 1}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("language/logs/mmlu-summary-choices.eval", {"": (0, 1)}),
        ("language/logs/data_arc_qwen.json", {"": (1, 3)}),
        ("language/logs/helm", {"": (1, 10)}),
        ("misreads/lm-eval-acc-norm.jsonl", {"": (12, 12)}),
        ("misreads/lm-eval-two-filters.jsonl", {"filter 1": (23, 100), "filter 2": (82, 100)}),
        ("misreads/lm-eval-winogrande.jsonl", {"": (6, 8)}),
        ("misreads/inspect-ai.json", {"": (4, 6)}),
        ("misreads/helm.json", {"": (3, 4)}),
        ("misreads/small-tasks", {"": (3, 6)}),
    ],
)
def test_logs_give_their_own_scores(data, name, expected):
    trials = read_trials(data / name)
    assert {key: value for (key,), value in hits(trials, "condition").items()} == expected
    assert (trials.answers, len(trials.systems)) == ("options", 1)
    assert "marks decide" not in "".join(source.understood for source in trials.sources)
