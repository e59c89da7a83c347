"""Loading the compiled solver, or compiling it on the first run."""

import subprocess
import sys
from contextlib import ExitStack

from errshape.defaults import COMPILING
from errshape.parallel import Workers
from errshape.ratedistortion.curve import frontier
from errshape.ratedistortion.fit import fit_cost

_FRONTIER = "from errshape.ratedistortion import frontier; frontier([[0]])"


def prepare(workers: Workers | None = None) -> None:
    """Make the solver ready. If it has to be compiled, that is a stage of the workers' progress.

    numba compiles on one thread, so a second process meanwhile puts the frontier in the cache.
    """
    from numba.core import event

    report = (workers or Workers()).report

    class Starter(event.Listener):
        pending = True

        def on_start(self, _: event.Event) -> None:
            if self.pending:
                self.pending = False
                report(COMPILING, 0, 1)
                waiting.callback(report, COMPILING, 1, 1)
                command = [sys.executable, "-P", "-c", _FRONTIER]
                waiting.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))

        def on_end(self, _: event.Event) -> None:
            """Only the start matters."""

    with ExitStack() as waiting, event.install_listener("numba:compile", Starter()):
        fit = fit_cost([[2, 1], [1, 2]])
        waiting.close()
        frontier(fit)
