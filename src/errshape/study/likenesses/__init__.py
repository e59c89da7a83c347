"""Every measure of two systems. They are computed once, and the tables here are views of that."""

from errshape.study.likenesses.by_experiment import compare_experiments
from errshape.study.likenesses.conditions import compare_conditions
from errshape.study.likenesses.steps import (
    compare_pairs,
    compare_parts,
    compute_likenesses,
    describe_items,
    draw_profile,
    rank_likenesses,
)

__all__ = [
    "compare_conditions",
    "compare_experiments",
    "compare_pairs",
    "compare_parts",
    "compute_likenesses",
    "describe_items",
    "draw_profile",
    "rank_likenesses",
]
