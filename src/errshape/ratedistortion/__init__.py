"""Cost matrices fitted to confusions, and their rate-distortion frontiers."""

from errshape.ratedistortion.channel import Channel, optimal_channel
from errshape.ratedistortion.compiling import prepare
from errshape.ratedistortion.curve import Frontier, frontier
from errshape.ratedistortion.fit import CostFit, fit_cost
from errshape.ratedistortion.operating import OperatingPoint, operating_point
from errshape.ratedistortion.prior import Prior

__all__ = [
    "Channel",
    "CostFit",
    "Frontier",
    "OperatingPoint",
    "Prior",
    "fit_cost",
    "frontier",
    "operating_point",
    "optimal_channel",
    "prepare",
]
