import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import multivariate_normal, norm

from errshape import InputError, Trials, analyze, error_consistency, pairwise, profile, read_trials
from errshape.likeness import pairs, path
from tests.profile_worlds import INGREDIENTS, Lab, multiple_choice
from tests.reference_data import unpacked

ENDS = ["value", "low", "high"]


def rows(found, system=None):
    table = found.table if system is None else found.table[found.table["system"] == system]
    return table.set_index("measure")


def with_pool(seed=0, subjects=4, sizes=40, systems=("net",)):
    lab = Lab(np.random.default_rng(seed), sizes=sizes)
    people = lab.traits()
    lab.add_pool("humans", people, 0.6, subjects)
    for name in systems:
        lab.add(name, people.relative(lab.rng, **dict.fromkeys(INGREDIENTS, 0.7)), 0.7)
    return lab


def marks(**right):
    parts = [
        pd.DataFrame({"system": name, "image": range(len(own)), "truth": "right"}).assign(
            response=np.where(own, "right", "wrong")
        )
        for name, own in right.items()
    ]
    return Trials(pd.concat(parts), answers="marks")


@pytest.mark.parametrize("cuts", [(0, 0), (0.3, 1.4), (-1, 1)])
def test_without_classes_item_likeness_is_the_tetrachoric_correlation(cuts):
    latent = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 5000)
    wrong = latent > cuts
    thresholds = norm.ppf(wrong.mean(axis=0))

    def miss(r):
        return multivariate_normal(cov=[[1, r], [r, 1]]).cdf(thresholds) - wrong.all(axis=1).mean()

    found = rows(profile(marks(a=~wrong[:, 0], b=~wrong[:, 1]))).loc["item_likeness"]
    assert found["value"] == pytest.approx(brentq(miss, -0.9, 0.9), abs=2e-3)
    assert found["low"] < 0.5 < found["high"]


def test_a_few_errors_show_nothing():
    for joint in (0, 1):
        one, other = np.ones((2, 1000), bool)
        one[:5], other[5 - joint : 10 - joint] = False, False
        found = rows(profile(marks(a=one, b=other))).loc["item_likeness"]
        assert found["verdict"] == "unclear" and found["high"] - found["low"] > 0.5


def test_matrices_answer_the_first_four_questions():
    trials = with_pool(sizes=300, subjects=1).trials().table
    counts = {
        name: pd.crosstab(own["truth"], own["response"])
        for name, own in trials.groupby("system", observed=True)
    }
    found = rows(profile({name: own.to_numpy() for name, own in counts.items()}))
    assert list(found["verdict"] != "untested") == [True] * 4 + [False] * 2
    assert set(found["reason"][4:]) == {"no_shared_items"}
    p, q = found.loc["accuracy", ["accuracy_system", "accuracy_other"]]
    binomial = np.sqrt((p * (1 - p) + q * (1 - q)) / 3600)
    assert found["high"]["accuracy"] - (p - q) == pytest.approx(1.96 * binomial, rel=0.01)


def test_a_copy_for_the_easier_items_does_not_differ():
    lab = with_pool(subjects=1, systems=())
    own = lab.parts[0]
    easy = (own["truth"] == own["response"]) | (lab.rng.random(len(own["truth"])) < 0.3)
    lab.parts.append({k: v[easy] if np.ndim(v) else v for k, v in own.items()} | {"system": "copy"})
    found = rows(profile(lab.trials()))
    assert found.loc["accuracy", ["value", "items", "p"]].tolist() == [0, easy.sum(), 1]
    assert found["value"]["item_likeness"] > 0.9


def test_shared_blanks_are_no_agreement(data):
    trials = read_trials(data / "misreads" / "shared-blanks.csv", response=["r1", "r2"])
    first, second = trials.systems
    assert error_consistency(trials, second, system=first).value == pytest.approx(-0.33, abs=0.01)


def test_the_same_answer_off_the_list_is_the_same_wrong_answer():
    rng, truth = np.random.default_rng(0), np.arange(600)
    own = np.where(rng.random(600) < 0.5, truth, 1000 + truth)
    copy = np.where((own == truth) | (rng.random(600) < 0.9), own, 2000 + truth)
    parts = [
        pd.DataFrame({"system": n, "image": truth, "truth": truth, "response": r})
        for n, r in enumerate([own, copy])
    ]
    found = rows(profile(Trials(pd.concat(parts), answers="text")))
    assert found["value"]["same_wrong_answer"] == pytest.approx(0.9, abs=0.04)
    assert set(found["reason"][1:4]) == {"no_classes"}


def test_votes_have_the_yardsticks_of_subjects():
    trials = with_pool(subjects=10).trials()
    named, votes = (
        rows(profile(each)) for each in (trials, Trials(trials.table.drop(columns="subject")))
    )
    for measure in ("item_likeness", "same_wrong_answer"):
        assert votes["one_subject"][measure] == pytest.approx(
            named["one_subject"][measure], abs=0.05
        )
        assert named["ceiling"][measure] == pytest.approx(named["one_subject"][measure] ** 0.5)


def test_a_system_that_saw_only_an_easy_condition_is_not_ranked_on_it():
    parts = [
        with_pool(seed, systems="abc").trials().table.assign(condition=seed) for seed in (0, 1)
    ]
    table = pd.concat(parts).query("system != 'c' or condition == 0").astype({"image": str})
    ranking = analyze(Trials(table), draws=19, splits=1, jobs=1).tables["ranking"]
    ranking = ranking[ranking["measure"] == "item_likeness"].set_index("system")
    alone = rows(profile(Trials(table), condition=0), "a")["value"]["item_likeness"]
    assert ranking["value"]["a"] == pytest.approx(alone)
    assert "1 of 2 conditions" in ranking["matched"]["a"]


def test_batches_and_precision_change_no_answer(monkeypatch):
    trials = with_pool(systems="abcde").trials()
    whole = pairwise(trials).table
    monkeypatch.setattr(path, "SUM_CELLS", 200)
    monkeypatch.setattr(pairs, "LARGE", 0)
    pd.testing.assert_frame_equal(pairwise(trials).table, whole, atol=1e-3)


def test_the_two_orders_of_a_pair_agree():
    trials = with_pool(systems="ab").trials()
    forth, back = rows(profile(trials, "a"), "b"), rows(profile(trials, "b"), "a")
    np.testing.assert_allclose(forth[ENDS][1:], back[ENDS][1:], atol=1e-5)
    np.testing.assert_allclose(forth[ENDS][:1], -back[["value", "high", "low"]][:1], atol=1e-6)


def test_one_system_has_no_profile():
    with pytest.raises(InputError, match="only one"):
        profile(np.array([[5, 1], [2, 4]]))


def test_the_sentences_begin_with_accuracy_and_name_the_items_as_the_data_do():
    said = str(profile(multiple_choice(np.random.default_rng(0), favours=3)))
    assert said.startswith("Are they wrong as often? No: m0 is less accurate than m1")
    assert "Are the same questions hard?" in said and "would answer A" in said


@pytest.mark.parametrize("probabilities", [False, True])
def test_capa_is_that_of_lm_sim(probabilities):
    peer = pytest.importorskip("lmsim.metrics")
    rng = np.random.default_rng(0)
    truth, common = rng.integers(4, size=300), rng.normal(size=(300, 4))
    scores = np.exp(common + rng.normal(size=(2, 300, 4)) + 1.5 * np.eye(4)[truth])
    scores /= scores.sum(axis=2, keepdims=True)
    given = scores if probabilities else np.eye(4)[scores.argmax(axis=2)]
    expected = peer.CAPA(prob=probabilities).compute_k(*map(list, given), truth.tolist())
    systems = {"a": (truth, scores[0]), "b": (truth, scores[1])}
    measure = "capa_probabilities" if probabilities else "capa"
    assert pairwise(systems).matrix(measure).loc["a", "b"] == pytest.approx(expected, abs=1e-9)
    ranking = analyze(systems, reference="b", draws=19, splits=1, jobs=1).tables["ranking"]
    value, low, high = ranking.set_index("measure").loc[measure, ENDS]
    assert low < value == pytest.approx(expected, abs=1e-9) and value < high


@pytest.mark.slow
def test_the_zoo_has_the_figures_of_a_direct_computation(data):
    """Those solve for each pair of observers in turn, and count a blank as an error."""
    found = profile(read_trials([unpacked("model-vs-human"), unpacked("more-networks")])).table
    found = found.set_index(["measure", "system"]).sort_index()
    direct = {"clip": (0.49, 0.60), "swag_vit_l16_in1k": (0.49, 0.41), "alexnet": (0.41, 0.42)}
    for place, (measure, people) in enumerate(
        {"item_likeness": 0.61, "class_likeness": 0.87}.items()
    ):
        own = found.loc[measure]
        assert own["one_subject"]["clip"] == pytest.approx(people, abs=0.03)
        for system, values in direct.items():
            assert own["value"][system] == pytest.approx(values[place], abs=0.03)


def test_several_systems_keep_their_names_beside_a_reference_given_as_data():
    table = with_pool(systems=("one", "two")).trials().table
    people = table["system"] == "humans"
    apart = profile(Trials(table[~people]), Trials(table[people])).table
    together = profile(Trials(table)).table
    assert apart["system"].tolist() == together["system"].tolist()
    assert np.allclose(apart["value"], together["value"], atol=1e-5, equal_nan=True)


def test_named_pairs_of_labels_are_paired_with_a_reference_that_has_their_truths():
    truth, rng = np.arange(90) % 3, np.random.default_rng(0)
    one, two, reference = ((truth, (truth + (rng.random(90) < 0.3)) % 3) for _ in range(3))
    found = rows(profile({"one": one, "two": two}, reference)).loc["accuracy"]
    assert found["system"].tolist() == ["one", "two"] and found["items"].tolist() == [90, 90]


def test_questions_that_recur_in_several_conditions_are_no_more_evidence_of_a_preference():
    once = multiple_choice(np.random.default_rng(0), questions=300)
    copies = pd.concat(once.table.assign(condition=name) for name in "abc")
    thrice = Trials(copies, answers="options", noun="question")
    found = [analyze(each, jobs=1).tables["positions"] for each in (once, thrice)]
    assert np.allclose(found[0][["errors", "p"]], found[1][["errors", "p"]])


def test_hard_items_of_two_classes_are_not_taken_for_wrong_labels():
    rng = np.random.default_rng(0)
    truth, hardness = np.arange(200) % 2, rng.normal(size=200)
    wrong = hardness + rng.normal(size=(6, 200)) > 1
    parts = [
        pd.DataFrame({"image": range(200), "truth": truth, "response": truth ^ own}).assign(
            system="humans" if subject else "net", subject=subject
        )
        for subject, own in enumerate(wrong)
    ]
    found = rows(profile(pd.concat(parts))).loc["item_likeness"]
    assert (found["verdict"], found["reason"]) == ("alike", "")


def test_a_system_that_gives_one_answer_has_no_hard_items():
    lab = with_pool(subjects=1)
    lab.parts[-1]["response"] *= 0
    assert rows(profile(lab.trials()))["verdict"]["item_likeness"] == "untested"
