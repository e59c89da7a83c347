"""The single images on which a system departs most from the reference."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from errshape.data import Floats, Integers, TrialsLike, sums_by
from errshape.data.codes import narrowed, places_in_groups
from errshape.errors import InputError
from errshape.parallel import stream
from errshape.signatures.choices import Choices
from errshape.signatures.experiment import Experiment
from errshape.signatures.named_systems import two_systems
from errshape.signatures.overlap import overlap

MOST_IMAGES = 10
MOST_ANSWERS = 3
COLUMNS = {
    **dict.fromkeys(["experiment", "system", "condition", "image", "truth"], "str"),
    **dict.fromkeys(["system_accuracy", "reference_accuracy", "departure"], float),
    **dict.fromkeys(["top_response", "direction"], "str"),
    **{"z": float, "ties": int, "system_probability": float},
    **dict.fromkeys(["system_answers", "reference_answers"], "str"),
}


def departures(
    trials: TrialsLike,
    reference: TrialsLike,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    most: int = MOST_IMAGES,
) -> pd.DataFrame:
    """The images that are much harder, or much easier, for a system than for the reference.

    Parameters
    ----------
    trials, reference
        As in `consistency`. The two sides must have seen the same images.
    system, experiment, condition
        Which to take, where the trials hold several. By default, all conditions.
    most
        Images to list in each direction.

    Returns
    -------
    DataFrame
        A row per image, the strongest evidence first, with both accuracies and both sides'
        answers. ``direction`` is ``harder`` or ``easier`` for the system. ``z`` is the evidence,
        and ``ties`` counts the images that have just as much, listed or not.

    Examples
    --------
    >>> y_true = ["cat", "cat", "dog", "dog"]
    >>> found = departures((y_true, ["cat", "dog", "dog", "dog"]), (y_true, y_true))
    >>> found[["image", "direction", "system_answers", "ties"]].to_numpy().tolist()
    [['1', 'harder', 'dog', 1]]
    """
    coded, system, name = two_systems(trials, reference, system, experiment, condition)
    if reason := obstacle(coded, system, name):
        raise InputError(f"The two cannot be compared image by image: {reason}.")
    return departure_table([departing_images(coded, system, name, most)])


def obstacle(experiment: Experiment, system: str, reference: str) -> str:
    """Why the two have no departures; empty if they can."""
    own, theirs = experiment.decisions[system], experiment.decisions[reference]
    if own.design != theirs.design and not {system, reference} & experiment.probabilities.keys():
        return "one side chose between two classes, and the other among all"
    return overlap(own, theirs).reason


def departing_images(
    experiment: Experiment, system: str, reference: str, most: int = MOST_IMAGES
) -> dict[str, np.ndarray]:
    """The columns of `departures`."""
    own, theirs = _Side.of(experiment, system, reference), _Side.of(experiment, reference, system)
    items, gap = experiment.items, own.accuracy - theirs.accuracy
    differing = np.flatnonzero(own.choices.seen & theirs.choices.seen & (np.abs(gap) > 1e-9))
    z = _evidence(own, theirs, differing)
    # Probabilities rank the images on which the answers differ, and add none.
    differing, z = differing[z * gap[differing] > 0], z[z * gap[differing] > 0]
    # Among ties the classes take turns, in an order that owes nothing to their names.
    order = np.argsort(stream(0, "ties").random(len(items))[differing])
    differing, z = differing[order], z[order]
    values, tie, ties = np.unique(z, return_inverse=True, return_counts=True)
    kind = narrowed(tie * len(items.classes) + items.truth[differing])
    turn = places_in_groups(kind, np.argsort(kind, kind="stable"))
    rank = np.argsort(np.lexsort((values > 0, -np.abs(values))))
    order = np.lexsort((narrowed(turn), narrowed(rank)[tie]))
    harder = z[order] < 0
    order = order[np.where(harder, harder.cumsum(), (~harder).cumsum()) <= most]

    top, classes = differing[order], np.array([*items.classes, ""], object)
    votes, truth = own.votes(top), items.truth[top]
    wrong = np.where(np.arange(len(classes) - 1) == truth[:, None], 0, votes[:, :-1])
    commonest = np.where(wrong.any(axis=1), wrong.argmax(axis=1), truth)
    return {
        "experiment": np.full(len(top), experiment.name, object),
        "system": np.full(len(top), system, object),
        "condition": np.array(items.conditions, object)[items.condition[top]],
        "image": items.images.take(items.image[top]).to_numpy(object),
        "truth": classes[truth],
        "system_accuracy": own.accuracy[top],
        "reference_accuracy": theirs.accuracy[top],
        "departure": gap[top],
        "top_response": classes[np.where(votes[:, :-1].any(axis=1), commonest, -1)],
        "direction": np.where(z[order] < 0, "harder", "easier"),
        "z": z[order],
        "ties": ties[tie[order]],
        "system_probability": own.probability[top],
        "system_answers": _in_words(votes, items.classes),
        "reference_answers": _in_words(theirs.votes(top), items.classes),
    }


def departure_table(parts: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    columns = {
        name: np.concatenate([part[name] for part in parts] or [np.empty(0)]) for name in COLUMNS
    }
    return pd.DataFrame(columns).astype(COLUMNS)


def leading(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """Each system's strongest departures in each direction. Among ties, experiments take turns."""
    table = table.assign(way=table["departure"] > 0)
    turn = table.groupby(["system", "experiment", "way"]).cumcount()
    size = table["z" if "z" in table else "departure"].abs()
    ordered = table.iloc[np.lexsort((turn, -size, table["way"]))]
    return ordered.groupby(["system", "way"]).head(most).drop(columns="way")


@dataclass(frozen=True, eq=False)
class _Side:
    """One side's accuracy on each item, and its probability of the true class where it has one."""

    choices: Choices
    accuracy: Floats
    probability: Floats

    @classmethod
    def of(cls, experiment: Experiment, system: str, other: str) -> "_Side":
        choices, items = experiment.answers(system, other), experiment.items
        right, trials = (
            sums_by(choices.item, each * choices.count, len(items)) for each in (choices.right, 1)
        )
        probability = np.full(len(items), np.nan)
        if choices.design == "many-class" and (graded := experiment.probabilities.get(system)):
            column = pd.Index(graded.labels).get_indexer(graded.rows["truth"])
            given = np.where(column < 0, np.nan, graded.values[np.arange(len(column)), column])
            keys = ["condition", "image", "truth"]
            means = graded.rows.assign(given=given).groupby(keys, observed=True)["given"].mean()
            wanted = pd.MultiIndex.from_frame(items.to_frame(choices.seen))
            probability[choices.seen] = means.reindex(wanted)
        return cls(choices, right / np.maximum(trials, 1), probability)

    def votes(self, chosen: Integers) -> Floats:
        """Trials by item and answer. The last column has those that named no class."""
        items, size = self.choices.items, len(self.choices.items.classes) + 1
        row = np.full(len(items), -1)
        row[chosen] = np.arange(len(chosen))
        own = self.choices.take(row[self.choices.item] >= 0)
        shares = [own.right, own.wrong, 1 - own.right - own.wrong]
        cells = [row[own.item] * size + at for at in (items.truth[own.item], own.rival, size - 1)]
        amounts = np.concatenate(shares) * np.tile(own.count, 3)
        return (
            sums_by(np.concatenate(cells), amounts, len(chosen) * size).reshape(-1, size).round(2)
        )


def _evidence(own: _Side, theirs: _Side, chosen: Integers) -> Floats:
    """The signed root of the likelihood-ratio statistic for equal accuracy.

    A probability counts as that share of a right answer.
    """
    shares = np.array(
        [
            np.where(np.isnan(s.probability), s.accuracy, s.probability)[chosen]
            for s in (own, theirs)
        ]
    ).clip(0, 1)
    trials = np.array([side.choices.trials[chosen] for side in (own, theirs)])
    common = (shares * trials).sum(axis=0) / trials.sum(axis=0)
    deviance = 2 * trials * (rel_entr(shares, common) + rel_entr(1 - shares, 1 - common))
    size = np.sqrt(np.maximum(deviance.sum(axis=0), 0))
    return np.asarray(np.sign(shares[0] - shares[1]) * size).round(12)


def _in_words(votes: Floats, classes: tuple[str, ...]) -> np.ndarray:
    """As in ``cat 7, dog 3``. A single answer has no count."""
    names, texts = [*classes, "(no class)"], []
    order = np.argsort(-votes, axis=1, kind="stable")[:, : MOST_ANSWERS + 1]
    for codes, counts in zip(
        order.tolist(), np.take_along_axis(votes, order, 1).tolist(), strict=True
    ):
        given = [
            f"{names[code]} {count:g}" for code, count in zip(codes, counts, strict=True) if count
        ]
        given[MOST_ANSWERS:] = ["…"] * (len(given) > MOST_ANSWERS)
        texts.append(names[codes[0]] if sum(counts) == counts[0] == 1 else ", ".join(given))
    return np.array(texts, object)
