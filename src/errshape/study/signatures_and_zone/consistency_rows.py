"""The rows of the consistency table."""

import math

from errshape.signatures.comparison import Comparison, Reference, Score
from errshape.signatures.cue_conflict import measure_shape_bias, textures
from errshape.signatures.experiment import Experiment
from errshape.signatures.method import METRICS
from errshape.study.signatures_and_zone.rows import Row, Rows


def add_system(
    rows: Rows, reference: Reference, system: str, found: Comparison
) -> dict[str, Score]:
    """Add a system's rows, and return its scores by metric."""
    experiment, common = reference.experiment, found.overlap
    keys = _keys(experiment, system, reference.name, common.shared_images)
    rows.add("overlap", **keys, images=common.images, reference_images=common.reference_images)
    caveats = [
        f"'{name}': {experiment.notes[name]}"
        for name in (system, reference.name)
        if name in experiment.notes
    ]
    evidence = "probabilities" if system in experiment.probabilities else "decisions"
    for metric, score in found.scores.items():
        low, high = score.interval
        rows.add(
            "consistency",
            **keys | {"evidence": evidence},
            metric=metric,
            value=score.estimate.value,
            low=low,
            high=high,
            raw=score.mean("raw"),
            reliability=score.mean("reliability"),
            reference_reliability=score.mean("reference_reliability"),
            ceiling=score.mean("reference_reliability"),
            note="; ".join(filter(None, [score.note, *caveats])),
        )
    return ranked_scores(found)


def ranked_scores(found: Comparison) -> dict[str, Score]:
    return {metric: each if each.usable else Score() for metric, each in found.scores.items()}


def add_refused(rows: Rows, experiment: Experiment, system: str, reference: str) -> None:
    """Rows that say why a system and the reference cannot be compared at all."""
    name = system if system in experiment.refused else reference
    reason = experiment.refused.get(name, "it has no trials in this experiment")
    keys = _keys(experiment, system, reference, 0)
    for metric in METRICS:
        rows.add("consistency", **keys, metric=metric, note=f"'{name}' has no signature: {reason}")


def add_shape_bias(rows: Rows, experiment: Experiment, reference: str | None) -> None:
    """A row for every system, where images are named for a shape and a different texture."""
    texture = textures(experiment.items)
    if (texture < 0).all():
        return
    decisions = experiment.decisions
    found = {system: measure_shape_bias(decisions[system], texture) for system in decisions}
    theirs = decisions[reference].seen if reference in found else False
    for system, bias in found.items():
        shared = int((decisions[system].seen & theirs).sum())
        keys = _keys(experiment, system, reference or "", shared)
        ceiling = found[reference].value if reference in found else math.nan
        rows.add("consistency", **keys, metric="shape_bias", ceiling=ceiling, **bias.to_dict())


def _keys(experiment: Experiment, system: str, reference: str, shared_images: int) -> Row:
    names = {"experiment": experiment.name, "system": system, "reference": reference}
    return names | {"shared_images": shared_images, "evidence": "decisions"}
