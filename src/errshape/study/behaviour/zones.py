"""Pool curves, the reference zone and who reaches it, as rows."""

import math
from collections import defaultdict

from errshape.signatures.comparison import Comparison, Reference
from errshape.signatures.extrapolation import PoolCurve
from errshape.signatures.method import METRICS
from errshape.signatures.pools import pool_curves
from errshape.signatures.zones import Zone, find_zones, reach
from errshape.study.behaviour.tables import Rows


def add_zones(
    rows: Rows,
    reference: Reference,
    found: dict[str, Comparison],
    lower: str | None,
) -> None:
    """For every metric on which some system has a consistency."""
    experiment = reference.experiment
    metrics = [
        metric for metric in METRICS if any(each.scores[metric].defined for each in found.values())
    ]
    if not metrics:
        return
    groups = defaultdict(list)
    for system in found:
        if system != lower:
            groups[experiment.groups[system]].append(system)
    families = {name: members for name, members in groups.items() if len(members) > 1}

    systems = {system: [system] for system in found if system != lower}
    tested = [found[system] for system in systems]
    zones, curves = find_zones(reference, lower if lower in found else None, metrics, tested)
    pools = {name: [name] for name in systems if len(experiment.decisions[name].subjects) > 1}
    for name, members in (families | pools).items():
        # Model instances are pooled only on shared images, where pooling averages their answers.
        if name not in curves and all(found[member].overlap.shared for member in members):
            curves[name] = pool_curves(reference, members, metrics)

    for metric, zone in zones.items():
        for name, by_metric in curves.items():
            _add_curve(
                rows, by_metric[metric], experiment=experiment.name, metric=metric, pool=name
            )
        rows.add("zones", experiment=experiment.name, **zone.to_dict())
        if not math.isnan(zone.low):
            _add_tests(rows, experiment.name, zone, "system", systems, found)
            _add_tests(rows, experiment.name, zone, "group", families, found)


def _add_curve(rows: Rows, curve: PoolCurve, **keys: str) -> None:
    for size, value, fitted in zip(curve.subjects, curve.values, curve.fitted, strict=True):
        if not math.isnan(value):
            point = {"subjects": size, "value": value, "fitted": fitted, "limit": curve.limit}
            rows.add("pool_curves", **keys, **point)


def _add_tests(
    rows: Rows,
    experiment: str,
    zone: Zone,
    kind: str,
    members: dict[str, list[str]],
    found: dict[str, Comparison],
) -> None:
    for name, systems in members.items():
        test = reach([found[system].scores[zone.metric] for system in systems], zone)
        if not math.isnan(test.value):
            rows.add("zone_tests", experiment=experiment, name=name, kind=kind, **test.to_dict())
