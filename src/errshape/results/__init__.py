"""Results in memory and on disk."""

from errshape.results.model import BlockResult, Results
from errshape.results.store import load, save

__all__ = ["BlockResult", "Results", "load", "save"]
