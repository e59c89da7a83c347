"""The analyses of Caglar, Mediano and Lin (2026), run again and set beside their claims."""

from errshape.reproduce.gen import reproduce_gen
from errshape.reproduce.modelzoo import reproduce_modelzoo
from errshape.reproduce.reproduction import Reproduction
from errshape.reproduce.simulation import reproduce_simulation

__all__ = ["Reproduction", "reproduce_gen", "reproduce_modelzoo", "reproduce_simulation"]
