"""Train on scikit-learn's digits with and without the sink penalty, and test under noise.

Each seed sets the split of the images, the first weights, the batches and the noise, alike for
the three ways of training, so their differences are paired by seed.

    python examples/sink_penalty.py [--seeds 10] [--epochs 30]
"""

import argparse

import numpy as np
import pandas as pd
import torch
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from errshape.networks import ConfusionAccumulator, SinkPenalty

TRAININGS = ("plain", "penalty on clean images", "penalty on noisy images")
TEST_NOISE = (0.0, 0.3, 0.6, 0.9)
PENALTY_NOISE = 0.6
PENALTY_WEIGHT = 10.0


def noisy(images, width, generator):
    noise = 2 * torch.rand(images.shape, generator=generator) - 1
    return (images + width * noise).clamp(0, 1)


def train(images, truth, training, seed, epochs):
    torch.manual_seed(seed)
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128, 10),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    penalty = SinkPenalty(10)
    noise = torch.Generator().manual_seed(seed)
    for _ in range(epochs):
        for batch in torch.randperm(len(truth)).split(64):
            logits = model(images[batch])
            loss = nn.functional.cross_entropy(logits, truth[batch])
            if training == "penalty on noisy images":
                logits = model(noisy(images[batch], PENALTY_NOISE, noise))
            if training != "plain":
                loss = loss + PENALTY_WEIGHT * penalty(logits, truth[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return model.eval()


def evaluate(model, images, truth, width, seed):
    seen = ConfusionAccumulator(10)
    with torch.no_grad():
        seen.update(model(noisy(images, width, torch.Generator().manual_seed(~seed))), truth)
    measures = seen.measures()
    return {name: measures[name] for name in ("accuracy", "sink_strength")}


def run(seeds, epochs):
    """A row for each seed, training and level of noise."""
    digits = load_digits()
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    truth = torch.tensor(digits.target)
    rows = []
    for seed in range(seeds):
        shown, held_out = train_test_split(
            np.arange(len(truth)), test_size=0.5, stratify=digits.target, random_state=seed
        )
        for training in TRAININGS:
            model = train(images[shown], truth[shown], training, seed, epochs)
            for width in TEST_NOISE:
                measures = evaluate(model, images[held_out], truth[held_out], width, seed)
                rows.append({"seed": seed, "training": training, "noise": width, **measures})
    return pd.DataFrame(rows)


def summary(results, measure):
    """The mean over seeds, and the change from plain training with its 95% t interval."""
    values = results.pivot(index="seed", columns=["noise", "training"], values=measure)
    rows = []
    for width in TEST_NOISE:
        plain = values[width, "plain"]
        row = {"noise": width, "plain": f"{plain.mean():.3f}"}
        for training in TRAININGS[1:]:
            change = values[width, training] - plain
            reach = stats.t.ppf(0.975, len(change) - 1) * change.sem()
            mean = values[width, training].mean()
            row[training] = f"{mean:.3f} ({change.mean():+.3f} +/- {reach:.3f})"
        rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--epochs", type=int, default=30)
    options = parser.parse_args()
    torch.set_num_threads(1)  # so that the figures do not depend on the number of cores
    results = run(options.seeds, options.epochs)
    for measure in ("sink_strength", "accuracy"):
        print(f"\n{measure}: mean of {options.seeds} seeds (change from plain, 95% interval)")
        print(summary(results, measure).to_string(index=False))
