"""Pool curves, the reference zone and who reaches it, as rows."""

import math
from collections import Counter, defaultdict

from errshape.signatures.comparison import Reference
from errshape.signatures.extrapolation import PoolCurve
from errshape.signatures.jackknife import Estimate
from errshape.signatures.method import METRICS
from errshape.signatures.overlap import Overlap
from errshape.signatures.pools import own_pools, pool_curves
from errshape.signatures.zones import Zone, reach, zone_of_one, zone_of_two
from errshape.study.behaviour.tables import Rows

Estimates = dict[str, dict[str, Estimate]]
"""By system, then by metric."""


def add_zones(
    rows: Rows,
    reference: Reference,
    estimates: Estimates,
    overlaps: dict[str, Overlap],
    lower: str | None,
) -> None:
    """For every metric on which some system has a consistency."""
    experiment = reference.experiment
    metrics = [
        metric for metric in METRICS if any(_has(each, metric) for each in estimates.values())
    ]
    if not metrics:
        return
    groups = defaultdict(list)
    for system in estimates:
        if system != lower:
            groups[experiment.groups[system]].append(system)
    families = {name: members for name, members in groups.items() if len(members) > 1}

    # Model instances are pooled only on shared images, where pooling averages their answers.
    pools = {system: [system] for system in estimates if _is_pool(reference, system, lower)}
    pools = {
        name: members
        for name, members in (families | pools).items()
        if name == lower or all(overlaps[member].shared for member in members)
    }
    curves = {name: pool_curves(reference, members, metrics) for name, members in pools.items()}
    own = own_pools(reference, metrics, _usual(list(overlaps.values())))

    for metric in metrics:
        keys = {"experiment": experiment.name, "metric": metric}
        _add_curve(rows, own[metric].curve, **keys, pool=reference.name)
        for name, by_metric in curves.items():
            _add_curve(rows, by_metric[metric], **keys, pool=name)
        if lower in estimates:
            whole = estimates[lower][metric]
            zone = zone_of_two(metric, reference, own[metric], lower, curves[lower][metric], whole)
        else:
            zone = zone_of_one(metric, reference, own[metric])
        rows.add("zones", **zone.to_dict() | keys)
        if not math.isnan(zone.low):
            systems = {system: [system] for system in estimates if system != lower}
            _add_tests(rows, experiment.name, zone, "system", systems, estimates)
            _add_tests(rows, experiment.name, zone, "group", families, estimates)


def _has(estimates: dict[str, Estimate], metric: str) -> bool:
    return not math.isnan(estimates[metric].value)


def _is_pool(reference: Reference, system: str, lower: str | None) -> bool:
    return system == lower or len(reference.experiment.decisions[system].subjects) > 1


def _usual(overlaps: list[Overlap]) -> Overlap:
    """The way in which most systems overlap the reference, on shared images if any do."""
    overlaps = [each for each in overlaps if each.shared] or overlaps
    keys = [each.kept.tobytes() for each in overlaps if each.kept.any()]
    usual = Counter(keys).most_common(1)[0][0]
    return next(each for each in overlaps if each.kept.tobytes() == usual)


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
    estimates: Estimates,
) -> None:
    for name, systems in members.items():
        test = reach([estimates[system][zone.metric] for system in systems], zone)
        if not math.isnan(test.value):
            rows.add("zone_tests", experiment=experiment, name=name, kind=kind, **test.to_dict())
