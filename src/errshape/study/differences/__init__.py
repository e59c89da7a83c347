"""How systems differ in information and in the shape of their errors, once made alike.

`matching` finds what two systems share, `observers` draws equal samples from it, `shape_sums`
measures those, `noise` turns the sums into tested differences, and `tables` writes the rows.
"""

from errshape.study.differences.tables import compare_systems, match_trials

__all__ = ["compare_systems", "match_trials"]
