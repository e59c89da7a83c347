"""Groups of subjects against each other, and the same subjects in two phases.

The subject is the unit, as in a t test. `sides` arranges the trials, `scores` gives each subject a
value on each measure, `t_tests` compares those, and `sentences` puts each test into words.
"""

from errshape.study.groups_and_phases.comparisons import (
    between_changes,
    between_groups,
    between_phases,
    compare_subjects,
    find_phases,
)
from errshape.study.groups_and_phases.t_tests import Comparison, with_verdicts

__all__ = [
    "Comparison",
    "between_changes",
    "between_groups",
    "between_phases",
    "compare_subjects",
    "find_phases",
    "with_verdicts",
]
