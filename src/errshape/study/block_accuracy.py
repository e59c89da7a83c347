"""Each block's accuracy with its interval, for questions that need no more of ``blocks``."""

import pandas as pd

from errshape.asymmetries.assessment import assess_accuracy
from errshape.data import BLOCK_KEYS, Block
from errshape.study.batches import batches_of_blocks, block_columns
from errshape.study.step import Findings, Study
from errshape.uncertainty import Estimate, Sample

COLUMNS = {"accuracy_low": float, "accuracy_high": float, "note": "str"}


def measure_accuracy(study: Study) -> Findings:
    """The same values as in the whole table ``blocks``."""
    blocks = [block for block in study.blocks if block.trials]
    parts = batches_of_blocks(block for block in blocks if not block.unweighted)
    found = [assess_accuracy(Sample.of(*batch)) for batch in parts]
    table = block_columns(blocks, parts, [each.columns for each in found], COLUMNS)
    keys = pd.DataFrame([block.key for block in blocks], table.index, BLOCK_KEYS, "str")
    keys["accuracy"] = [block.correct / block.trials for block in blocks]
    estimates: dict[Block, Estimate] = {
        batch[place]: estimate
        for batch, each in zip(parts, found, strict=True)
        for place, estimate in each.estimates["accuracy"].items()
    }
    ordered = {block: estimates[block] for block in blocks if block in estimates}
    return Findings({"blocks": keys.join(table)}, estimates={"accuracy": ordered})
