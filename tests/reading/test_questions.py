"""Items of any kind: their names, the user's columns, scales, multiple choice and free text."""

import pandas as pd
import pytest

from errshape.data.bins import binned
from errshape.reading import read_trials
from errshape.study.class_map import merge_classes
from tests.reading.checks import cells, refusal, total

PETS = pd.DataFrame({"truth": ["cat", "dog"] * 3, "response": ["cat", "dog", "dog"] * 2})
QUIZ = pd.DataFrame(
    {
        "question_id": range(6),
        "category": ["law", "law", "art"] * 2,
        "n_options": [4, 4, 2, 5, 4, 3],
        "answer": list("ABBDCA"),
        "pred": ["A", "(c)", "D", "E", None, "no idea"],
    }
)


@pytest.mark.parametrize(
    ("column", "options", "noun"),
    [
        ("image_id", {}, "image"),
        ("Item", {}, "item"),
        ("question_id", {}, "question"),
        ("id", {"item": "id"}, "item"),
        ("id", {"image": "id"}, "image"),
        ("question text", {"item": "question text"}, "question"),
    ],
)
def test_the_data_say_what_an_item_is_called(column, options, noun):
    trials = read_trials(PETS.assign(**{column: range(6)}), **options)
    assert (trials.noun, trials.answers, trials.table["image"].nunique()) == (noun, "classes", 6)


def test_the_clearest_name_is_the_item_and_a_shared_prompt_is_none():
    assert read_trials(PETS.assign(item=0, image_id=range(6))).table["image"].nunique() == 6
    assert read_trials(PETS.assign(question="Which pet?")).table["image"].isna().all()


@pytest.mark.parametrize(
    ("keep", "kept"),
    [((), ("category",)), ("RT", ("category", "rt")), ("*", ("category", "rt", "hand"))],
)
def test_own_columns_follow_their_rows(keep, kept):
    table = PETS.assign(Category=list("xxyyzz"), rt=range(6), hand="left", subject="s")
    trials = read_trials([table, PETS], keep=keep, where="truth=dog")
    assert trials.own_columns == kept
    assert trials.column("category").tolist()[:3] == ["x", "y", "z"]
    assert trials.column("category")[3:].isna().all()


def test_own_columns_are_kept_from_files_read_together(write):
    files = [write(PETS.assign(image=range(6), hand=h).to_csv(), f"{h}.csv") for h in "lr"]
    assert read_trials(files, keep="hand").column("hand").tolist() == ["l"] * 6 + ["r"] * 6
    assert "--keep foot matches no column" in refusal(files, keep="foot")


def test_a_scale_has_the_order_of_its_labels_categorical_or_numbers():
    steps = ["low", "mid", "high"]
    table = pd.DataFrame({"truth": steps * 2, "response": steps + steps[::-1]})
    typed = table.astype(pd.CategoricalDtype(steps, ordered=True))
    for trials in (
        read_trials(table, ordered=True, labels=steps),
        read_trials(typed),
        read_trials(read_trials(typed)),
        read_trials((typed["truth"], typed["response"])),
    ):
        assert (trials.ordered, list(trials.table["truth"].cat.categories)) == (True, steps)
    assert not read_trials(table, labels=steps).ordered
    assert not read_trials(typed, ordered=False).ordered
    assert read_trials(([10, 9, 2], [10, 2, 2]), ordered=True).ordered
    assert "from lowest to highest" in refusal(table, ordered=True)

    coarse = merge_classes(read_trials(typed), {"low": "no", "mid": "no", "high": "at last"})
    assert (coarse.ordered, list(coarse.table["truth"].cat.categories)) == (True, ["no", "at last"])
    assert not merge_classes(read_trials(typed), {"low": "end", "mid": "in", "high": "end"}).ordered


def test_bins_keep_what_the_trials_say_of_themselves():
    table = pd.concat([PETS] * 50).assign(item=range(300), condition=range(300), category="x")
    trials = binned(read_trials(table))
    assert trials.table["condition"].nunique() <= 10
    assert (trials.noun, trials.own_columns) == ("item", ("category",))


def test_multiple_choice_is_read_by_position():
    for trials in (read_trials(QUIZ), read_trials(read_trials(QUIZ))):
        assert (trials.answers, trials.noun) == ("options", "question")
        assert list(trials.table["truth"].cat.categories) == list("ABCDE")
        assert trials.table["options"].tolist() == [4, 4, 2, 5, 4, 3]
        responses = trials.table["response"].astype(object).fillna("").tolist()
        assert responses == ["A", "C", "D (not offered)", "E", "", "no idea"]
        assert [total(trials, fate) for fate in ("used", "off_list", "unanswered")] == [3, 2, 1]


@pytest.mark.parametrize(
    ("columns", "options", "answers"),
    [
        ({"question_id": range(4)}, {}, "options"),
        ({"n_options": 2}, {}, "options"),
        ({"choices": ['["x", "y"]', "['y' 'z']", "['y', 'x']", "[1, 2]"]}, {}, "options"),
        ({}, {"options": 2}, "options"),
        ({"k": 2}, {"options": "k"}, "options"),
        ({"item": range(4)}, {}, "classes"),
        ({"choices": '["A", "B"]'}, {}, "classes"),
        ({"question_id": range(4)}, {"answers": "classes"}, "classes"),
    ],
)
def test_letters_are_positions_only_beside_another_sign(columns, options, answers):
    table = pd.DataFrame({"truth": list("ABAB"), "response": list("ABBB"), **columns})
    trials = read_trials(table, **options)
    assert trials.answers == answers
    known = answers == "options" and "question_id" not in table
    assert set(trials.table["options"]) == {2 if known else 0}


def test_the_texts_of_options_become_their_positions():
    lists = [["ash", "elm"], ["oak", "elm", "ash"], ["elm", "oak"]]
    table = pd.DataFrame({"trees": lists, "truth": ["ash", "ash", "oak"], "response": "Ash"})
    trials = read_trials(table, options="trees")
    assert cells(trials) == {("A", "A"): 1, ("C", "C"): 1, ("B", "Ash"): 1}


@pytest.mark.parametrize(("truth", "positions"), [([0, 2, 1], "012"), ([1, 3, 2], "123")])
def test_numbered_options_start_at_zero_or_one(truth, positions):
    trials = read_trials((truth, truth[::-1]), options=3)
    assert list(trials.table["truth"].cat.categories) == list(positions)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (QUIZ, {"options": 3}, "The true answer 'D' is none of the options 'A', 'B', 'C'"),
        (QUIZ, {"options": 1}, "from 2 up"),
        (QUIZ, {"options": "k"}, "No input has the column 'k' of --options"),
        (QUIZ, {"options": "category"}, "neither their number nor a list"),
        (QUIZ, {"item": "a", "image": "b"}, "Give one of them"),
        (PETS, {"options": 2}, "true answers are letters from A, or numbers"),
        (PETS, {"answers": "prose"}, "not 'prose'"),
    ],
)
def test_wrong_options_are_refused(table, options, cause):
    assert cause in refusal(table, **options)


def test_free_text_needs_no_list_of_classes():
    truth = [f"Town {number}" for number in range(3000)]
    response = [name.lower() + "." for name in truth[:1000]] + ["Rome", "rome"] * 1000
    trials = read_trials(pd.DataFrame({"qid": range(3000), "answer": truth, "pred": response}))
    assert (trials.answers, total(trials, "used")) == ("text", 3000)
    assert sum(n for (shown, given), n in cells(trials).items() if shown == given) == 1000
    assert (trials.table["response"] == "Rome").sum() == 2000


@pytest.mark.parametrize(("wrong", "answers"), [("bad", "marks"), ("worse", "text")])
def test_items_that_all_have_one_truth_have_no_classes(wrong, answers):
    table = pd.DataFrame(
        {"item": range(4), "truth": "good", "response": ["good", "bad", wrong, ""]}
    )
    trials = read_trials(table)
    assert trials.answers == answers
    assert [total(trials, fate) for fate in ("used", "off_list", "unanswered")] == [3, 0, 1]


def test_free_text_has_no_options():
    table = QUIZ.drop(columns="n_options").assign(choices="['x', 'y']")
    assert not read_trials(table, answers="text").table["options"].any()


def test_runs_that_are_pooled_are_pointed_out():
    table = pd.concat([QUIZ.assign(bits=bits) for bits in (4, 16)], ignore_index=True)
    assert "12 answers share their system and question" in read_trials(table).notes[0]
    assert read_trials(table, condition="bits").notes == ()
