"""Compare every system with the reference, an experiment at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from errshape.data import Trials
from errshape.signatures.comparison import Reference, signature_obstacle
from errshape.signatures.experiment import Experiment, on_one_evidence
from errshape.signatures.method import METRICS, Method
from errshape.signatures.overlap import overlap
from errshape.study.settings import Settings
from errshape.study.signatures_and_zone import consistency_rows, heat_maps, image_attributes
from errshape.study.signatures_and_zone.ranking import Scores, on_common_ground, rankings
from errshape.study.signatures_and_zone.rows import NAMES, Rows
from errshape.study.signatures_and_zone.zone_tests import Gaps, add_verdicts, add_zones
from errshape.study.step import Findings, Omission, Study


@dataclass(eq=False)
class _Part:
    """What one experiment gave."""

    rows: Rows = field(default_factory=Rows)
    scores: Scores = field(default_factory=dict)
    narrowed: set[str] = field(default_factory=set)
    gaps: Gaps = field(default_factory=dict)
    attribute_reasons: list[str] = field(default_factory=list)


def compare_signatures(study: Study) -> Findings:
    """Signatures, consistency with the reference, its zone, and a ranking on each metric."""
    trials, settings, workers = study.trials, study.settings, study.workers
    assert trials is not None
    lower = _lower_pool(trials, settings)
    described, omitted = image_attributes.attribute_tables(trials, settings, workers.local())
    coded = [each.under(settings.convention) for each in study.experiments]
    rivals = set(trials.systems) - {settings.reference, lower}
    if settings.reference is not None:
        coded = on_one_evidence(coded, rivals)
    work = partial(
        _compare, name=settings.reference, lower=lower, method=settings.method, tables=described
    )
    parts = workers.map(work, coded, stage="Signatures")

    verdicts = Rows()
    gaps = {each.name: part.gaps for each, part in zip(coded, parts, strict=True)}
    add_verdicts(verdicts, gaps, settings.margin)
    every = [verdicts, *(part.rows for part in parts)]
    tables = {name: Rows.to_table(every, name) for name in NAMES}
    found = {each.name: part.scores for each, part in zip(coded, parts, strict=True)}
    compared = {name: systems for name, systems in found.items() if systems}
    narrowed = {metric for part in parts for metric in part.narrowed}
    tables |= rankings(compared, settings.reference or "", narrowed)

    omitted += _omissions(tables, settings.reference, len(trials.systems))
    reasons = [reason for part in parts for reason in part.attribute_reasons]
    asked = settings.attributes is not None or settings.images is not None
    if asked and tables["attribute_bins"].empty:
        reason = reasons[0] if reasons else "no system has an image-level consistency to explain"
        omitted.append(Omission(image_attributes.ANALYSIS, reason))
    return Findings(tables, omitted)


def _compare(
    experiment: Experiment,
    *,
    name: str | None,
    lower: str | None,
    method: Method,
    tables: dict[str, list[pd.DataFrame]],
) -> _Part:
    part, decisions = _Part(), experiment.decisions
    if name is not None:
        for system in experiment.groups:
            if system != name and not (system in decisions and name in decisions):
                consistency_rows.add_refused(part.rows, experiment, system, name)
    if name in decisions and len(decisions) > 1:
        reference = Reference(experiment, name, method)
        _against(part, reference, lower, tables[experiment.name])
    else:
        for system, choices in decisions.items():
            # With nothing to compare, a plain matrix says all that its signatures would.
            if choices.design == "two-choice" or choices.seen.any():
                shown = choices.seen if name in (None, system) else None
                heat_maps.add_signatures(part.rows, experiment, system, shown, method)
    consistency_rows.add_shape_bias(part.rows, experiment, name)
    return part


def _against(
    part: _Part, reference: Reference, lower: str | None, described: list[pd.DataFrame]
) -> None:
    experiment, rows = reference.experiment, part.rows
    theirs = experiment.decisions[reference.name]
    overlaps = {
        system: overlap(choices, theirs)
        for system, choices in experiment.decisions.items()
        if choices is not theirs
    }
    usual = next((common.kept for common in overlaps.values() if common.shared), None)
    # The reference's images are drawn only beside a system that has a d' for them too.
    if all(signature_obstacle("I1c", experiment.choices(s), reference.method) for s in overlaps):
        usual = None
    heat_maps.add_signatures(rows, experiment, reference.name, usual, reference.method)
    own, compared = {}, {}
    for system, common in overlaps.items():
        found = reference.compare(system, METRICS)
        own[system] = consistency_rows.add_system(rows, reference, system, found)
        compared[system] = replace(found, halves={})
        shown = usual if common.shared else None
        heat_maps.add_signatures(rows, experiment, system, shown, reference.method)
        if described:
            reasons = image_attributes.add_attributes(rows, reference, system, found, described)
            part.attribute_reasons.extend(reasons)
    # The second pool is a yardstick, and is ranked only where it has the rivals' kind of evidence.
    if len({system in experiment.probabilities for system in own}) > 1:
        del own[str(lower)], overlaps[str(lower)]
    part.scores, part.narrowed = on_common_ground(reference, overlaps, own)
    part.gaps = add_zones(rows, reference, compared, lower)


def _lower_pool(trials: Trials, settings: Settings) -> str | None:
    if settings.zone is None:
        return None
    lower = trials.system_named(settings.zone)
    return None if lower == settings.reference else lower


def _omissions(
    tables: dict[str, pd.DataFrame], reference: str | None, systems: int
) -> list[Omission]:
    """What no system has in any experiment, with the commonest reason."""
    whole = "consistency with a reference"
    if systems == 1:
        return [Omission(whole, "there is only one system")]
    if reference is None:
        return [Omission(whole, "no system is the reference: name one with `reference=`")]
    table = tables["consistency"]
    table = table[table["system"] != reference]
    # An experiment that lacks the reference does not say why the others gave no value.
    if len(tables["overlap"]):
        table = table.merge(tables["overlap"][["experiment", "system"]])
    missing: dict[str, list[str]] = {}
    for metric, rows in table.groupby("metric", sort=False):
        if rows["value"].isna().all():
            missing.setdefault(_commonest(rows), []).append(metric)
    omitted = [
        Omission(f"comparison on {', '.join(metrics)}", reason)
        for reason, metrics in missing.items()
    ]
    zones = tables["zones"]
    if len(zones) and zones["low"].isna().all():
        omitted.append(Omission("reference zone", zones["note"].iloc[0]))
    return omitted


def _commonest(rows: pd.DataFrame) -> str:
    notes = Counter(rows["note"])
    note = notes.most_common(1)[0][0]
    if len(notes) == 1:
        return note
    row = rows[rows["note"] == note].iloc[0]
    place = f" in {row['experiment']}" if row["experiment"] else ""
    return f"{note} (for '{row['system']}'{place}; the consistency table has each system's reason)"
