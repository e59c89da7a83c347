"""The report of an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING

from errshape.report.document import Document, Section, Table, write_document

if TYPE_CHECKING:
    from errshape.results.model import Results


def write_report(results: "Results", folder: str | Path) -> Path:
    """Write ``report.html`` and ``figures/`` into a folder, and return the page's path."""
    summary = Section("Summary", [Table(results.summary().reset_index())])
    return write_document(Document("The shape of errors", [summary]), folder)
