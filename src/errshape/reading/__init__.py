"""From files, frames and arrays to trials, with an account of every row."""

from errshape.reading.read import read_trials

__all__ = ["read_trials"]
