"""Each block against sampling noise: its asymmetry, pairs and sinks, and two models of bias."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from errshape.asymmetries.assessment import Assessment, assess, assess_accuracy
from errshape.asymmetries.cells import Cells
from errshape.asymmetries.pairs import PAIR_COLUMNS, pair_table
from errshape.asymmetries.sinks import SINK_COLUMNS
from errshape.choice import beyond_bias as models
from errshape.choice.share import block_shares, share_parts
from errshape.data import Block
from errshape.parallel import stream
from errshape.study.batches import Columns, batches_of_blocks, block_columns, keyed_rows
from errshape.study.step import Findings, Omission, Study, joined_notes
from errshape.uncertainty import LEVEL, Estimate, Sample

SHARE = ("bias_share", "bias_share_low", "bias_share_high")
# The names of estimates that a system's bias share and model share are summed from.
SHARE_PARTS, GAPS = ("tilt_square", "gap_square"), ("gaps", "left", "undetermined")
MOST_NAMED = 3
BLOCK_COLUMNS = {
    "accuracy_low": float,
    "accuracy_high": float,
    "asymmetry_null": float,
    "asymmetry_p": float,
    "asymmetry_corrected": float,
    "asymmetry_corrected_low": float,
    "asymmetry_corrected_high": float,
    "sink_strength": float,
    "sink_strength_low": float,
    "sink_strength_high": float,
    "top_sink": "str",
    "unit": "str",
    **dict.fromkeys([*SHARE, "beyond_bias_p"], float),
    "beyond_bias_pairs": "str",
    "note": "str",
}
NO_SHARE = "too little asymmetry beyond sampling noise for a bias share"
NO_TRIALS = "no trials"
UNWEIGHTED = "proportions do not give the sampling noise without `trials_per_class=`"
TWO_CHOICE = "two-choice trials have no confusion matrix to test for asymmetry"


def sampling_noise(study: Study) -> Findings:
    """The tables ``blocks``, ``pairs``, ``sinks`` and ``beyond_bias``."""
    blocks, settings = study.blocks, study.settings
    parts = batches_of_blocks(blocks, lambda block: (_why_untested(block), block.classes >= 2))
    # Blocks without classes share a list of all answers, which is too long to send to a worker.
    workers = study.workers if all(b.has_classes for b in blocks) else study.workers.local()
    task = partial(_assess_batch, draws=settings.draws, seed=settings.seed)
    answers = workers.map(task, parts, stage="Testing against noise")
    found, unexplained = [each for each, _ in answers], [pairs for _, pairs in answers]
    columns = block_columns(blocks, parts, [each.columns for each in found], BLOCK_COLUMNS)
    tables = {
        "blocks": columns.assign(unit=columns["unit"].replace("", "trial")),
        "pairs": keyed_rows(blocks, parts, [each.pairs for each in found], PAIR_COLUMNS),
        "sinks": keyed_rows(blocks, parts, [each.sinks for each in found], SINK_COLUMNS),
        "beyond_bias": keyed_rows(blocks, parts, unexplained, models.PAIR_COLUMNS),
    }
    counts = tables["pairs"][["forward", "backward"]]
    if (counts == counts.round()).all(axis=None):
        tables["pairs"] = tables["pairs"].astype({"forward": np.int64, "backward": np.int64})
    omitted = []
    if all(block.has_classes and (block.unweighted or block.two_choice) for block in blocks):
        reasons = sorted(set(columns["note"]))
        omitted = [Omission("asymmetry against sampling noise", reason) for reason in reasons]
    by_name: dict[str, dict[Block, Estimate]] = defaultdict(dict)
    for batch, each in zip(parts, found, strict=True):
        for name, own in each.estimates.items():
            by_name[name] |= {batch[place]: estimate for place, estimate in own.items()}
    estimates = {name: {b: own[b] for b in blocks if b in own} for name, own in by_name.items()}
    return Findings(tables, omitted, estimates=estimates)


def _why_untested(block: Block) -> str:
    if not block.trials:
        return NO_TRIALS
    return UNWEIGHTED if block.unweighted else TWO_CHOICE if block.two_choice else ""


def _assess_batch(blocks: list[Block], *, draws: int, seed: int) -> tuple[Assessment, Columns]:
    """The blocks' assessment with the tests of bias, and their rows of ``beyond_bias``."""
    found = _assess_asymmetry(blocks, draws, seed)
    if (cells := found.cells) is None or found.squares is None:
        return found, {}
    parts, test = share_parts(found.squares), models.beyond_bias(cells)
    measured = cells.has_variance & (np.diff(cells.pair_starts) > 0)
    share = np.where(measured, block_shares(*parts), np.nan)
    pairs = _unexplained_pairs(test)
    named = defaultdict(list)
    for block, truth, response in zip(
        pairs["block"], pairs["truth"], pairs["response"], strict=True
    ):
        named[block].append(f"{truth} as {response}")
    notes = np.where(measured & np.isnan(share[0]), NO_SHARE, "")
    columns = {
        **dict(zip(SHARE, share, strict=True)),
        "beyond_bias_p": test.p,
        "beyond_bias_pairs": np.array(
            ["; ".join(named[n][:MOST_NAMED]) for n in range(len(blocks))]
        ),
        "note": np.array(list(map(joined_notes, found.columns["note"], notes))),
    }
    estimates = {name: dict(enumerate(map(Estimate, getattr(test, name)))) for name in GAPS}
    for name, part in zip(SHARE_PARTS, parts, strict=True):
        estimates[name] = {n: each for n, each in enumerate(part.estimates()) if measured[n]}
    columns, estimates = found.columns | columns, found.estimates | estimates
    return replace(found, columns=columns, estimates=estimates, cells=None, squares=None), pairs


def _unexplained_pairs(test: models.BeyondBias) -> Columns:
    """Where both models fail, the pair that Luce's fits worst and any others that stand out."""
    block, p = test.pairs["block"], test.pairs["p"]
    least = p[np.searchsorted(block, block)]
    chosen = (test.p < LEVEL)[block] & (p <= np.maximum(least, LEVEL))
    return {name: values[chosen] for name, values in test.pairs.items()}


def _assess_asymmetry(blocks: list[Block], draws: int, seed: int) -> Assessment:
    """What `asymmetry_test` gives, as far as these blocks, which are of one kind, support it."""
    reason, classes = _why_untested(blocks[0]), np.array([block.classes for block in blocks])
    notes = {"note": np.full(len(blocks), reason)}
    if reason == NO_TRIALS or (reason == UNWEIGHTED and classes[0] < 2):
        return Assessment(notes)
    sample = Sample.of(*blocks)
    if reason == UNWEIGHTED:
        pairs = pair_table(Cells(sample.matrices(classes)), tested=False)
        pairs["forward"] = pairs["backward"] = np.full(len(pairs["p"]), np.nan)
        return Assessment(notes, pairs)
    if not blocks[0].has_classes:
        return assess_accuracy(sample)
    if reason == TWO_CHOICE:
        return assess_accuracy(sample, reason)
    rngs = [stream(seed, "null", *block.key) for block in blocks]
    return assess(sample, classes, draws=draws, rngs=rngs)
