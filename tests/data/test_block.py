import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from errshape import Trials
from errshape.data import split_blocks


def blocks_of(rows, columns=("truth", "response")):
    return split_blocks(Trials(pd.DataFrame(rows, columns=list(columns))))


def test_dropping_a_class_can_empty_another():
    (block,) = blocks_of([("a", "a"), ("b", "a"), ("c", "d"), ("d", None)])
    assert block.confusion.labels == ("a", "b")
    assert block.absent == ("c", "d")
    assert block.off_list == {"d": 1}


def test_a_class_of_the_experiment_that_a_block_lacks_is_named():
    rows = [("x", "a", "a"), ("x", "b", "c"), ("x", "b", "b"), ("y", "c", "c"), ("y", "a", "c")]
    first, _ = blocks_of(rows, ("condition", "truth", "response"))
    assert (first.absent, first.missed, first.off_list) == (("c",), ("c",), {})
    first, _ = blocks_of(rows * 20, ("condition", "truth", "response"))
    assert (first.absent, first.missed, first.off_list) == (("c",), (), {"c": 20})


def test_one_name_under_two_classes_is_two_images():
    (block,) = blocks_of(
        [("1", "a", "a"), ("1", "b", "a"), ("1", "a", "b")], ("image", "truth", "response")
    )
    assert block.image[0] == block.image[2] != block.image[1]


def test_blocks_come_in_natural_order():
    rows = [(name, "a", "a") for name in ["c10", "10", "c9", "0.5", "9"]]
    blocks = blocks_of(rows, ("condition", "truth", "response"))
    assert [block.condition for block in blocks] == ["0.5", "9", "10", "c9", "c10"]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([*"abcde", None])), min_size=1))
def test_every_trial_is_counted_unanswered_or_off_list(rows):
    (block,) = blocks_of(rows)
    counted = block.count[block.counted].sum()
    assert counted + block.unanswered + sum(block.off_list.values()) == block.trials == len(rows)
    assert block.confusion is None or block.confusion.counts.sum() == counted


def test_at_a_level_with_one_true_class_the_other_answer_is_a_plain_error():
    rows = [("low", "a", "a"), ("low", "a", "b"), ("high", "b", "b"), ("high", "b", "a")]
    for block in blocks_of(rows * 50, ("condition", "truth", "response")):
        assert block.off_list == {} and block.correct == 50


def test_free_text_has_no_matrix_and_no_off_list_answers():
    table = pd.DataFrame({"truth": range(6000), "response": [0, 1, "x"] * 2000})
    (block,) = split_blocks(Trials(table, answers="text"))
    assert (block.confusion, block.off_list, block.correct) == (None, {}, 2)
