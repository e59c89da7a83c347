"""The choices that an analysis depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from numbers import Integral, Real
from pathlib import Path

import pandas as pd

from errshape.data import label_text
from errshape.data.spelling import find_name
from errshape.defaults import Defaults
from errshape.designs.levels import LevelsLike, parse_levels
from errshape.errors import InputError
from errshape.ratedistortion import Prior
from errshape.registry import LIKENESSES
from errshape.signatures.method import Method
from errshape.signatures.shortfall import check_margin
from errshape.study.class_map import as_grains


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings(Defaults):
    """Options of `analyze`, after the input has been read.

    Parameters
    ----------
    reference
        The system that others are compared with, or None where there is none.
    seed
        Seed of every random draw.
    draws
        Draws from the symmetric null of each block.
    by_subject
        Add the table ``subjects``, with every measure of a block for each subject.
    debias
        Add ``NAME+debiased`` beside each system that has probabilities; see `debias`.
    leaderboard
        Leave out the conditions that the model-vs-human leaderboard does, and add its table.
    highlight
        Systems that stand out in the report.
    prior
        Rates of the prior on costs.
    prior_sensitivity
        Refit every block under weaker and stronger priors.
    paper_tests
        Add the paper's group tests, correlations and regressions, which take blocks as independent.
    refits
        Resamples for an interval of each block's ``auc``, which is then in ``comparisons`` too.
    class_map
        Coarser class for each class.
    grains
        Several such maps by name, or a table of them, for the table ``grains``.
    convention, correlation, splits
        How signatures and their consistency are computed; see `consistency`.
    zone
        A second reference pool, such as monkeys, that bounds the reference zone from below.
    margin
        The share of the zone's lower edge by which a system may fall short and still match.
    attributes
        A row per image: an ``image`` column and one numeric column per attribute.
    images
        Folder of the images, to measure their luminance, contrast and spatial frequency, and to
        show those on which a system departs from the reference.
    levels
        Each condition's level, or the conditions in their order. By default, from their names.
    criterion
        The accuracy at which every system's threshold is read. By default halfway from chance to 1.
    curves
        Likenesses to the reference, such as ``capa``, to add to ``curves`` in each condition.
    phases
        Two conditions, experiments or systems that hold the same subjects, the earlier first.
    covariates
        Columns with a value for each subject, such as age, to hold equal in tests of subjects.

    Examples
    --------
    >>> Settings(reference="humans", refits=20).to_dict()["draws"]
    999
    """

    reference: str | None = None
    highlight: str | Sequence[str] = ()
    prior: Prior = field(default_factory=Prior)
    class_map: Mapping[str, str] | None = None
    grains: Mapping[str, Mapping[str, str]] | None = None
    splits: int | None = None
    zone: str | None = None
    attributes: pd.DataFrame | None = None
    images: Path | None = None
    levels: LevelsLike | None = None
    criterion: float | None = None
    curves: str | Sequence[str] = ()
    phases: Sequence[str] | str | None = None
    covariates: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, least in {"seed": 0, "draws": 19, "refits": 0}.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < least:
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
            object.__setattr__(self, name, int(value))
        check_margin(self.margin)
        names = [self.highlight] if isinstance(self.highlight, str) else self.highlight
        object.__setattr__(self, "highlight", tuple(names))
        columns = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        object.__setattr__(self, "covariates", tuple(dict.fromkeys(map(str, columns))))
        if self.grains is not None:
            object.__setattr__(self, "grains", as_grains(self.grains))
        if self.levels is not None:
            object.__setattr__(self, "levels", parse_levels(self.levels))
        if self.criterion is not None:
            if not (isinstance(self.criterion, Real) and 0 < self.criterion < 1):
                raise InputError(
                    f"`criterion=` is an accuracy between 0 and 1, not {self.criterion!r}."
                )
            object.__setattr__(self, "criterion", float(self.criterion))
        likenesses = [name for name, each in LIKENESSES.items() if not each.signed]
        asked = [self.curves] if isinstance(self.curves, str) else self.curves
        traced = dict.fromkeys(find_name(name, likenesses, "measure") for name in asked)
        object.__setattr__(self, "curves", tuple(traced))
        if self.phases is not None:
            phases = self.phases.split(",") if isinstance(self.phases, str) else self.phases
            object.__setattr__(self, "phases", [label_text(name) for name in phases])
            if len(set(self.phases)) != 2 or len(self.phases) != 2:
                raise InputError("`phases=` takes two names, the earlier first: before,after.")
        object.__setattr__(self, "splits", self.method.split_count)

    @property
    def method(self) -> Method:
        return Method(
            convention=self.convention,
            correlation=self.correlation,
            splits=self.splits,
            seed=self.seed,
        )

    def to_dict(self) -> dict[str, object]:
        """The settings as ``run.json`` records them."""
        levels = parse_levels(self.levels) if self.levels else {}
        return vars(self) | {
            "highlight": list(self.highlight),
            "covariates": list(self.covariates),
            "curves": list(self.curves),
            "prior": asdict(self.prior),
            "class_map": None if self.class_map is None else dict(self.class_map),
            "attributes": None if self.attributes is None else list(map(str, self.attributes)),
            "images": None if self.images is None else str(self.images),
            # JSON has no infinity.
            "levels": {name: repr(level) for name, level in levels.items()} or None,
        }
