"""Files in the shapes of public ones that were once misread, against their known results."""

import pytest

from errshape.errors import InputError
from errshape.reading import read_trials
from tests.reading.checks import cells, read, refusal, total

KEYS = {"response": "key_resp.keys"}
CHOICES = "annotations.0.result.0.value.choices"


@pytest.fixture(autouse=True)
def folder(data, monkeypatch):
    monkeypatch.chdir(data / "misreads")


def score(trials):
    counts = cells(trials)
    return sum(n for (truth, said), n in counts.items() if truth == said), sum(counts.values())


@pytest.mark.parametrize(
    ("name", "options", "result"),
    [
        ("tally-three-rows.csv", {"truth": "class_idx"}, (116, 119)),
        ("pandas-default-header.csv", {"truth": "0", "response": "1"}, (22, 30)),
        (
            "no-header.txt",
            {"no_header": True, "extract": [r"truth=2:\d", r"response=3:\d"]},
            (20, 25),
        ),
        ("go-nogo-empty-response.csv", KEYS, (21, 24)),
        ("go-nogo-empty-truth.csv", KEYS, (21, 24)),
        ("label-studio.json", {"truth": "data.gold", "response": CHOICES}, (3, 4)),
        ("vectors/pred.npy", {"key": "vectors/truth.npy"}, (4, 6)),
        ("vectors/scorer2.json", {"key": "vectors/scorer1.json"}, (4, 6)),
        ("vectors/votes.npy", {"key": "vectors/truth.npy", "votes": True}, (47, 60)),
        ("partial-gold/votes.csv", {"key": "partial-gold/gold.csv", "response": "label"}, (6, 8)),
        ("first-option-is-right.tsv", {"response": "answer_response", "true_class": 0}, (7, 10)),
        ("multilabel/reader.csv", {"key": "multilabel/gold.csv", "response": "block"}, (5, 6)),
        ("key-with-parts/run.json", {"key": "key-with-parts/items.json", "sheet": "setA"}, (4, 6)),
        ("narrow-log-taken-for-matrix.csv", {"truth": "corrKey", **KEYS}, (18, 26)),
    ],
)
def test_results(name, options, result):
    assert score(read_trials(name, **options)) == result


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tally-three-rows.csv", "--truth"),
        ("subject-table.csv", "nothing shows that its labels"),
        ("no-header.txt", "--no-header"),
        ("accuracy-coded.csv", "marks 17 of 20"),
        ("r-table-pred-first.csv", "--rows"),
        ("equal-columns.csv", "--rows"),
        ("eprime-design-column.txt", "'Probe.RESP'"),
        ("zero-is-no-key.tsv", "none of its true classes"),
        ("prefix-on-both-axes.csv", "the same label on both axes"),
        ("caret-print.txt", "write.csv"),
        ("weka.arff", "save it as CSV"),
        ("matlab-table.mat", "writetable"),
    ],
)
def test_refusals_without_a_command(name, cause):
    message = refusal(name)
    assert (cause in message, " Try " in message) == (True, False)


@pytest.mark.parametrize(
    ("name", "advice", "result"),
    [
        ("eprime-export.txt", {"truth": "Stimulus.CRESP", "response": "Stimulus.RESP"}, (23, 32)),
        ("wheel-task.csv", {"correct": "correct"}, (24, 30)),
        ("buttons-below-chance.csv", {"recode": "0=moth,1=wasp"}, (8, 20)),
        ("narrow-log-taken-for-matrix.csv", {"truth": "corrKey", **KEYS}, (18, 26)),
    ],
)
def test_advice(name, advice, result):
    with pytest.raises(InputError) as caught:
        read_trials(name)
    assert caught.value.advice == advice
    assert score(read(name, **advice)) == result


@pytest.mark.parametrize(
    ("name", "cell", "count"),
    [("json-names-its-axes.json", ("moth", "wasp"), 9), ("title-axes.txt", ("b", "a"), 7)],
)
def test_stated_axes(name, cell, count):
    assert cells(read(name))[cell] == count


@pytest.mark.parametrize(
    ("name", "subjects"), [("osweb.txt", 30), ("osweb-dropout.txt", 30), ("jatos-in-blocks.txt", 5)]
)
def test_subjects(name, subjects):
    trials = read(name)
    assert trials.table["subject"].nunique() == subjects
    assert any("Unfinished" in note for note in trials.notes) == ("dropout" in name)


def test_a_workflow_set_is_several_systems():
    counts = cells(read("workflow-set.csv", truth="species"), "system")
    hits = {
        system: sum(n for (own, truth, said), n in counts.items() if (own, truth) == (system, said))
        for system, _, _ in counts
    }
    assert hits == {"rec_rf": 85, "rec_knn": 59, "rec_glm": 72}


def test_what_is_said():
    assert "more than one truth: '0'" in read("two-keys.csv", image="id").notes[0]
    assert "'high'" in read("listed-class-unused.csv", labels="low,mid,high").notes[0]
    partial = read("partial-gold/votes.csv", key="partial-gold/gold.csv", response="label")
    assert (total(partial, "not_a_trial"), "4 rows" in partial.notes[0]) == (4, True)
