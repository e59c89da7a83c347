"""False-discovery control. It is written a layer down, where the tests of class pairs need it."""

from errshape.asymmetries.fdr import benjamini_hochberg

__all__ = ["benjamini_hochberg"]
