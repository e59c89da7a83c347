"""`errshape.diff`: its counts and tests, on every kind of input."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import errshape
from errshape import InputError

RNG = np.random.default_rng(0)
TRUTH = np.arange(600) % 4
OLD = np.where(RNG.random(600) < 0.7, TRUTH, RNG.integers(4, size=600))
NEW = np.where(RNG.random(600) < 0.85, OLD, RNG.integers(4, size=600))
NEW = np.where((TRUTH == 2) & (RNG.random(600) < 0.3), 3, NEW)
TOPIC = np.array(["law", "art", "maths"])[np.arange(600) % 3]
PAIRS = (TRUTH, OLD), (TRUTH, NEW)


def frame(response, **columns):
    table = {"item": [f"q{n}" for n in range(600)], "truth": TRUTH, "response": response}
    return pd.DataFrame(table | columns)


def counts(found):
    return found.broken, found.fixed, found.changed


def rows(found, kind):
    return found.changes[found.changes["kind"] == kind].set_index("name")


def exact_p(old, new):
    return mcnemar([[0, np.sum(old & ~new)], [np.sum(~old & new), 0]], exact=True).pvalue


def test_counts_and_p_values_are_those_of_statsmodels():
    found, old, new = errshape.diff(*PAIRS, by={"topic": TOPIC}), OLD == TRUTH, NEW == TRUTH
    assert counts(found) == (sum(old & ~new), sum(~old & new), sum(~old & ~new & (OLD != NEW)))
    assert (found.p, found.change) == pytest.approx((exact_p(old, new), new.mean() - old.mean()))
    for kind, values in {"class": TRUTH.astype(str), "slice": TOPIC}.items():
        table = rows(found, kind)
        p = [exact_p(old[values == name], new[values == name]) for name in table.index]
        np.testing.assert_allclose(table["p"], p)
        np.testing.assert_allclose(table["q"], multipletests(p, method="fdr_bh")[1])
        np.testing.assert_allclose(table["new"], [new[values == n].mean() for n in table.index])
    grew = rows(found, "confusion").iloc[0]
    assert (grew.name, grew["response"], grew["q"] < 0.05) == ("2", "3", True)
    assert grew["p"] == pytest.approx(exact_p(OLD[TRUTH == 2] == 3, NEW[TRUTH == 2] == 3))


def test_every_form_of_input_gives_one_answer(tmp_path):
    old, new = frame(OLD), frame(NEW).sample(frac=1, random_state=0)
    old.to_csv(tmp_path / "a.csv", index=False)
    new.to_csv(tmp_path / "b.csv", index=False)
    both = pd.concat([old.assign(system="v1"), new.assign(system="v2"), old.assign(system="v3")])
    forms = [
        errshape.diff(tmp_path / "a.csv", tmp_path / "b.csv"),
        errshape.diff(*(side.rename(columns={"item": "id"}) for side in (old, new))),
        errshape.diff(errshape.read_trials(old), new),
        errshape.diff("v1", "v2", table=both),
        errshape.diff(frame(OLD).drop(columns="item"), frame(NEW).drop(columns="item")),
        errshape.diff((TRUTH, np.eye(4)[OLD] * 7 - 2), (TRUTH.tolist(), NEW.astype(float))),
    ]
    expected = errshape.diff(*PAIRS)
    for found in forms:
        pd.testing.assert_frame_equal(found.changes, expected.changes)
        assert counts(found) == counts(expected)
        assert len(found.items) == sum(OLD != NEW)
        assert ("by their order" in repr(found)) == (found is forms[4])


def test_the_items_that_changed_keep_the_users_columns():
    old, new = frame(OLD, topic=TOPIC, ms=1), frame(NEW, topic=TOPIC, ms=2)[::-1]
    items = errshape.diff(old, new).items.astype(str).set_index("item")
    at = int(np.argmax((OLD == TRUTH) & (NEW != TRUTH)))
    assert items.loc[f"q{at}"].to_dict() == {
        "change": "broken",
        "truth": str(TRUTH[at]),
        "old": str(OLD[at]),
        "new": str(NEW[at]),
        "topic": TOPIC[at],
        "ms (old)": "1",
        "ms (new)": "2",
    }


def test_free_text_and_marks_have_no_classes():
    texts = [
        frame([f"a{n}" if r == t else f"b{r}" for n, (t, r) in enumerate(zip(*pair, strict=True))])
        .assign(truth=[f"a{n}" for n in range(600)])
        .rename(columns={"item": "question_id"})
        for pair in PAIRS
    ]
    expected, text = errshape.diff(*PAIRS), errshape.diff(*texts)
    assert counts(text) == counts(expected)
    assert set(text.changes["kind"]) == {"accuracy", "answers"}
    for marks in errshape.diff(*texts, answers="marks"), errshape.diff(OLD == TRUTH, NEW == TRUTH):
        assert (*counts(marks), marks.p) == (expected.broken, expected.fixed, None, expected.p)
    with pytest.raises(InputError, match="no classes"):
        errshape.diff(*texts, max_class_drop=0.1)


def test_an_unanswered_item_is_wrong():
    found = errshape.diff((TRUTH, TRUTH), (TRUTH, [None] * 40 + TRUTH[40:].tolist()))
    assert counts(found) == (40, 0, 0)
    assert set(rows(found, "confusion")["response"]) == {"(no answer)"}


def test_items_that_do_not_match_are_counted_and_do_not_pass():
    old, new = frame(OLD)[5:], frame(OLD)[:-7].copy()
    new.loc[100:102, "truth"] = (TRUTH[100:103] + 1) % 4
    found = errshape.diff(old, new, max_drop=0.05)
    assert (found.only_old, found.only_new, found.other_truth, found.size) == (7, 5, 3, 585)
    assert (found.status, found.passed) == (3, False)
    assert "3 items with another truth" in repr(found)
    assert errshape.diff(old, new, max_drop=0.05, shared_only=True).passed
    assert errshape.diff(frame(OLD)[5:], frame(NEW), max_drop=0.01).status == 1
    with pytest.raises(InputError, match="no item in common"):
        errshape.diff(frame(OLD)[:300], frame(NEW)[300:])


def test_models_that_were_not_told_apart_are_pointed_out():
    two = [frame(OLD, size="small"), frame(NEW, size="large")]
    assert "items have up to 2 answers" in repr(errshape.diff(pd.concat(two), frame(NEW)))
    with pytest.raises(InputError, match="`table=`"):
        errshape.diff(pd.concat(two), frame(NEW), system="size")


def test_matrices_are_compared_unpaired():
    old, new = (pd.crosstab(*pair).to_numpy() for pair in PAIRS)
    found = errshape.diff(old, new)
    table = [[np.trace(side), 600 - np.trace(side)] for side in (old, new)]
    assert found.p == pytest.approx(stats.fisher_exact(table).pvalue)
    assert (found.pairing, found.broken, found.items.empty) == ("none", None, True)
    assert found.low < errshape.diff(*PAIRS).low
    assert rows(found, "class").query("q < 0.05").index.tolist() == ["2"]
    fewer = errshape.diff((TRUTH, OLD), (TRUTH[:-8], OLD[:-8]), max_drop=0.5)
    assert (fewer.only_old, fewer.status) == (8, 3)
    swapped = errshape.diff((TRUTH, OLD), (np.r_[1, 0, TRUTH[2:]], OLD), max_drop=0.5)
    assert (swapped.pairing, swapped.other_truth, swapped.status) == ("none", 2, 3)


def test_copies_of_an_item_in_one_cluster_add_nothing():
    once = errshape.diff(*PAIRS)
    copies = [tuple(np.repeat(each, 5) for each in pair) for pair in PAIRS]
    conditions = [pd.concat([frame(side, condition=c) for c in "ab"]) for side in (OLD, NEW)]
    for found in errshape.diff(*copies, cluster=np.arange(3000) // 5), errshape.diff(*conditions):
        assert (found.low, found.high, found.p) == pytest.approx((once.low, once.high, once.p))
        assert found.clusters == 600


def test_seeds_are_tested_as_by_welch_where_they_vary_more_than_items():
    truth = np.arange(20_000) % 2
    runs = [truth ^ (RNG.random(20_000) < e) for e in (0.1, 0.15, 0.2, 0.12, 0.2, 0.24, 0.3)]
    found = errshape.diff([(truth, run) for run in runs[:4]], [(truth, run) for run in runs[4:]])
    right = np.mean(np.equal(runs, truth), axis=1)
    assert found.p == pytest.approx(stats.ttest_ind(right[:4], right[4:], equal_var=False)[1], 0.03)
    differ = np.mean(np.not_equal(np.array(runs)[:, None], runs), axis=2)
    assert found.differing == pytest.approx(differ[:4, 4:].mean())
    assert found.differing_old == pytest.approx(differ[:4, :4].sum() / 12)
    assert found.seeds == (4, 3)


@pytest.mark.parametrize("response", [TRUTH, np.zeros(600, int), (TRUTH + 2) % 4])
@pytest.mark.parametrize("seeds", [1, 3])
def test_a_perfect_or_constant_model_does_not_differ_from_itself(response, seeds):
    side = [(TRUTH, response)] * seeds
    found = errshape.diff(side, side, max_drop=0.01, max_class_drop=0.01)
    assert (*counts(found), found.p, found.items.empty) == (0, 0, 0, 1, True)
    assert found.low == pytest.approx(0.025 ** (1 / 600) - 1)
    assert found.gates["status"].tolist() == [0, 3]
    assert json.loads(found.to_json())["status"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_drop": 1}, "0.01 for one point"),
        ({"max_drop": float("nan")}, "0.01 for one point"),
        ({"max_slice_drop": 0.1}, "`by=`"),
        ({"by": TOPIC}, "topic"),
        ({"by": "language"}, "'language' matches no column"),
        ({"cluster": [1, 2]}, "one for each of the 600"),
        ({"maxdrop": 0.1}, "no option 'maxdrop'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        errshape.diff(*PAIRS, **options)
