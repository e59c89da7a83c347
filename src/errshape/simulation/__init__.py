"""The generative study of Caglar, Mediano and Lin (2026): known costs in, fitted costs out."""

from errshape.simulation.generators import REPAIRS, STRUCTURES, CostGenerator
from errshape.simulation.grid import Grid
from errshape.simulation.study import Simulation, simulate

__all__ = ["REPAIRS", "STRUCTURES", "CostGenerator", "Grid", "Simulation", "simulate"]
