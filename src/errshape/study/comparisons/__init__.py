"""Fair comparisons of each group with the reference."""

from errshape.study.comparisons.table import compare_groups

__all__ = ["compare_groups"]
