"""The steps of an analysis, in order."""

from dataclasses import asdict, replace
from importlib import import_module

from errshape.data import Trials, split_blocks
from errshape.data.bins import binned
from errshape.data.spelling import find_name
from errshape.designs.levels import parse_levels
from errshape.errors import InputError
from errshape.parallel import Workers
from errshape.results import Results
from errshape.study.auc_refits import auc_intervals
from errshape.study.block_measures import measure_blocks
from errshape.study.block_statistics import measure_statistics
from errshape.study.class_map import merge_classes
from errshape.study.curves import trace_curves
from errshape.study.debiasing import measure_debiasing, with_debiased
from errshape.study.differences import compare_systems, match_trials
from errshape.study.grains import compare_grains
from errshape.study.groups_and_phases import compare_subjects, find_phases
from errshape.study.leaderboard import score_leaderboard, with_exclusions
from errshape.study.likenesses import (
    compare_conditions,
    compare_experiments,
    compare_pairs,
    compare_parts,
    compute_likenesses,
    describe_items,
    draw_profile,
    rank_likenesses,
)
from errshape.study.ordered_errors import measure_ordered_errors
from errshape.study.paper_tests import run_paper_tests
from errshape.study.prior_sensitivity import prior_sensitivity
from errshape.study.sampling_noise import sampling_noise
from errshape.study.settings import Settings
from errshape.study.signal_detection import measure_detection
from errshape.study.signatures_and_zone import compare_signatures
from errshape.study.single_images import find_departures
from errshape.study.single_subjects import measure_subjects
from errshape.study.step import Findings, Step, Study, for_classes
from errshape.study.support import reference_of
from errshape.study.system_sinks import find_sinks
from errshape.study.verdicts import draw_verdicts
from errshape.version import __version__

IN_THIS_PROCESS: tuple[Step, ...] = (
    measure_blocks,
    compute_likenesses,
    rank_likenesses,
    draw_profile,
    compare_pairs,
    compare_parts,
    compare_conditions,
    describe_items,
)
"""These need all the trials at once, or the compiled solver."""
SHARED_OUT: dict[str, tuple[Step, ...]] = {
    "Testing blocks": (
        sampling_noise,
        for_classes(find_sinks),
        for_classes(measure_detection),
        for_classes(measure_statistics),
    ),
    "Comparing signatures": (for_classes(compare_signatures), find_departures),
    "Comparing matrices": (match_trials,),
}
"""Their tasks go to the workers. While one run makes its tables, the others have tasks."""
AFTERWARDS: tuple[Step, ...] = (
    measure_ordered_errors,
    for_classes(auc_intervals),
    compare_systems,
    measure_debiasing,
    trace_curves,
    compare_grains,
    measure_subjects,
    compare_subjects,
    for_classes(run_paper_tests),
    for_classes(prior_sensitivity),
    score_leaderboard,
    draw_verdicts,
)
MEANWHILE: tuple[Step, ...] = (compare_experiments,)
"""No other step needs these, so they occupy the workers while this process concludes."""
ALWAYS = ("verdicts", "blocks", "pairs", "consistency", "comparisons")
"""The tables that keep their columns in `Results` even without rows."""
ACCOUNTS = ["rows", "used", "filtered", "not_a_trial", "duplicate", "unanswered", "off_list"]


def prepared(trials: Trials, settings: Settings, workers: Workers) -> Study:
    """The study of these trials, with its blocks and with names as the trials spell them."""
    highlight = tuple(map(trials.system_named, settings.highlight))
    reference = reference_of(trials, settings.reference)
    settings = replace(settings, reference=reference, highlight=highlight)
    trials = with_exclusions(trials, settings.leaderboard)
    if settings.class_map is not None:
        trials = merge_classes(trials, settings.class_map)
    if settings.debias:
        trials = with_debiased(trials)
    narrow = binned(trials)
    trials, blocks = narrow, split_blocks(trials, coarse=narrow is trials)
    if not any(block.trials for block in blocks):
        raise InputError("The input holds no trials.")
    if settings.levels is not None:
        conditions = list(dict.fromkeys(block.condition for block in blocks))
        given = parse_levels(settings.levels).items()
        levels = {find_name(name, conditions, "condition"): level for name, level in given}
        settings = replace(settings, levels=levels)
    for name in settings.covariates:
        trials.column(name)
    if settings.phases is not None:
        settings = replace(settings, phases=find_phases(blocks, settings.phases)[1])
    return Study(blocks, settings, workers, trials)


def run_study(
    trials: Trials, settings: Settings, workers: Workers, *, next_module: str = __name__
) -> Results:
    """The results of trials that have been read. `errshape.analyze` reads and stores too.

    Each process imports ``next_module``, for the caller's tasks, while the others have work.
    """
    workers.expect(next_module)
    study = prepared(trials, settings, workers)
    assert study.trials is not None

    def import_next(_: Study) -> Findings:
        import_module(next_module)
        return Findings()

    found = study.run_at_once({"Likenesses": (*IN_THIS_PROCESS, import_next)} | SHARED_OUT)
    found = replace(study, found=found).run_at_once(
        {"Concluding": AFTERWARDS, "By experiment": MEANWHILE}
    )
    trials, settings = study.trials, study.settings
    return Results(
        tables={
            name: table.reset_index(drop=True)
            for name, table in found.tables.items()
            if len(table) or name in ALWAYS
        },
        arrays=tuple(found.arrays[block] for block in found.tables["blocks"].index),
        run={
            "version": __version__,
            "options": settings.to_dict(),
            "inputs": [asdict(source) for source in trials.sources],
            "accounting": {
                name: sum(getattr(source, name) for source in trials.sources) for name in ACCOUNTS
            },
            "noun": trials.noun,
            "answers": trials.answers,
            "recurring": "profile" in found.tables and study.coded.recurring,
            "ordered": trials.ordered,
            "notes": list(trials.notes),
            "omitted": [asdict(omission) for omission in found.omitted],
        },
    )
