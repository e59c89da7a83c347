import numpy as np
import pandas as pd
import pytest

from errshape import InputError, pairwise, profile
from errshape.likeness.sentences import PROFILE_COLUMNS, sentences


def said(measure, **columns):
    usual = {"measure": measure, "system": ["a", "b", "c"], "other": "humans", "low": 0, "high": 1}
    table = pd.DataFrame(usual | {"reason": "", "standing": ""} | columns)
    return sentences(table.reindex(columns=PROFILE_COLUMNS))[0].text


def test_the_reference_has_no_one_accuracy_where_systems_saw_different_items():
    own = {"verdict": "unclear", "accuracy_system": [0.3, 0.5, 0.7]}
    assert "humans (50.0%)" in said("accuracy", **own, accuracy_other=0.5)
    assert "humans (30.0% to 70.0%," in said("accuracy", **own, accuracy_other=[0.3, 0.5, 0.7])


def test_each_reason_for_no_test_is_given():
    text = said("class_likeness", verdict="untested", reason=["few_errors"] + ["no_pattern"] * 2)
    assert "no pattern" in text and "too few errors" in text


def test_a_system_is_not_highest_where_an_unclear_one_scores_more():
    verdict = ["unclear", "alike", "alike"]
    text = said("item_likeness", value=[0.9, 0.5, 0.4], verdict=verdict, standing="tied")
    assert "highest" not in text and "b scores 0.50" in text and "tied with a and c" in text


def test_a_lead_is_not_over_systems_that_were_not_ranked():
    standing = ["", "ahead", "behind"]
    text = said("item_likeness", value=[0.9, 0.5, 0.2], verdict="alike", standing=standing)
    assert "ahead of all others that saw the same conditions" in text


def test_pairwise_says_why_no_pair_can_be_compared():
    perfect = ([0, 1, 2] * 20,) * 2
    with pytest.raises(InputError, match="too few errors"):
        pairwise({"a": perfect, "b": perfect})


def test_systems_of_one_accuracy_have_no_range():
    text = said("accuracy", verdict="higher", accuracy_system=0.9, accuracy_other=0.5)
    assert text.endswith("Each is right in 90.0% of trials.")


def test_an_image_with_several_distractors_is_not_counted_as_several_images():
    rows = [(image, image % 3, (image + step) % 3) for image in range(30) for step in (1, 2)]
    shown = pd.DataFrame(rows, columns=["image", "truth", "distractor"])
    found = profile({name: shown.assign(response=shown["truth"]) for name in "ab"})
    assert "60 shared image\N{EN DASH}distractor pairs" in found.sentences[0].text


def test_proportions_are_not_told_that_counts_would_answer_the_questions_about_items():
    counts = np.array([[8, 1, 1], [2, 7, 1], [0, 1, 9]])
    reasons = profile({"a": counts, "b": counts / 10}).table.set_index("measure")["reason"]
    assert (reasons["accuracy"], reasons["item_likeness"]) == ("proportions", "no_shared_items")
