"""Plan the next experiment: how many subjects and items it needs.

`scores` and `likenesses` find a pilot's variance components, with the code that would test the
study. `sizes` turns those into powers, `sentences` words the answer, and `plans` is the function.
"""

from errshape.planning.plans import Plan, plan

__all__ = ["Plan", "plan"]
