"""The generative study of Caglar, Mediano and Lin (2026): known costs in, fitted costs out."""

from errshape.simulation.generators import REPAIRS, STRUCTURES, CostGenerator, Repair, Structure
from errshape.simulation.grid import Grid, Run
from errshape.simulation.runs import run_counts
from errshape.simulation.study import Simulation, simulate

__all__ = [
    "REPAIRS",
    "STRUCTURES",
    "CostGenerator",
    "Grid",
    "Repair",
    "Run",
    "Simulation",
    "Structure",
    "run_counts",
    "simulate",
]
