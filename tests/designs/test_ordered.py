import numpy as np
import pandas as pd
import pytest

from errshape import analyze, compare_groups, curves, read_trials

SCALE = ["mild", "moderate", "severe"]


def test_biased_payoffs_move_kornbrots_mean_signed_error(data):
    roles = ["system=path:(Kornbrot)", "condition=path:-(Biased|Unbiased)"]
    trials = read_trials(sorted((data / "series").glob("Korn*")), extract=roles, ordered=True)
    rows = curves(trials).table.query("measure == 'signed_error'").set_index("condition")
    assert rows["value"][["Unbiased", "Biased"]].tolist() == pytest.approx([0.08, -0.73], abs=0.01)
    assert rows["high"]["Biased"] < 0 < rows["low"]["Unbiased"]


@pytest.fixture(scope="module")
def ratings():
    rng = np.random.default_rng(0)
    strict, subject, trial = np.indices((2, 5, 60)).reshape(3, -1)
    answer = np.clip(np.round(trial % 3 + 0.4 * strict + 0.6 * rng.normal(size=600)), 0, 2)
    steps = {"truth": trial % 3, "response": answer.astype(int)}
    table = pd.DataFrame({"system": np.where(strict, "strict", "fair"), "subject": subject})
    # The order of the scale is not that of the alphabet.
    labels = {k: pd.Categorical.from_codes(v, SCALE[::-1], True) for k, v in steps.items()}
    return table.assign(**labels), pd.Series(steps["response"] - steps["truth"])


def test_an_ordered_categorical_keeps_its_order_and_gets_its_mean_errors(ratings):
    table, errors = ratings
    results = analyze(table, draws=19, jobs=1)
    assert results.arrays[0].confusion.labels == tuple(SCALE[::-1])
    for name, values in {"signed_error": errors, "absolute_error": errors.abs()}.items():
        expected = values.groupby(table["system"]).mean().tolist()
        assert results.blocks[name].tolist() == pytest.approx(expected)


def test_groups_are_compared_on_their_mean_errors(ratings):
    table, errors = ratings
    row = compare_groups(table, "strict", "fair").table.set_index("measure").loc["signed_error"]
    assert row["first_mean"] == pytest.approx(errors[table["system"] == "strict"].mean())
    assert row["verdict"] == "higher"
    unordered = compare_groups(table.astype(str), "strict", "fair")
    assert "signed_error" not in set(unordered.table["measure"])


def test_a_step_that_is_never_true_counts_once_it_is_listed():
    table = pd.DataFrame({"truth": [2, 2, 3, 3] * 5, "response": [1, 2, 3, 3] * 5})
    block = analyze(table, ordered=True, draws=19, jobs=1).blocks.iloc[0]
    assert "the mean errors leave out '1'" in block["note"]
    block = analyze(table, ordered=True, labels=[1, 2, 3], draws=19, jobs=1).blocks.iloc[0]
    assert block["signed_error"] == -0.25
