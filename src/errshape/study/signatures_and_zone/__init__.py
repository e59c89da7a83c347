"""The signatures O1 to I2c: their consistency with the reference, its zone, and their ranking."""

from errshape.study.signatures_and_zone.step import compare_signatures

__all__ = ["compare_signatures"]
