"""How one-way a system's confusions are, and whether that is more than sampling noise."""

from errshape.asymmetries.measures import Asymmetry, asymmetry
from errshape.asymmetries.significance import AsymmetryTest, asymmetry_test

__all__ = ["Asymmetry", "AsymmetryTest", "asymmetry", "asymmetry_test"]
