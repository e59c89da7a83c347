"""The report and its figures, drawn from `Results` alone."""

from errshape.report.page import write_report
from errshape.report.plotting import plot

__all__ = ["plot", "write_report"]
