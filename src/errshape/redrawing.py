"""Draw a folder's report and figures again from what it stores, whichever command wrote it."""

from collections.abc import Iterable

from errshape.analysis import load
from errshape.changes.result import Diff
from errshape.errors import InputError
from errshape.parallel import Workers
from errshape.report import write_report
from errshape.report.diff_page import diff_document
from errshape.report.plan_page import plan_document
from errshape.report.writing import write_document
from errshape.results import Results
from errshape.results.folder import Location, amending


def redraw(
    folder: Location, highlight: Iterable[str] | None = None, workers: Workers | None = None
) -> Results:
    """Returns the results that were drawn."""
    results = load(folder)
    if highlight is not None:
        results.require_analysis()
    with amending(folder) as staging:
        if results.command == "analyze":
            write_report(results, staging, workers, highlight=highlight)
        elif results.command == "diff":
            write_document(diff_document(Diff.from_stored(results.tables, results.run)), staging)
        elif results.command == "plan":
            write_document(plan_document(results.tables, results.run), staging)
        else:
            from errshape.reproduce.stored import REOPEN

            if results.command not in REOPEN:
                raise InputError(f"The results of 'errshape {results.command}' have no report.")
            REOPEN[results.command](results.tables, results.run).draw(staging)
    return results
