"""Pool curves, the reference zone and who matches it, as rows."""

import math
from collections import defaultdict
from collections.abc import Mapping

from errshape.signatures.comparison import Comparison, Reference
from errshape.signatures.extrapolation import PoolCurve
from errshape.signatures.method import METRICS
from errshape.signatures.pools import curves_of_pools
from errshape.signatures.shortfall import Gap, family, gaps_to, judge_gaps
from errshape.signatures.zones import find_zones
from errshape.study.signatures_and_zone.rows import Rows
from errshape.uncertainty import best_shared

Gaps = dict[tuple[str, str, str], Gap]
"""By kind (``system`` or ``group``), metric and name."""


def add_zones(
    rows: Rows, reference: Reference, found: dict[str, Comparison], lower: str | None
) -> Gaps:
    """Add the zones and pool curves, and return each system's and group's gap to each zone."""
    experiment = reference.experiment
    tested = {system: each for system, each in found.items() if system != lower}
    # Every system gets a verdict at object level.
    metrics = [
        metric
        for metric in METRICS
        if metric == "O2" or any(each.scores[metric].usable for each in found.values())
    ]
    groups = defaultdict(list)
    for system in tested:
        groups[experiment.groups[system]].append(system)
    families = {name: members for name, members in groups.items() if len(members) > 1}

    second = lower if lower in found else None
    zones, curves = find_zones(reference, second, metrics, list(tested.values()))
    pools = {name: [name] for name in tested if len(experiment.decisions[name].regulars) > 1}
    for name, members in (families | pools).items():
        # Model instances are pooled only on shared images, where pooling averages their answers.
        if name not in curves and all(found[member].overlap.shared for member in members):
            curves[name] = curves_of_pools(reference, members, metrics)

    gaps: Gaps = {}
    for metric, own in gaps_to(zones, reference, tested).items():
        keys = {"experiment": experiment.name, "metric": metric}
        for name, by_metric in curves.items():
            _add_curve(rows, by_metric[metric], **keys, pool=name)
        rows.add("zones", **keys | zones[metric].to_dict())
        gaps |= {("system", metric, name): gap for name, gap in own.items()}
        for name, members in families.items():
            gaps["group", metric, name] = family([own[member] for member in members])
    return gaps


def add_verdicts(rows: Rows, by_experiment: Mapping[str, Gaps], margin: float) -> None:
    """The tables ``zone_tests``, and ``ladder``, which has the means over experiments."""
    each: dict[tuple[str, str], dict[str, dict[str, Gap]]] = defaultdict(lambda: defaultdict(dict))
    tests, means = [], []
    for experiment, gaps in by_experiment.items():
        for (kind, metric, name), gap in gaps.items():
            each[kind, metric][name][experiment] = gap
            labels = {"experiment": experiment, "kind": kind, "name": name}
            tests.append((labels | _matched(gap), metric, gap))
    for (kind, metric), named in each.items():
        own = {name: _comparable(gaps) for name, gaps in named.items()}
        common = best_shared(sets) if (sets := [seen for seen in own.values() if seen]) else set()
        for name, found in named.items():
            used = common if common <= own[name] else own[name]
            keys = {"kind": kind, "name": name, "experiments": len(used), "common": used == common}
            gap = Gap.mean([found[key] for key in sorted(used) or found])
            means.append((keys | _matched(gap, 0 < len(used) < len(found)), metric, gap))
    for table, entries in (("zone_tests", tests), ("ladder", means)):
        for kind in ("system", "group"):
            if chosen := [entry for entry in entries if entry[0]["kind"] == kind]:
                names, metrics, gaps_ = zip(*chosen, strict=True)
                for keys, (test, q, q_match) in zip(
                    names, judge_gaps(gaps_, metrics, margin), strict=True
                ):
                    rows.add(table, **keys, **test.to_dict(), q=q, q_match=q_match)


def _matched(gap: Gap, fewer_experiments: bool = False) -> dict[str, str]:
    """Why a value is not the one in ``consistency`` or ``ranking``."""
    ways = {"single answers": gap.rescored, "testable experiments": fewer_experiments}
    return {"matched": ", ".join(way for way, holds in ways.items() if holds)}


def _comparable(gaps: Mapping[str, Gap]) -> frozenset[str]:
    """The experiments to average: those with a value and, if any has one, with a zone."""
    known = frozenset(name for name, gap in gaps.items() if not gap.reason)
    return frozenset(name for name in known if gaps[name].edge) or known


def _add_curve(rows: Rows, curve: PoolCurve, **keys: str) -> None:
    for size, value, fitted in zip(curve.subjects, curve.values, curve.fitted, strict=True):
        if not math.isnan(value):
            point = {"subjects": size, "value": value, "fitted": fitted, "limit": curve.limit}
            rows.add("pool_curves", **keys, **point)
