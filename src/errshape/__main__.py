"""The ``errshape`` program, also as ``python -m errshape``."""

import gc
import sys


def run() -> None:
    # Imports and figures make many objects that live to the end. Sweeping them again and again,
    # and once more on the way out, would take a quarter of a short run.
    gc.set_threshold(500_000)
    try:
        from errshape.cli import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
