"""The ``errshape`` program, also as ``python -m errshape``."""

import gc
import os
import signal
import socket
import sys
import threading
import time

from errshape.memory import tune_memory

INTERRUPTED = 130
GRACE_SECONDS = 1


def run() -> None:
    tune_memory()
    # OpenBLAS's idle threads would spin for a third of a second, on cores that have work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # The threads that feed the workers need the GIL often, and should not wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    heard, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.detach())
    threading.Thread(target=_enforce_interrupt, args=(heard,), daemon=True).start()
    try:
        from errshape.cli import main

        main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        _stop_workers()
        gc.freeze()  # Or every object would be swept on the way out.


def _enforce_interrupt(heard: socket.socket) -> None:
    """Python acts on Ctrl-C only between calls, and one call of the solver can take minutes.

    Results are written beside their target, so even this abrupt end loses none.
    """
    while signal.SIGINT not in heard.recv(16):
        pass
    _stop_workers()
    time.sleep(GRACE_SECONDS)
    if sys.stderr.isatty():
        os.write(2, b"\x1b[?25h\n")  # The progress bars hid the cursor.
    os._exit(INTERRUPTED)


def _stop_workers() -> None:
    if processes := sys.modules.get("errshape.processes"):
        processes.stop()


if __name__ == "__main__":
    run()
