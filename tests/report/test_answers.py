"""What the page says: the profile's sentences first, and no more than the data can answer."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from errshape.analysis import analyze
from errshape.cli.summary import in_brief
from errshape.report import first_screen, write_report
from errshape.report.document import Plot, Table, unfolded
from errshape.report.page import plots, sections
from errshape.report.view import View
from tests.report.studies import (
    AWKWARD_SYSTEMS,
    answers,
    first_answers,
    page_words,
    simulated_trials,
    words,
)

TWIN = AWKWARD_SYSTEMS["twin"]


def quiz(models, questions=150, seed=0):
    """Multiple choice. The first two models share their lures, and all fall for question 0."""
    rng = np.random.default_rng(seed)
    truth, hard = rng.integers(4, size=questions), rng.normal(size=questions)
    lures = rng.integers(1, 4, (models, questions))
    own = rng.normal(size=(models, questions))
    lures[1], own[1], lures[:, 0], hard[0] = lures[0], own[0], 1, 9
    response = (truth + lures * (hard + own > 0.3)) % 4
    return pd.DataFrame(
        {
            "system": np.repeat([f"model-{index}" for index in range(models)], questions),
            "question_id": np.tile(range(questions), models),
            "truth": np.array(list("ABCD"))[np.tile(truth, models)],
            "response": np.array(list("ABCD"))[response.ravel()],
        }
    )


def test_the_first_screen_has_the_profiles_sentences_and_no_others(study):
    said = first_answers(study)
    labels = {name: look.label for name, look in View(study).looks.items()}
    expected = {s.question: s.text for s in study.sentences(name=labels.get) if s.tested}
    assert said == expected
    assert next(iter(said)) == "Are they wrong as often?"
    assert not re.search(r"\b(O1|I2c?|zone|block|match(es)?)\b", " ".join(said.values()))


def test_systems_are_counted_without_the_reference(study):
    view = View(study)
    assert first_screen.heading(view) == "How 3 systems err, against humans"
    assert words(first_screen.what_was_compared(view)).startswith(
        "3 systems are compared with humans, the reference, on 240 image\N{EN DASH}condition pairs"
    )


def test_shared_items_are_counted_with_the_conditions_that_hold_them():
    trials = quiz(2).rename(columns={"question_id": "image"})
    seen = {"model-0": "abc", "model-1": "bcd"}
    parts = [trials[trials["system"] == n].assign(condition=c) for n in seen for c in seen[n]]
    view = View(analyze(pd.concat(parts), reference="model-0"))
    said = words(first_screen.what_was_compared(view))
    assert "on 300 image\N{EN DASH}condition pairs in 2 of the 4 conditions." in said
    items = [item for section in sections(view) for item in unfolded(section.items)]
    captions = " ".join(words(item.caption) for item in items if isinstance(item, Table))
    assert "On 300 shared image\N{EN DASH}condition pairs." in captions


def test_a_highlighted_system_gets_the_title_and_every_sentence(study):
    view = View(study, highlight=TWIN)
    assert first_screen.heading(view) == f"How {TWIN} errs, against humans"
    for _, text in first_screen.findings(view):
        assert TWIN in words(text)
        assert "long-" not in words(text)


def test_a_match_names_its_signature_and_a_gap_in_accuracy(study):
    ladder = study.tables["ladder"].assign(verdict="matches", margin=0.1)
    profile = study.profile.assign(verdict="lower")
    tables = {"ladder": ladder[ladder["name"] == TWIN], "profile": profile}
    said = answers(replace(study, tables=study.tables | tables))["O1: which objects are hard"]
    assert said == f"{TWIN} is within 0.10 of the zone in O1, though its accuracy is lower."


def test_a_lone_system_is_told_its_accuracy_first_and_its_asymmetry_later(lone):
    assert first_answers(lone) == {
        "How often is it right?": "In 74% of trials (95% interval 66% to 81%)."
    }
    said = answers(lone)
    assert "That is beyond sampling noise" in said["Asymmetry"]
    assert "“fox” is taken for “dog” (48% against 6.0%" in said["One-way confusions"]
    assert "true classes in its rows" in said["Bear in mind"]


def test_a_lone_pool_is_told_its_accuracy_and_then_how_alike_its_subjects_are():
    people = simulated_trials(subjects=4, conditions=["one"]).query("system == 'humans'")
    results = analyze(people, draws=19, splits=2)
    first, *rest = first_answers(results).items()
    assert first[0] == "How often is it right?"
    assert (
        dict(rest)
        == {each.question: each.text for each in results.sentences() if each.tested}
        != {}
    )
    assert [each.title for each in first_screen.at_a_glance(View(results))] == [
        "What is taken for what"
    ]
    assert sections(View(results))


def test_a_high_asymmetry_from_a_few_trials_is_not_called_real():
    said = answers(analyze({"net": np.array([[8, 2, 0], [0, 9, 1], [1, 0, 9]])}, draws=99))
    assert re.match("Asymmetry is 1.41 .* not shown to be beyond", said["Asymmetry"])
    assert not {"Sinks", "One-way confusions"} & said.keys()


def test_proportions_say_why_they_are_untested_and_which_options_gave_nothing():
    said = answers(analyze(np.array([[0.8, 0.2], [0.4, 0.6]]), refits=20))
    assert "--trials-per-class" in said["Asymmetry"]
    assert "no result for --refits" in said["Bear in mind"]
    assert "No cost fit" not in said["Bear in mind"] and "`" not in said["Bear in mind"]


def test_a_condition_for_every_trial_is_pointed_out():
    trials = pd.DataFrame({"truth": list("aabb"), "response": list("abbb"), "condition": range(4)})
    assert "--condition ''" in answers(analyze(trials))["Bear in mind"]


def test_long_class_names_are_shortened_once_among_all():
    ducks = [
        f"a photograph of {kind} mallard duck swimming in open water"
        for kind in ("an adult male", "an adult female", "a juvenile male")
    ]
    results = analyze({"net": pd.DataFrame([[40, 30, 1], [2, 45, 3], [0, 4, 46]], ducks, ducks)})
    view = View(results)
    male, female, young = (view.classes[name] for name in ducks)
    assert ("adult male" in male, "female" in female, "juvenile" in young) == (True,) * 3
    assert f"“{male}” is taken for “{female}”" in answers(results)["One-way confusions"]
    (figure,) = first_screen.at_a_glance(view)
    assert figure.draw.args[0][0].short == view.classes


def test_multiple_choice_leads_with_pairs_and_says_nothing_of_classes(tmp_path):
    results = analyze(quiz(8))
    parts = {section.title: section.items for section in sections(View(results)) if section.items}
    assert list(parts)[:3] == ["Answers", "All pairs", "Hard questions"]
    assert "model-0 and model-1" in answers(results)["Families"]
    suspects = [each for each in parts["Hard questions"] if isinstance(each, Table)][-1]
    assert "0" in suspects.frame["Question"]
    page = page_words(write_report(results, tmp_path))
    page = page[: page.index("What could not be tested")]
    assert not re.findall(r"(?i)\b(images?|items? |class(es)?|asymmetry|frontier|sinks?)\b", page)


def test_many_systems_give_short_tables_that_keep_the_highlighted_one():
    results = analyze(quiz(70, 60), reference="model-0")
    view = View(results, highlight=View(results).ranked[-1])
    items = [item for section in sections(view) for item in unfolded(section.items)]
    tables = [pd.DataFrame(item.frame) for item in items if isinstance(item, Table)]
    assert max(map(len, tables)) <= 30
    likeness = next(table for table in tables if "Likeness of hard questions" in table)
    assert view.name(view.highlight[0]) in list(likeness["System"])
    assert len(in_brief(results, 15)) <= 15


def test_a_benchmarked_model_is_tied_ahead_or_behind_and_has_no_rank():
    trials = simulated_trials(subjects=4, images=25, conditions=["0"]).assign(experiment="edge")
    copy = trials[trials["system"] == "twin"].assign(system="copy")
    options = {"leaderboard": True, "highlight": "twin", "draws": 19, "splits": 2}
    said = answers(analyze(pd.concat([trials, copy]), **options))["On the leaderboard"]
    assert re.fullmatch(
        "In error consistency with humans, twin is tied with copy; ahead of .*stranger.", said
    )


@pytest.mark.parametrize("kept", ["blocks", "blocks profile"])
def test_any_other_table_may_be_absent(study, kept):
    bare = replace(study, tables={name: study.tables[name] for name in kept.split()})
    drawn = {each.name for each in plots(View(bare))}
    items = [item for section in sections(View(bare)) for item in unfolded(section.items)]
    assert {item.name for item in items if isinstance(item, Plot)} <= drawn
    assert ("at-a-glance" in drawn) == ("profile" in kept)


def test_an_earlier_format_keeps_its_numbers_and_loses_its_verdicts(study):
    tables = {name: table for name, table in study.tables.items() if name != "profile"}
    view = View(replace(study, tables=tables, format=2))
    items = [item for section in sections(view) for item in unfolded(section.items)]
    stated = [question for item in items for question, *_ in getattr(item, "entries", ())]
    assert [each for each in stated if len(each) > 1] == ["Analyse again"]
    assert {"ranking", "ladder", "comparisons"} <= {getattr(item, "name", "") for item in items}


def test_the_first_figure_draws_the_accuracies_of_the_sentence_beside_it():
    """The better system saw the harder conditions, and so is the less accurate on all its own."""
    trials = pd.DataFrame(
        (system, condition, image, image % 4, (image + (image >= right)) % 4)
        for system, seen in {"a": {"hard": 10, "both": 80}, "b": {"both": 60, "easy": 100}}.items()
        for condition, right in seen.items()
        for image in range(100)
    ).set_axis(["system", "condition", "image", "truth", "response"], axis=1)
    results = analyze(trials)
    (figure,) = first_screen.at_a_glance(View(results))
    assert "80.0% against 60.0%" in results.sentences()[0].text
    assert figure.draw.args[1].round(6).to_dict() == {"a": 0.8, "b": 0.6}
    assert "in common" in figure.caption
