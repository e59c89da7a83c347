"""Real answers of language models and people, against figures that were computed apart."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import multivariate_normal, norm

from errshape import analyze

LLAMA, GEMINI = "Meta-Llama-3_1-70B-Instruct", "gemini-1.5-pro-002"


def near(value, within=0.01):
    return pytest.approx(value, abs=within)


def test_29_models_on_mmlu_pro(data):
    results = analyze(data / "language/mmlu-pro.csv.gz", jobs=1)
    pairs = results.tables["pairwise"].set_index(["measure", "system", "other"]).sort_index()
    same, items = pairs.loc["same_wrong_answer"], pairs.loc["item_likeness"]["value"]
    assert (same["observed"].mean(), same["value"].mean()) == near((0.350, 0.25))
    assert tuple(same.loc[(LLAMA, GEMINI), ["observed", "value"]]) == near((0.464, 0.38))
    assert (items.mean(), items[LLAMA, GEMINI]) == near((0.56, 0.67))
    assert pairs["value"]["capa", LLAMA, GEMINI] == near(0.337)

    chance = results.profile.query("measure == 'same_wrong_answer'")[["guessing", "expected"]]
    assert tuple(chance.mean()) == near((0.124, 0.131))
    first = results.tables["positions"].query("position == 'A'").set_index("system")["share"]
    assert (first["jamba-1.5-large"], first[GEMINI]) == near((0.25, 0.19))

    closest = {pair: value for pair, value in items.nlargest(6).items() if pair[0] < pair[1]}
    assert closest == near(
        {
            ("Meta-Llama-3-70B", "Meta-Llama-3_1-70B"): 0.87,
            ("Mistral-7B-v0.1", "Mistral-7B-v0.2-hf"): 0.82,
            ("Meta-Llama-3-8B", "Meta-Llama-3_1-8B"): 0.81,
        }
    )
    assert any(note.startswith("33 of the questions") for note in results.run["notes"])
    blocks = results.blocks
    assert (blocks["unanswered"] / blocks["trials"]).max() == near(0.23)


def test_gpt2_beside_people_on_blimp(data):
    files = {"humans": "blimp-people.csv", "gpt2": "blimp-gpt2.csv"}
    results = analyze({name: data / "language" / file for name, file in files.items()}, jobs=1)
    profile = results.profile.set_index("measure")
    assert tuple(profile.loc["item_likeness", ["value", "one_subject"]]) == near((0.38, 0.33), 0.03)
    accuracies = profile.loc["accuracy", ["accuracy_system", "accuracy_other"]]
    assert tuple(accuracies) == near((292 / 348, 0.873), 0.001)


def test_two_peoples_agreement_from_the_votes_of_snli(data):
    file = data / "language/snli-votes.csv"
    table = pd.read_csv(file)
    classes = np.array(["entailment", "neutral", "contradiction"])
    wrong = table[classes].to_numpy() * (table["truth"].to_numpy()[:, None] != classes)
    errors = wrong.sum(axis=1)
    cut, both = norm.ppf(errors.mean() / 100), (errors * (errors - 1)).mean() / (100 * 99)
    tetrachoric = brentq(
        lambda r: multivariate_normal.cdf([cut, cut], cov=[[1, r], [r, 1]]) - both, 0, 0.9
    )
    agreement = (wrong * (wrong - 1)).sum() / (errors * (errors - 1)).sum()

    found = analyze({"humans": file}, votes=True, jobs=1).tables["pairwise"].set_index("measure")
    assert found.loc["item_likeness", "value"] == near(tetrachoric)
    assert found.loc["same_wrong_answer", "observed"] == near(agreement, 0.001)
