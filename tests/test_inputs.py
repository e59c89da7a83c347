"""Each public function takes what the others take."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import cohen_kappa_score

import errshape
from errshape import InputError, Trials, read_trials
from errshape.data.numbers import parse_number, plain_number
from errshape.data.plain_labels import plain_trials
from errshape.inputs import side_by_side
from tests.signatures import observers as sim

RNG = np.random.default_rng(0)
TRUTH = np.arange(240) % 3
GIVEN = np.where(RNG.random(240) < 0.6, TRUTH, RNG.integers(0, 3, 240))
TABLE = pd.DataFrame({"truth": TRUTH, "response": GIVEN})
MATRIX = pd.crosstab(TRUTH, GIVEN)
COST = 1 - np.eye(3)

FUNCTIONS = {
    "read_trials": lambda data: read_trials(data).sources[0].used,
    "asymmetry": lambda data: errshape.asymmetry(data).asymmetry,
    "asymmetry_test": lambda data: errshape.asymmetry_test(data, draws=19).asymmetry_corrected_high,
    "fit_cost": lambda data: errshape.fit_cost(data).cost,
    "operating_point": lambda data: errshape.operating_point(COST, data).distortion,
    "signature": lambda data: errshape.signature(data).values,
}


def forms(kind, folder):
    if kind == "polars":
        polars = pytest.importorskip("polars")
        return [polars.from_pandas(TABLE), (polars.Series(TRUTH), polars.Series(GIVEN))]
    if kind == "torch":
        torch = pytest.importorskip("torch")
        scores = torch.tensor(np.eye(3)[GIVEN] * 9, requires_grad=True).softmax(1).round()
        counts = torch.tensor(MATRIX.to_numpy(float), requires_grad=True)
        return [counts, counts.bfloat16(), (torch.tensor(TRUTH), scores)]
    TABLE.to_csv(folder / "t.csv")
    return [
        TABLE,
        read_trials(TABLE),
        folder / "t.csv",
        {"net": TABLE},
        (TRUTH, GIVEN),
        pa.table(TABLE),
        (pa.array(TRUTH), pa.chunked_array([GIVEN])),
        errshape.Confusion(MATRIX),
        MATRIX.assign(recall=np.diag(MATRIX) / 80),
        pd.crosstab(TRUTH, GIVEN, margins=True),
    ]


@pytest.mark.parametrize("kind", ["plain", "polars", "torch"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_form_gives_what_the_matrix_gives(name, kind, tmp_path):
    expected = FUNCTIONS[name](MATRIX.to_numpy())
    for data in forms(kind, tmp_path):
        np.testing.assert_allclose(FUNCTIONS[name](data), expected, rtol=1e-6, atol=1e-9)


def test_the_test_of_asymmetry_uses_the_images_and_subjects_of_trials():
    images, subjects = np.arange(240) % 30, np.arange(240) // 30
    found = errshape.asymmetry_test(read_trials(TABLE.assign(image=images, subject=subjects)))
    paired = errshape.asymmetry_test(TRUTH, GIVEN, images=images, subjects=subjects)
    assert found.unit == "image"
    assert found.to_dict() == pytest.approx(paired.to_dict(), nan_ok=True)
    assert found.accuracy_low != errshape.asymmetry_test(TABLE.assign(image=images)).accuracy_low


def test_one_block_is_chosen_by_name():
    table = TABLE.assign(system=np.repeat(["Net", "humans"], 120), condition=[0.5, 1] * 120)
    found = errshape.asymmetry(table, system="net", condition="0.50")
    assert found.asymmetry == errshape.asymmetry(TRUTH[:120:2], GIVEN[:120:2]).asymmetry
    with pytest.raises(InputError, match="Choose one with `system=`"):
        errshape.asymmetry(table)
    with pytest.raises(InputError, match="Choose one with `condition=`"):
        errshape.fit_cost(table, system="net")
    with pytest.raises(InputError, match="No system is called 'x'"):
        errshape.asymmetry_test(MATRIX, system="x")


def test_an_unanswered_trial_is_wrong_and_outside_the_matrix():
    pair = [*TRUTH, 0], [*GIVEN, None]
    assert errshape.asymmetry(*pair).asymmetry == errshape.asymmetry(MATRIX).asymmetry
    assert errshape.asymmetry_test(*pair).accuracy == np.trace(MATRIX) / 241


def test_percentages_in_trials_are_not_fitted_as_counts():
    trials = read_trials(np.array([[80.5, 19.5], [30, 70]]))
    assert errshape.asymmetry(trials).pairs == 1
    for function in (errshape.fit_cost, errshape.asymmetry_test):
        with pytest.raises(InputError, match="trials_per_class"):
            function(trials)


def test_trials_can_be_read_with_others():
    assert read_trials({"a": read_trials(TABLE), "b": MATRIX}).systems == ("a", "b")


def test_systems_are_found_in_any_case():
    observer = sim.Observer.random(RNG, 4, 6)
    people, net = (sim.many_class(RNG, [observer] * n, 4) for n in (4, 2))
    trials = read_trials({"humans": people, "net": net})
    for function, more in [("pool_curve", []), ("reference_zone", []), ("zone_test", ["net"])]:
        lower, upper = (
            getattr(errshape, function)(trials, *map(case, ["humans", *more]))
            for case in (str.lower, str.upper)
        )
        assert repr(lower) == repr(upper)


@pytest.mark.parametrize(
    ("text", "number", "label"),
    [
        ("12,0 %", 12, "12%"),
        ("1 250", 1250, "1250"),
        ("1,250", 1.25, None),
        ("1.250", 1.25, "1.25"),
        ("1,250.5", 1250.5, "1250.5"),
        ("-0.0", 0, "0"),
        ("1E2", 100, "100"),
        ("1 2", None, None),
    ],
)
def test_amounts_and_labels_have_one_parser(text, number, label):
    assert (parse_number(text), plain_number(text)) == (number, label)


NAMES = np.array(["cat", "Dog 2", "é"])
OTHER = np.where(RNG.random(240) < 0.6, GIVEN, TRUTH)


@pytest.mark.parametrize(
    "coded",
    [
        lambda labels: labels,
        lambda labels: (10 - labels * 4).tolist(),
        lambda labels: labels.astype(np.float32) / 10,
        lambda labels: labels > 0,
        lambda labels: NAMES[labels],
        lambda labels: np.array([b"x", b"y", b"z"])[labels],
        lambda labels: pd.Series(NAMES[labels], dtype="category"),
    ],
)
def test_the_short_cut_for_arrays_gives_what_the_reader_gives(coded):
    systems = {"b": (coded(TRUTH), coded(GIVEN)), "a": (coded(TRUTH), coded(OTHER))}
    quick, read = plain_trials(systems, numbered=True), read_trials(systems)
    assert quick.table.astype(str).equals(read.table.astype(str))
    assert quick.table["truth"].cat.categories.equals(read.table["truth"].cat.categories)
    assert (quick.answers, quick.noun, quick.ordered) == (read.answers, read.noun, read.ordered)


@pytest.mark.parametrize("given", [GIVEN, [None, *GIVEN[1:]], [7, *GIVEN[1:]]])
def test_pairs_with_equal_truths_are_paired_by_position_through_every_door(given):
    systems = {"a": (TRUTH, given), "b": (TRUTH.astype(float), OTHER), "c": (TRUTH[::-1], OTHER)}
    table = read_trials(systems).table
    assert table.groupby("system", observed=True)["image"].nunique().tolist() == [240, 240, 0]
    expected = cohen_kappa_score(np.array(given) == TRUTH, OTHER == TRUTH)
    assert errshape.error_consistency(systems["a"], systems["b"]).value == pytest.approx(expected)
    assert errshape.error_consistency(systems, "b", system="a").value == pytest.approx(expected)


def test_two_inputs_side_by_side_keep_what_each_says_of_itself():
    asked = pd.DataFrame({"image": [1, 2], "truth": ["C", "A"], "response": ["C", "B"]})
    topics = {"own:topic": ["law", "art"], "options": [4, 3]}
    log = Trials(asked.assign(**topics), answers="options", noun="question", ordered=True)
    both = side_by_side(asked, log, None)
    assert (both.answers, both.noun, both.ordered) == ("options", "question", True)
    assert both.column("topic").tolist()[2:] == ["law", "art"]
    assert both.table["options"].tolist() == [0, 0, 4, 3]

    marks = Trials(asked.assign(truth="right", response=["wrong", "right"]), answers="marks")
    both = side_by_side(log, marks, None)
    assert both.answers == "marks"
    assert both.table["response"].tolist() == ["right", "wrong", "wrong", "right"]


def test_pairs_with_logits_are_paired_by_their_answers():
    logits = read_trials({"a": (TRUTH, np.eye(3)[GIVEN] * 7 - 2), "b": (TRUTH, OTHER)})
    assert logits.table.equals(read_trials({"a": (TRUTH, GIVEN), "b": (TRUTH, OTHER)}).table)
