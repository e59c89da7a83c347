"""Loading the compiled solver, or compiling it on the first run."""

from collections.abc import Callable

from errshape.ratedistortion.curve import frontier
from errshape.ratedistortion.fit import fit_cost


def prepare(on_compile: Callable[[], None] | None = None) -> None:
    """Make the solver ready. ``on_compile`` is called once, first, if it has to be compiled."""
    from numba.core import event

    class Announcer(event.Listener):
        pending = on_compile is not None

        def on_start(self, _: event.Event) -> None:
            if on_compile is not None and self.pending:
                self.pending = False
                on_compile()

        def on_end(self, _: event.Event) -> None:
            """Only the start is announced."""

    with event.install_listener("numba:compile", Announcer()):
        frontier(fit_cost([[2, 1], [1, 2]]))
