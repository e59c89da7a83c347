"""Plans for the gate of `diff`: what it takes to pass a new version that is as good as the old."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errshape.changes.rates import PairedChange
from errshape.changes.result import Diff
from errshape.changes.sample_size import POWER, items_needed
from errshape.data import CONDITION_KEYS, Floats, Trials, listed
from errshape.designs.components import TAIL, Components, Design
from errshape.diffing import diff
from errshape.errors import InputError
from errshape.planning.likenesses import profile_components
from errshape.planning.pilot import Found
from errshape.uncertainty import LEVEL
from errshape.uncertainty.binomial import clopper_pearson
from errshape.uncertainty.estimate import TINY

Versions = dict[tuple[str, str], Diff]
"""The pilot's own comparison of the old version with each new one."""
ITEM = ["experiment", "condition", "image"]


@dataclass(frozen=True, kw_only=True)
class _GateComponents(Components):
    """The gate also holds the change to exact limits, which are wide where few items change.

    ``shape`` is the mean absolute change of an item, over its root mean square.
    """

    shape: float

    def width(self, design: Design, subjects: Floats, items: Floats) -> Floats:
        exact = -2 * self._lower_limit(subjects, items, 0.0)
        return np.maximum(super().width(design, subjects, items), exact)

    def probit(self, design: Design, subjects: Floats, items: Floats, difference: float) -> Floats:
        """The exact limit's margin over the gate, in steps that one standard error moves it by."""
        usual = self._lower_limit(subjects, items, 0.0)
        margin = usual + difference
        step = np.abs(self._lower_limit(subjects, items, -np.sign(margin)) - usual)
        return np.minimum(
            super().probit(design, subjects, items, difference), margin / (step + TINY)
        )

    def _lower_limit(self, subjects: Floats, items: Floats, errors: Floats | float) -> Floats:
        """Of a study whose change in accuracy is so many standard errors."""
        size, seeds = self.pilot, subjects if self.has_subjects else 1
        number = items * size.classes * size.conditions
        square = (max(self.by_item, 0) + self.by_trial / seeds) * size.classes * size.conditions
        study = PairedChange(
            items=number,
            units=number,
            old=0 * number,
            new=errors * np.sqrt(number * square),
            discordant=number * np.minimum(self.shape * np.sqrt(square), 1),
            squares=number * square,
        )
        return study.item_limits(LEVEL / 2)[0]


def pilot_versions(
    trials: Trials, named: list[str], reference: str | None, limit: float
) -> Versions:
    systems = named if len(named) == 2 else list(trials.systems)
    if len(systems) < 2 or (reference is None and len(systems) != 2):
        raise InputError(
            "A gate's pilot needs two versions of a model on the same items. Of "
            f"{listed(systems)}, name the old one with `reference=`."
        )
    old = reference if reference in systems else systems[0]
    news = [name for name in named if name != old] or [name for name in systems if name != old]
    found = {(old, new): diff(old, new, table=trials, max_drop=limit) for new in news}
    if not limit or any(each.broken is None for each in found.values()):
        raise InputError(
            "A gate can be planned for a limit above 0, from versions that answered the same items."
        )
    if len({seeds > 1 for each in found.values() for seeds in each.seeds}) > 1:
        raise InputError(
            "A gate can be planned from one run of every version, or from several seeds of every "
            "version. This pilot mixes the two."
        )
    return found


def has_repeats(trials: Trials, versions: Versions) -> bool:
    """Whether a version answered an item more than once, with several seeds or several samples."""
    rows = trials.table[trials.table["system"].isin([name for each in versions for name in each])]
    return bool(rows.groupby(["system", *ITEM], observed=True)["count"].sum().max() > 1)


def seed_components(trials: Trials, versions: Versions) -> Found:
    """With several answers an item, the gate has the interval of a difference in accuracy."""
    olds, news = zip(*versions, strict=True)
    # The gate takes the items of all experiments as one set, and the profile does not.
    if trials.table["experiment"].nunique() > 1:
        raise InputError("A gate with seeds is planned from one experiment. Choose with `where=`.")
    table = trials.table
    right = table["truth"].astype(object) == table["response"].astype(object)
    shares = table.assign(right=right).pivot_table("right", ITEM, "system", observed=True)
    for question, found in profile_components(trials, news, olds[0], ["accuracy"]):
        if isinstance(found, Components):
            changes = (shares[question.system] - shares[question.other]).dropna()
            # Unlike the profile, the gate takes the noise of single trials as estimated.
            known = vars(replace(found, residual_dof=found.item_dof))
            shape = changes.abs().mean() / (changes.pow(2).mean() ** 0.5 or 1)
            yield replace(question, test="gate"), _GateComponents(**known, shape=shape)
        else:
            yield replace(question, test="gate"), found


def single_runs(trials: Trials, versions: Versions, limit: float) -> pd.DataFrame:
    """At several powers, the items with which each new version passes."""
    classes = trials.table["truth"].nunique() if trials.answers == "classes" else 1
    cells = classes * trials.table.groupby(CONDITION_KEYS, observed=True).ngroups
    rows, noun = [], trials.noun
    for (old, new), found in versions.items():
        assert found.broken is not None
        assert found.fixed is not None
        seen = (found.broken + found.fixed) / found.size
        # A pilot without a single discordant item does not show that there are none.
        discordant = max(seen, 1 / found.size)
        most = float(clopper_pearson(np.array(discordant), np.array(found.size), TAIL)[1])
        for power in (0.5, 0.6, 0.7, POWER, 0.9, 0.95):
            needed, safe = (int(items_needed(limit, s, power=power)) for s in (discordant, most))
            sentence = (
                f"To show that accuracy falls by at most {limit:g} from {old} to {new}, if in "
                f"truth it is the same, you need {needed:,} {noun}s: {2 * needed:,} trials in all, "
                f"with {power:.0%} power. In the pilot, {seen:.1%} of the {noun}s are right "
                f"in only one version. It may be {most:.1%}, so to be safe take {safe:,}."
            )
            row = {"measure": "accuracy", "system": new, "subjects": 1}
            row |= {"images_per_class": math.ceil(needed / cells), "width": math.nan}
            row |= {"power": power, "trials": 2 * needed, "test": "gate", "other": old}
            row |= {"experiment": "", "safe_images_per_class": math.ceil(safe / cells)}
            rows.append(row | {"sentence": sentence})
    return pd.DataFrame(rows)
