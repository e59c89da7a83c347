"""Simulated observers made of five ingredients, any of which two observers can share.

The ingredients are hard classes, favoured answers, confused pairs, hard items, and each item's lure
(its own wrong answer). There are two families of observers, which use them in different ways.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from errshape import Trials

INGREDIENTS = ("classes", "answers", "pairs", "items", "lures")
CLASSES = 12
TRUE_ITEM_LIKENESS = 0.64
"""Of two observers of the threshold family who share their hard items."""


@dataclass(frozen=True)
class Traits:
    """Each ingredient in standard units. ``lures`` is each item's pull to each answer, 0 to 1."""

    truth: np.ndarray
    classes: np.ndarray
    answers: np.ndarray
    pairs: np.ndarray
    items: np.ndarray
    lures: np.ndarray

    @classmethod
    def drawn(cls, rng, truth):
        # On a shuffled ring every class has the same neighbours, so none is central.
        place = rng.permutation(CLASSES)
        steps = np.abs(place - place[:, None])
        pairs = standard(rng.normal(size=CLASSES // 2 + 1))[np.minimum(steps, CLASSES - steps)]
        classes, answers = (standard(rng.normal(size=CLASSES)) for _ in range(2))
        items, lures = rng.normal(size=len(truth)), rng.random((len(truth), CLASSES))
        return cls(truth, classes, answers, pairs / pairs[steps > 0].std(), items, lures)

    def relative(self, rng, **shares):
        """Other traits, each correlated with these by its share. The rest are their own."""
        own, mixed = Traits.drawn(rng, self.truth), {}
        for name, share in shares.items():
            ours, new = getattr(self, name), getattr(own, name)
            if name == "lures":
                kept = rng.random((len(new), 1)) < abs(share)
                mixed[name] = np.where(kept, ours if share > 0 else 1 - ours, new)
            else:
                mixed[name] = share * ours + np.sqrt(1 - share**2) * new
        return replace(own, **mixed)

    def on_new_items(self, rng):
        new = Traits.drawn(rng, self.truth)
        return replace(self, items=new.items, lures=new.lures)


def standard(values):
    return (values - values.mean()) / values.std()


def threshold(rng, traits, accuracy):
    """Errs where a normal variable passes a threshold, and then follows Luce's rule.

    In 70% of trials the draw is the item's own, which makes its lure.
    """
    truth = traits.truth
    mean = 0.45 * traits.classes[truth]
    cut = np.quantile(np.repeat(mean, 10) + rng.normal(size=10 * len(mean)), accuracy)
    wrong = mean + 0.8 * traits.items + 0.6 * rng.normal(size=len(truth)) > cut
    draws = np.where(
        rng.random((len(truth), 1)) < 0.7, traits.lures, rng.random(traits.lures.shape)
    )
    pull = _pull(traits, 0.7, 0.9) - np.log(-np.log(draws))
    return np.where(wrong, _rivals(traits, pull).argmax(axis=1), truth)


def race(rng, traits, accuracy):
    """Answers by the most evidence, which is Gaussian for every class."""
    truth, every = traits.truth, np.arange(len(traits.truth))
    # Every item has one lure of one strength, so that lures make no item harder.
    lure = np.eye(CLASSES)[_rivals(traits, traits.lures).argmax(axis=1)]

    def run(items):
        evidence = _pull(traits, 0.4, 0.5) + rng.normal(size=(len(truth), CLASSES))
        own = evidence[every, truth] - 0.5 * traits.pairs[truth, truth]
        own -= 0.9 * traits.classes[truth] + 1.3 * items
        rivals = _rivals(traits, evidence + 2.2 * lure)
        return rivals.max(axis=1) - own, rivals.argmax(axis=1)

    # The signal that gives this accuracy is found on other items.
    others = [run(rng.normal(size=len(truth)))[0] for _ in range(6)]
    lead, rival = run(traits.items)
    return np.where(lead > np.quantile(others, accuracy), rival, truth)


FAMILIES = {"threshold": threshold, "race": race}


def _pull(traits, answers, pairs):
    return answers * traits.answers + pairs * traits.pairs[traits.truth]


def _rivals(traits, evidence):
    return np.where(np.arange(CLASSES) == traits.truth[:, None], -np.inf, evidence)


@dataclass
class Lab:
    """Collects observers' answers into one table of trials."""

    rng: np.random.Generator
    family: str = "threshold"
    sizes: int | np.ndarray = 150
    parts: list = field(default_factory=list)

    def traits(self):
        return Traits.drawn(self.rng, np.repeat(np.arange(CLASSES), self.sizes))

    def add(self, system, traits, accuracy, *, subject=0, first_item=0):
        responses = FAMILIES[self.family](self.rng, traits, accuracy)
        items = first_item + np.arange(len(responses))
        columns = {"truth": traits.truth.copy(), "response": responses, "image": items}
        self.parts.append(columns | {"system": system, "subject": subject})
        return self.parts[-1]

    def add_pool(self, system, traits, accuracy, subjects=5, share=0.85):
        for subject in range(subjects):
            own = traits.relative(self.rng, **dict.fromkeys(INGREDIENTS, share))
            self.add(system, own, accuracy + self.rng.normal(0, 0.03), subject=subject)

    def trials(self):
        """A response of -1 is a blank."""
        lengths = [len(part["truth"]) for part in self.parts]
        system, names = pd.factorize(np.array([part["system"] for part in self.parts]))
        subject = np.repeat([part["subject"] for part in self.parts], lengths)
        codes = {
            n: np.concatenate([p[n] for p in self.parts]) for n in ("truth", "response", "image")
        }
        table = {
            name: pd.Categorical.from_codes(values, np.arange(values.max() + 1).astype(str))
            for name, values in (codes | {"subject": subject}).items()
        }
        table["system"] = pd.Categorical.from_codes(np.repeat(system, lengths), names)
        return Trials(pd.DataFrame(table))


def multiple_choice(rng, systems=2, questions=2000, *, favours=1.0, told=True):
    """Systems that know an answer or guess, on 4 to 10 options. ``favours`` weighs the first."""
    options = rng.integers(4, 11, questions)
    key, parts = rng.integers(options), []
    letters = list("ABCDEFGHIJ")
    weights = np.log([favours, *[1] * 9]) + np.where(np.arange(10) < options[:, None], 0, -np.inf)
    for system in range(systems):
        guess = (weights + rng.gumbel(size=weights.shape)).argmax(axis=1)
        answer = np.where(rng.random(questions) < 0.3 + 0.3 * system / systems, key, guess)
        labels = {"truth": key, "response": answer}
        part = pd.DataFrame({n: pd.Categorical.from_codes(v, letters) for n, v in labels.items()})
        parts.append(part.assign(system=f"m{system}", image=part.index, options=options * told))
    return Trials(pd.concat(parts, ignore_index=True), answers="options", noun="question")
