"""A likeness that is only in the registry has its place everywhere, with one value."""

import numpy as np
import pandas as pd
import pytest

from errshape import InputError, analyze, curves, pairwise, read_trials
from errshape.likeness.measure import Compared, Likeness
from errshape.registry import LIKENESSES, MEASURES, Measure
from errshape.uncertainty.estimates import average
from tests.laboratory import Laboratory

ENDS = ["value", "low", "high"]


def both_wrong(batch):
    shares = [
        pairs.mean(
            pairs.by_fold(pairs.first.wrong, pairs.second.wrong),
            pairs.by_fold(pairs.first.answered, pairs.second.answered),
        )
        for pairs in batch.paired_experiments
    ]
    return Compared(average(shares))


@pytest.fixture
def declared(monkeypatch):
    measure = Measure(
        "both_wrong",
        "Joint failure",
        "The share of items that both got wrong.",
        likeness=Likeness(both_wrong),
        methods="Shared mistakes were counted.",
    )
    monkeypatch.setitem(MEASURES, measure.name, measure)
    monkeypatch.setitem(LIKENESSES, measure.name, measure.likeness)


@pytest.fixture(scope="module")
def frame():
    table = Laboratory((12,) * 4, 3, levels=(0, 0.5, 1)).frame(np.random.default_rng(0))
    return table[table["system"] != "stranger"]


def test_a_new_likeness_is_in_every_table_and_in_the_report(declared, frame, tmp_path):
    options = {"leaderboard": True, "curves": "both_wrong", "draws": 19, "splits": 2, "jobs": 1}
    tables = analyze(frame, out=tmp_path / "out", **options).tables
    ranking, pairs, differences, curve = (
        tables[name].query("measure == 'both_wrong'").set_index("system")
        for name in ("ranking", "pairwise", "differences", "curves")
    )
    wrong = frame.assign(wrong=frame["truth"] != frame["response"])
    shares = wrong.pivot_table("wrong", ["condition", "image"], "system")
    joint = shares["a"] * shares["humans"]

    ends = ranking.loc["a", ENDS].tolist()
    assert ends[0] == pytest.approx(joint.mean())
    assert pairs.query("other == 'humans'").loc["a", ENDS].tolist() == pytest.approx(ends)
    board = tables["leaderboard"].set_index("system")
    assert board.filter(like="both_wrong").loc["a"].tolist() == ends
    assert abs(differences["value"].item()) == pytest.approx(np.ptp(ranking["value"]))
    assert curve.loc["a", "value"].tolist() == pytest.approx(joint.groupby("condition").mean())

    page = (tmp_path / "out" / "report.html").read_text()
    assert "Shared mistakes were counted." in page and "that both got wrong" in page
    assert f"{ends[0]:.2f} [{ends[1]:.2f}," in page.partition("Joint failure")[2].replace(
        "\xa0", " "
    )
    assert "Joint failure" in (tmp_path / "out/figures/curves-of-likeness.svg").read_text()


def test_a_point_of_a_curve_is_what_its_condition_gives_alone(frame):
    asked = ["capa", "item_likeness", "same_wrong_answer"]
    found = curves(frame, likenesses=asked, accuracy_only=True).table.query("level == 0.5")
    alone = pairwise(frame, condition=0.5).table.query("other == 'humans'")
    found, alone = (
        table[table["measure"].isin(asked)].set_index(["measure", "system"]).sort_index()[ENDS]
        for table in (found, alone.dropna(subset="value"))
    )
    assert len(found) == 9
    pd.testing.assert_frame_equal(found, alone, atol=1e-5)


def test_probabilities_of_other_conditions_do_not_count():
    rng = np.random.default_rng(0)
    shown = pd.DataFrame({"image": range(120), "truth": [*"abc"] * 40})
    shown["condition"] = shown["image"] // 60
    one, other = rng.dirichlet([0.2] * 3, (2, 120))
    other[:60] = one[:60]
    tables = {
        name: shown.join(pd.DataFrame(values, columns=["p_a", "p_b", "p_c"]))
        for name, values in {"one": one, "other": other}.items()
    }
    trials, measure = read_trials(tables), "capa_probabilities"
    curve = curves(trials, reference="one", likenesses=measure, accuracy_only=True).table
    points = curve["value"][curve["measure"] == measure].tolist()
    for condition in (0, 1):
        cut = {name: rows[rows["condition"] == condition] for name, rows in tables.items()}
        for found in (pairwise(cut), pairwise(trials, condition=condition)):
            assert found.matrix(measure).loc["one", "other"] == pytest.approx(points[condition])
    assert points[0] > 0.4 > points[1]


def test_a_curve_that_cannot_be_drawn_says_why(frame):
    notes = curves(frame, likenesses="capa_probabilities", accuracy_only=True).notes
    assert "No curves of capa_probabilities: it needs probabilities" in notes[0]
    counts = frame.drop(columns="image")
    assert "name their items" in curves(counts, likenesses="capa", accuracy_only=True).notes[0]
    networks = frame[frame["system"] != "humans"]
    assert "needs a reference" in curves(networks, likenesses="capa", accuracy_only=True).notes[0]
    with pytest.raises(InputError, match="No measure is called 'kappa'"):
        curves(frame, likenesses="kappa")
