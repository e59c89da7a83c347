import runpy

import numpy as np
import pytest

from errshape import networks
from errshape.asymmetries import asymmetry, asymmetry_test
from errshape.errors import InputError
from errshape.networks import ConfusionAccumulator
from tests.reference_data import ROOT


def with_a_sink(trials, classes, pull, seed=0):
    """Simulated truths and decisions, of which a share goes to class 0 and a share astray."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.r_[np.arange(classes), rng.integers(0, classes - 1, trials)])
    response = np.where(rng.random(len(truth)) < 0.2, rng.permutation(truth), truth)
    return truth, np.where(rng.random(len(truth)) < pull, 0, response)


def test_the_accumulator_gives_the_librarys_measures_of_all_batches():
    truth, response = with_a_sink(600, 5, 0.3)
    seen = ConfusionAccumulator(5)
    seen.update(response[:250], truth[:250])
    seen.update(np.eye(5)[response[250:]], truth[250:])
    measures, test = seen.measures(), asymmetry_test(truth, response)
    assert measures["trials"] == len(truth)
    assert measures["top_sink"] == "0"
    assert measures["breadth"] == asymmetry(truth, response).breadth
    for name in ("accuracy", "asymmetry", "asymmetry_corrected", "sink_strength"):
        assert measures[name] == pytest.approx(getattr(test, name))
    seen.reset()
    with pytest.raises(InputError, match="No trial of the classes"):
        seen.measures()


@pytest.mark.parametrize(
    ("output", "truth"),
    [([0, 2], [0, 1]), ([0, -1], [0, 1]), ([0.7, 0.2], [0, 1]), ([0, 1], np.eye(2)),
     ([[np.nan, 0]], [0])],
)  # fmt: skip
def test_the_accumulator_counts_nothing_of_a_wrong_batch(output, truth):
    seen = ConfusionAccumulator(2)
    with pytest.raises(InputError):
        seen.update(output, truth)
    assert not seen.counts.any()


def test_the_accumulator_takes_tensors_in_the_middle_of_training(torch):
    seen = ConfusionAccumulator(["cat", "dog"])
    logits = torch.tensor([[1.0, 0.0], [2.0, 1.0]], dtype=torch.bfloat16, requires_grad=True)
    seen.update(logits, torch.tensor([0, 1]))
    assert seen.confusion.to_frame().loc["dog", "cat"] == 1


@pytest.mark.parametrize("pull", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("seed", range(4))
def test_on_decisions_the_penalty_is_the_squared_sink_strength(torch, pull, seed):
    # The last class has a single trial, which gives no variance.
    truth, response = with_a_sink(300, 6, pull, seed)
    logits = 100 * torch.eye(6, dtype=torch.float64)[response]
    penalty = networks.SinkPenalty(6, memory=1)
    for batch in np.array_split(np.arange(len(truth)), 40):
        value = penalty(logits[batch], torch.tensor(truth[batch]))
    assert value.item() == pytest.approx(asymmetry_test(truth, response).sink_strength ** 2)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_the_gradient_is_that_of_finite_differences(torch, memory):
    torch.manual_seed(0)
    leaning = torch.randn(2, 14, 5, dtype=torch.float64) + torch.tensor([2.0, 0, 0, 0, 0])
    truth = torch.tensor([0, 1, 2] * 4 + [1, 3])  # one class is alone, and one is absent
    penalty = networks.SinkPenalty(5, memory=memory, temperature=0.7)
    penalty(leaning[0], truth)
    logits = leaning[1].requires_grad_()
    assert penalty.eval()(logits, truth) > 0.1
    assert torch.autograd.gradcheck(lambda x: penalty(x, truth), logits)


def test_descent_removes_a_sink(torch):
    torch.manual_seed(0)
    truth = torch.arange(4).repeat(100)
    logits = torch.randn(400, 4) + 2 * torch.eye(4)[truth]
    bias = torch.tensor([3.0, 0, 0, 0], requires_grad=True)
    penalty, optimiser = networks.SinkPenalty(4, memory=0.5), torch.optim.SGD([bias], lr=3)

    def sink_strength():
        return asymmetry_test(truth, (logits + bias).argmax(dim=1)).sink_strength

    assert sink_strength() > 1
    for _ in range(60):
        optimiser.zero_grad()
        penalty(logits + bias, truth).backward()
        optimiser.step()
    assert sink_strength() < 0.1


def test_memory_fades_and_survives_a_class_long_unseen_and_a_bad_batch(torch):
    truth = torch.tensor([0, 0, 1, 1])
    right = 50 * torch.eye(3)[truth]
    penalty = networks.SinkPenalty(3, memory=0.5)
    assert penalty(50 * torch.eye(3)[[0] * 6], torch.tensor([0, 0, 1, 1, 2, 2])) == 2
    penalty(torch.full((4, 3), torch.nan), truth)
    values = [penalty(right, truth).item() for _ in range(200)]
    assert np.isfinite(values).all()
    assert values[0] > values[1] > 1e-9 > values[-1]
    penalty(right.flip(1), truth)
    penalty.reset()
    assert penalty(right, truth) < 1e-9


def test_the_penalty_explains_wrong_arguments(torch):
    with pytest.raises(InputError, match=r"\(batch, 3\)"):
        networks.SinkPenalty(3)(torch.zeros(2, 4), torch.tensor([0, 1]))
    with pytest.raises(InputError, match="0 to 2"):
        networks.SinkPenalty(3)(torch.zeros(2, 3), torch.tensor([0, -100]))


def test_the_example_trains_and_reports_each_seed(torch):
    example = runpy.run_path(ROOT / "examples" / "sink_penalty.py")
    results = example["run"](seeds=2, epochs=3)
    accuracy = results.groupby("noise")["accuracy"].mean()
    assert accuracy.is_monotonic_decreasing and accuracy[0] > 0.4
    assert results.groupby("training")["sink_strength"].mean().nunique() == 3
    assert example["summary"](results, "sink_strength").shape == (4, 4)
