"""The report and its figures, drawn from `Results` alone."""

from errshape.report.page import write_report

__all__ = ["write_report"]
