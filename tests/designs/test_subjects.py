import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

from benchmarks import calibration_designs
from errshape import (
    InputError,
    Trials,
    analyze,
    compare_groups,
    compare_phases,
    read_trials,
    signal_detection,
)
from errshape.data import split_blocks
from errshape.designs.screening import screen_subjects
from tests.laboratory import Laboratory


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    patient, subject, later, trial = np.indices((2, 6, 2, 80)).reshape(4, -1)
    skill = 1.5 + 0.3 * rng.normal(size=(2, 6))[patient, subject] + 0.5 * later
    evidence = rng.normal(size=(len(trial), 4)) + skill[:, None] * np.eye(4)[trial % 4]
    evidence[:, 0] += patient
    keys = {"system": np.where(patient, "patients", "controls"), "subject": subject}
    keys["condition"] = np.where(later, "after", "before")
    return pd.DataFrame(keys | {"truth": trial % 4, "response": evidence.argmax(axis=1)})


def accuracies(trials, *keys):
    return (trials["truth"] == trials["response"]).groupby([trials[key] for key in keys]).mean()


def test_groups_get_welchs_test_though_their_subjects_have_one_name(trials):
    table = compare_groups(trials, "Patients", "controls").table.set_index("measure")
    scores = accuracies(trials, "system", "subject")
    test = stats.ttest_ind(scores["patients"], scores["controls"], equal_var=False)
    assert table.loc["accuracy", ["low", "high", "p", "t", "dof"]].tolist() == pytest.approx(
        [*test.confidence_interval(), test.pvalue, test.statistic, test.df]
    )
    assert table.loc["sink_strength", "verdict"] == "higher"


@pytest.mark.parametrize("role", ["condition", "experiment", "system"])
def test_phases_get_the_paired_test_in_any_column(trials, role):
    own = trials.query("system == 'controls'")
    scores = accuracies(own, "condition", "subject")
    test = stats.ttest_rel(scores["after"], scores["before"])
    own = own.drop(columns="system").rename(columns={"condition": role})
    row = compare_phases(own, "before", "after").table.iloc[0]
    assert row[["low", "high", "p"]].tolist() == pytest.approx(
        [*test.confidence_interval(), test.pvalue]
    )


def test_groups_may_be_conditions(trials):
    own = trials.query("condition == 'after'")
    moved = own.assign(condition=own["system"], system="people")
    found, expected = (compare_groups(each, "patients", "controls") for each in (moved, own))
    assert found.table["p"].tolist() == pytest.approx(expected.table["p"].tolist())


def test_a_subject_without_both_phases_is_named(trials):
    lacking = trials.query("system == 'controls' and not (subject == 2 and condition == 'after')")
    row = compare_phases(lacking, "before", "after").table.iloc[0]
    assert (row["first_subjects"], row["note"]) == (5, "without '2', who had only one phase")
    with pytest.raises(InputError, match="subject="):
        compare_phases(trials.drop(columns="subject"), "before", "after")
    with pytest.raises(InputError, match="The conditions are 'after', 'before'"):
        compare_phases(trials, "pre", "after")


def test_odd_subjects_are_flagged_and_kept(trials):
    assert compare_groups(trials, "patients", "controls").flagged.empty
    odd, patient = trials.copy(), trials["system"] == "patients"
    odd.loc[patient & (odd["subject"] == 0), "response"] = 1
    odd.loc[~patient & (odd["subject"] == 1), "response"] = odd["truth"]
    found = compare_groups(odd, "patients", "controls")
    assert found.flagged[["system", "subject", "flag"]].to_numpy().tolist() == [
        ["controls", "1", "unlike_rest"],
        ["patients", "0", "at_chance"],
    ]
    assert found.table["first_subjects"][0] == found.table["second_subjects"][0] == 6


@pytest.mark.slow
def test_analyze_pairs_systems_only_when_told(trials):
    own = trials.query("system == 'controls'").drop(columns="system")
    own = own.rename(columns={"condition": "system"})
    unpaired, paired = (
        analyze(own, draws=19, jobs=1, phases=each) for each in (None, "before,after")
    )
    assert set(unpaired.tables["subject_tests"]["design"]) == {"unpaired"}
    assert set(paired.tables["subject_tests"]["design"]) == {"paired"}


def test_two_groups_may_change_differently(trials):
    changes = accuracies(trials, "system", "subject", "condition").unstack()
    changes = changes["after"] - changes["before"]
    test = stats.ttest_ind(changes["patients"], changes["controls"], equal_var=False)
    row = compare_groups(trials, "patients", "controls", phases=["before", "after"]).table.iloc[0]
    assert row[["t", "dof", "p"]].tolist() == pytest.approx([test.statistic, test.df, test.pvalue])
    assert row["sentence"].startswith("The change in accuracy")


@pytest.fixture(scope="module")
def described(trials):
    patient = trials["system"] == "patients"
    age = np.random.default_rng(1).integers(20, 60, (2, 6))[patient * 1, trials["subject"]]
    return trials.assign(age=age + 9 * patient, sex=np.where(trials["subject"] % 3, "f", "m"))


def test_covariates_agree_with_statsmodels(described):
    people = accuracies(described, "system", "subject", "age", "sex").rename("y").reset_index()
    fit = ols("y ~ system + age + sex", people).fit(cov_type="HC2")
    row = compare_groups(described, "patients", "controls", covariates=["age", "sex"]).table.iloc[0]
    expected = [fit.params["system[T.patients]"], fit.tvalues["system[T.patients]"]]
    assert row[["difference", "t"]].tolist() == pytest.approx(expected)
    assert "at equal age and sex" in row["sentence"]

    controls = described.query("system == 'controls'")
    people = accuracies(controls, "subject", "age", "condition").unstack().reset_index()
    fit = ols("I(after - before) ~ center(age)", people).fit(cov_type="HC2")
    row = compare_phases(controls, "before", "after", covariates="age").table.iloc[0]
    assert row["t"] == pytest.approx(fit.tvalues["Intercept"])


def test_awkward_covariates_are_named(described):
    def first_row(age):
        found = compare_groups(described.assign(age=age), "patients", "controls", covariates="age")
        return found.table.iloc[0]

    age, lost = described["age"], described["subject"] == 2
    assert first_row(age.mask(lost))["note"] == "a covariate is missing for '2'"
    assert "cannot be told apart" in first_row(described["system"] == "patients")["note"]
    with pytest.raises(InputError, match="but also 'adult'"):
        first_row(age.astype(str).mask(lost, "adult"))
    with pytest.raises(InputError, match="one value for each subject"):
        first_row(described["truth"])


def test_kars_autistic_group_is_less_accurate_and_less_sensitive(data):
    kar = read_trials(data / "two-choice" / "kar2021_trials.csv", system="group")
    found = compare_groups(kar, *sorted(kar.systems, key=len))
    assert "(M = 83.9%, SD = 4.1" in found.sentences[0]
    assert "(M = 89.1%, SD = 5.5" in found.sentences[0]
    assert "Welch's t(25.5) = \N{MINUS SIGN}3.04" in found.sentences[0]
    dprime = found.table.set_index("measure").loc["dprime"]
    assert (dprime["verdict"], round(dprime["p"], 3)) == ("lower", 0.003)
    expected = signal_detection(kar).query("subject != ''")
    for measure in ("dprime", "criterion"):
        scores = found.scores["value"][found.scores["measure"] == measure]
        assert sorted(scores) == pytest.approx(sorted(expected[measure]))


def test_a_pool_with_two_classes_is_analysed_without_a_numerical_warning(data):
    profile = analyze(data / "two-choice" / "kar2021_trials.csv").tables["profile"]
    assert profile.set_index("measure").loc["same_wrong_answer", "verdict"] == "untested"


def perceivers(rng, skills, biases, subjects=12):
    """Counts of two sides, a and b, who choose among five classes by the most evidence."""
    side, subject, trial = np.indices((2, subjects, 200)).reshape(3, -1)
    skill = np.array(skills)[side] + 0.3 * rng.normal(size=subjects)[subject]
    evidence = rng.normal(size=(len(trial), 5)) + skill[:, None] * np.eye(5)[trial % 5]
    evidence[:, 0] += np.array(biases)[side]
    keys = {"system": np.array(["a", "b"])[side], "subject": subject}
    return Trials(pd.DataFrame(keys | {"truth": trial % 5, "response": evidence.argmax(axis=1)}))


@pytest.mark.parametrize("compare", [compare_groups, compare_phases])
def test_those_who_are_only_less_sensitive_do_not_differ_in_shape(compare):
    rng = np.random.default_rng(0)
    runs = [compare(perceivers(rng, [1.2, 2], [0.6, 0.6]), "a", "b").table for _ in range(20)]
    rates = pd.concat(runs).groupby("measure")["p"].agg(lambda p: (p < 0.05).mean())
    assert rates["accuracy"] == 1
    assert rates[["sink_strength", "asymmetry_corrected"]].max() <= 0.15


def test_refusing_the_hard_trials_gains_no_information(trials):
    own = trials.query("system == 'controls'")
    wrong = own["truth"] != own["response"]
    refusing = own["response"].mask(wrong | (np.random.default_rng(0).random(len(own)) < 0.7))
    both = pd.concat([own, own.assign(system="shy", response=refusing)])
    table = compare_groups(both, "shy", "controls").table.set_index("measure")
    assert table.loc["information", "verdict"] == "lower"


def test_a_group_with_half_the_trials_is_not_set_apart_by_its_shape():
    name = "5 people, 20 images a class"
    covered = calibration_designs.subjects(calibration_designs.DESIGNS[name], name, 20)
    assert covered["sink_strength, unpaired"] >= 90


def test_a_thin_group_whose_subjects_all_score_zero_is_not_taken_to_be_sure():
    rng = np.random.default_rng(178)
    people = Laboratory(subjects=10).frame(rng).query("system == 'humans'")
    thin = people["subject"] >= 5
    kept = ~thin | (rng.random(len(people)) < 0.5)
    both = people.assign(system=np.where(thin, "thin", "full"))[kept]
    row = compare_groups(both, "full", "thin").table.set_index("measure").loc["asymmetry_corrected"]
    assert row["second_mean"] == pytest.approx(0) == row["second_sd"]
    # On the other group's spread alone, this would be a clear difference.
    assert row["first_mean"] > 4 * row["first_sd"] / np.sqrt(5)
    assert row["low"] < 0 < row["high"]


def observers(rng, system, truth, ease, subjects=10, images="i"):
    """Each is right on an image with its chance ``ease``, and otherwise names the next class."""
    subject, image = np.indices((subjects, len(truth))).reshape(2, -1)
    response = (truth[image] + (rng.random(len(image)) > ease[image])) % (truth.max() + 1)
    keys = {"system": system, "subject": subject, "image": [f"{images}{n}" for n in image]}
    return pd.DataFrame(keys | {"truth": truth[image], "response": response})


def test_groups_with_other_mixes_of_classes_are_compared_at_one_mix():
    rng, ease = np.random.default_rng(0), np.array([0.95, 0.7, 0.5])
    truths = {"a": np.repeat(range(3), [150, 30, 30]), "b": np.repeat(range(3), [30, 30, 150])}
    trials = pd.concat(observers(rng, name, own, ease[own]) for name, own in truths.items())
    row = compare_groups(trials.drop(columns="image"), "a", "b").table.iloc[0]
    assert row["low"] < 0 < row["high"] < 0.08


@pytest.mark.parametrize("compare", [compare_groups, compare_phases])
@pytest.mark.parametrize("shared", [0, 36])
def test_sides_that_saw_other_images_are_not_set_apart_by_them(compare, shared):
    rng, truth, alarms = np.random.default_rng(0), np.arange(60) % 3, 0
    for _ in range(15):
        ease = rng.beta(1, 0.5, (2, 60))
        ease[1, :shared] = ease[0, :shared]
        frame = pd.concat(observers(rng, n, truth, e, 20) for n, e in zip("ab", ease, strict=True))
        own = frame["image"].str[1:].astype(int) >= shared
        frame["image"] = frame["image"].mask(own, frame["image"] + frame["system"])
        alarms += compare(Trials(frame), "a", "b").table["p"].iloc[0] < 0.05
    assert alarms <= 2


def test_marks_put_nobody_at_chance(trials):
    found = compare_groups(read_trials(trials, answers="marks"), "patients", "controls")
    assert (found.table["measure"].tolist(), len(found.flagged)) == (["accuracy"], 0)


def test_groups_without_a_class_in_common_are_refused(trials):
    apart = trials[(trials["system"] == "patients") == (trials["truth"] < 2)]
    with pytest.raises(InputError, match="no class in common"):
        compare_groups(apart, "patients", "controls")


def test_a_hard_task_does_not_put_a_crowd_at_chance():
    rng = np.random.default_rng(0)
    truth = rng.integers(16, size=6000)
    response = np.where(rng.random(6000) < 0.18, truth, rng.integers(16, size=6000))
    crowd = Trials(
        pd.DataFrame({"subject": np.arange(6000) // 20, "truth": truth, "response": response})
    )
    checks = screen_subjects(split_blocks(crowd), crowd.table["subject"].cat.categories)
    assert "at_chance" not in set(checks["flag"])
