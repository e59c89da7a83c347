"""Short, seeded runs of benchmarks/calibration_profile.py. The bounds allow for their few runs."""

import ast
from pathlib import Path

import pytest

from benchmarks import calibration_profile as calibration
from errshape import Workers
from errshape.likeness import sentences
from tests.profile_worlds import TRUE_ITEM_LIKENESS


@pytest.fixture(scope="module")
def table():
    return calibration.rival_causes(2, workers=Workers(jobs=1))


def test_every_claim_has_a_world_in_which_it_is_true():
    strong = set().union(*(world.strong for world in calibration.WORLDS.values()))
    assert strong == set(calibration.CLAIMS)


def test_the_published_table_has_a_row_for_every_claim():
    page = (Path(__file__).parents[2] / "docs" / "calibration.md").read_text(encoding="utf-8")
    assert [c for c in calibration.CLAIMS if "| {}: {} |".format(*c) not in page] == []


def test_every_claim_that_the_sentences_make_is_declared():
    """A claim is made by putting its name in a list of kinds, or by appending it to one."""
    tree = ast.parse(Path(sentences.__file__).read_text(encoding="utf-8"))
    bodies = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    made = set()
    for node in (node for body in bodies for node in ast.walk(body)):
        if isinstance(node, ast.List) and len(node.elts) == 1:
            made |= {each.value for each in node.elts if isinstance(each, ast.Constant)}
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "kinds.append":
            made.add(ast.literal_eval(node.args[0]))
    assert made and made <= {kind for _, kind in calibration.CLAIMS}


@pytest.mark.slow
def test_claims_are_rare_without_their_cause(table):
    absent = table[table["cause"] == "absent"]
    assert absent.groupby(["measure", "claim"])["rate"].mean().max() <= 0.1
    assert absent.groupby(["world", "measure", "claim"])["rate"].mean().max() <= 0.5


@pytest.mark.slow
def test_claims_are_made_where_their_cause_is_strong(table):
    strong = table[table["cause"] == "strong"]
    assert strong.groupby(["measure", "claim"])["rate"].mean().min() >= 0.75


@pytest.mark.slow
def test_each_likeness_moves_with_its_own_ingredient_alone():
    means = calibration.recovery(6).set_index("shared")
    for shared, measure in calibration.MEASURE_OF.items():
        column = means[f"mean {measure}"]
        # Twelve classes leave a correlation over them unsure by 0.3 in each run.
        bound = 0.35 if shared in ("classes", "answers") else 0.12
        assert column.drop(shared).abs().max() < bound < column[shared]
    assert means.loc["items", "mean item_likeness"] == pytest.approx(TRUE_ITEM_LIKENESS, abs=0.04)
