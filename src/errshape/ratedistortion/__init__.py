"""Cost matrices fitted to confusions, and their rate-distortion frontiers."""

from errshape.ratedistortion.prior import Prior

__all__ = ["Prior"]
