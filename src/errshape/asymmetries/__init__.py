"""How one-way a system's confusions are, and whether that is more than sampling noise."""

from errshape.asymmetries.measures import Asymmetry, asymmetry

__all__ = ["Asymmetry", "asymmetry"]
