"""Whether attributes of the images account for where a system departs from the reference."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, Record, TrialsLike, label_text, listed
from errshape.data.arrays import as_frame
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import InputError
from errshape.signatures.choices import Items
from errshape.signatures.comparison import Reference, unreliable
from errshape.signatures.dprime import cell_items
from errshape.signatures.method import (
    CENTRED,
    MIN_IMAGES,
    Convention,
    Correlation,
    Method,
    Seed,
    check_choice,
    seed_of,
)
from errshape.signatures.named_systems import two_systems
from errshape.signatures.reliability import Correlations, correlate, same_splits
from errshape.signatures.split_half import Halves

ALL_ATTRIBUTES = "all attributes"
BINS = 10
MIN_GAP = 0.05
"""The share of the reference's reliable variance that a system must miss to have a gap."""

BIN_COLUMNS = ["attribute", "bin", "low_edge", "high_edge", "images", "value", "note"]
SHARE_COLUMNS = ["attribute", "alone", "unique", "note"]


@dataclass(frozen=True, eq=False, repr=False)
class AttributeEffects(Record):
    """Consistency by attribute, and how much of the gap the attributes explain.

    Attributes
    ----------
    bins
        A row per attribute and quantile bin, with the consistency on that bin's images.
    shares
        A row per attribute, and one for all together. ``alone`` is the share of the gap that the
        attribute explains by itself, and ``unique`` the share that is lost without it.
    explained
        The share that all the attributes explain together.
    """

    metric: str
    explained: float
    bins: pd.DataFrame
    shares: pd.DataFrame
    note: str = ""

    def to_frame(self) -> pd.DataFrame:
        return self.shares.copy()


def attribute_effects(
    trials: TrialsLike,
    reference: TrialsLike,
    attributes: pd.DataFrame,
    *,
    metric: str = "I1c",
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    splits: int | None = None,
    rng: Seed = 0,
) -> AttributeEffects:
    """Relate image-level consistency to attributes such as size, pose or luminance.

    The gap is the reliable part of the reference's signature that the system's does not predict.

    Parameters
    ----------
    attributes
        A row per image: an ``image`` column, and a numeric column for each attribute.
    metric
        ``I1c`` or ``I2c``; or for a system with one answer an image, ``image_accuracy``: each
        image's share right, less the mean of its class.
    trials, reference, system, experiment, condition, convention, correlation, splits, rng
        As in `consistency`.

    Returns
    -------
    AttributeEffects
        Consistency in each bin of each attribute, and the share of the gap that they explain.

    Examples
    --------
    >>> image, (size, own) = np.arange(60).repeat(400), np.random.default_rng(0).random((2, 60))
    >>> def answers(hard):
    ...     errs = np.random.default_rng(1).random(24_000) < hard[image] / 2
    ...     return pd.DataFrame(dict(image=image, truth=image % 2, response=(image + errs) % 2))
    >>> table = pd.DataFrame({"image": range(60), "size": size})  # small ones trouble people
    >>> attribute_effects(answers(own), answers(1 - size), table).explained > 0.8
    True
    """
    check_choice("metric", metric, CENTRED)
    table = by_image(attributes)
    attributes = as_frame(attributes)
    method = Method(
        convention=convention, correlation=correlation, splits=splits, seed=seed_of(rng)
    )
    coded, system, reference = two_systems(trials, reference, system, experiment, condition)
    found = Reference(coded, reference, method, jackknife=False).compare(system, [metric])
    if not found.scores[metric].defined:
        return _none(metric, found.scores[metric].note)
    own, theirs = found.halves[metric]
    return effects(own, theirs, metric, of_items(table, own.choices.items), method)


def by_image(attributes: pd.DataFrame) -> pd.DataFrame:
    """The numeric columns of an attribute table, indexed by image."""
    if not isinstance(attributes, pd.DataFrame):
        raise InputError(
            "attributes must be a data frame with a row per image, not a "
            f"{type(attributes).__name__}. Read a file with pandas.read_csv."
        )
    named = [name for name in attributes if name_key(str(name)) in SPELLINGS["image"]]
    if "image" not in attributes and len(named) == 1:
        attributes = attributes.rename(columns={named[0]: "image"})
    if "image" not in attributes:
        raise InputError(
            f"The attribute table needs an 'image' column; it has {listed(attributes.columns)}."
        )
    table = attributes.drop(columns="image").select_dtypes(["number", "bool"]).astype(float)
    table = table.set_axis(attributes["image"].map(label_text)).rename(columns=str)
    if table.columns.empty:
        raise InputError("The attribute table has no numeric column beside 'image'.")
    table = table[~table.reset_index(allow_duplicates=True).duplicated().to_numpy()]
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].unique()
        raise InputError(f"The attribute table has differing rows for {listed(twice)}.")
    return table.where(np.isfinite(table))


def of_items(table: pd.DataFrame, items: Items) -> pd.DataFrame:
    """A row of attributes for each item: by its name, else by its file's name without a folder."""
    names = items.to_frame()["image"].map(str, na_action="ignore")
    files = names.str.replace(r".*[/\\]", "", regex=True)
    clear = names.groupby(files).transform("nunique") == 1
    keys = names.where(names.isin(table.index) | ~clear, files)
    return table.reindex(keys).reset_index(drop=True)


def effects(
    system: Halves, reference: Halves, metric: str, values: pd.DataFrame, method: Method
) -> AttributeEffects:
    """``values`` has a row for each item of the two sides."""
    items = system.choices.items
    values = values.loc[:, (values.count() >= MIN_IMAGES) & (values.nunique() > 1)]
    if values.columns.empty:
        return _none(metric, f"no attribute varies over {MIN_IMAGES} or more of the shared images")
    own, theirs = same_splits(system.values[metric], reference.values[metric])
    item = cell_items(items, metric)
    names = (system.choices.system, reference.choices.system)
    rows = [row for name in values for row in _bins(own, theirs, values[name], item, names, method)]
    shares = _shares(own, theirs, values, items)
    bins, together = pd.DataFrame(rows, columns=BIN_COLUMNS), shares.iloc[-1]
    return AttributeEffects(metric, float(together["alone"]), bins, shares, together["note"])


def _none(metric: str, reason: str) -> AttributeEffects:
    empty = pd.DataFrame(columns=BIN_COLUMNS), pd.DataFrame(columns=SHARE_COLUMNS)
    return AttributeEffects(metric, math.nan, *empty, reason)


def _bins(
    own: Floats,
    theirs: Floats,
    values: pd.Series,
    item: Integers,
    names: tuple[str, str],
    method: Method,
) -> list[tuple]:
    wanted = min(BINS, max(values.count() // MIN_IMAGES, 1))
    # Equal values stay together, in the bin of their middle rank.
    quantile = ((values.rank() - 0.5) * wanted // values.count()).to_numpy()
    place, used = pd.factorize(quantile, sort=True)
    terms = correlate(own, theirs, method, place[item])
    rows = []
    for number in range(len(used)):
        inside = values[place == number]
        one = Correlations(*(term[number] for term in vars(terms).values()))
        note = f"fewer than {MIN_IMAGES} images" if len(inside) < MIN_IMAGES else ""
        note = note or unreliable(one, names)
        value = math.nan if note else one.value
        rows.append((values.name, number + 1, inside.min(), inside.max(), len(inside), value, note))
    return rows


def _shares(own: Floats, theirs: Floats, values: pd.DataFrame, items: Items) -> pd.DataFrame:
    """The share of the gap's reliable variance that lies in the span of the attributes."""
    own, theirs = np.broadcast_arrays(own, theirs)
    shape = (len(own), 2, len(items), -1)
    known = np.isfinite(own + theirs).all(axis=1, keepdims=True).reshape(len(own), 1, *shape[2:])
    known = known & values.notna().all(axis=1).to_numpy()[:, None]
    own, theirs = (np.where(known, side.reshape(shape), 0) for side in (own, theirs))
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = _shared(own, theirs) / _shared(own, own)
        gap = theirs - slope * own
        total = _shared(gap, gap)
        missed = total / _shared(theirs, theirs)

    names = [*values.columns, ALL_ATTRIBUTES]
    used = known.any(axis=(0, 1, 3))
    group = np.unique(items.group[used], return_inverse=True)[1]
    free = int(used.sum()) - len(set(group))
    note = ""
    if free < max(MIN_IMAGES // 2, 4 * values.shape[1]):
        note = "too few images have all the attributes"
    elif not missed >= MIN_GAP:
        note = "the system leaves no reliable gap to explain"
    if note:
        return pd.DataFrame({"attribute": names, "alone": np.nan, "unique": np.nan, "note": note})

    # An attribute is the same for all of an image's distractors, so it meets their mean.
    with np.errstate(invalid="ignore"):
        cells = known.sum(axis=3)
        by_image = np.nan_to_num(gap.sum(axis=3) / np.sqrt(cells))[..., used, None]
    image_total = _shared(by_image, by_image)
    standard = ((values - values.mean()) / values.std())[used]
    terms = pd.concat([standard, standard**2], axis=1)
    terms = (terms - terms.groupby(group).transform("mean")).to_numpy()
    attribute = np.tile(np.arange(values.shape[1]), 2)

    def explained(columns: np.ndarray) -> float:
        basis, strength, _ = np.linalg.svd(terms[:, columns], full_matrices=False)
        basis = basis[:, strength > 1e-8 * math.sqrt(len(terms))]
        fitted = basis.T @ by_image
        # Any direction explains 1 / free of the rest by chance, which is taken off.
        chance = basis.shape[1] / free
        return float((_shared(fitted, fitted) - chance * image_total) / (1 - chance) / total)

    together = explained(attribute >= 0)
    numbers = range(values.shape[1])
    alone = [explained(attribute == number) for number in numbers]
    unique = [together - explained(attribute != number) for number in numbers]
    table = {"attribute": names, "alone": [*alone, together], "unique": [*unique, together]}
    return pd.DataFrame(table).assign(note="")


def _shared(first: Floats, second: Floats) -> np.floating:
    """The sum of products across halves, in which independent noise cancels."""
    return (first * second[:, ::-1]).sum(axis=(2, 3)).mean()
