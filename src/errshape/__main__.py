"""The ``errshape`` program, also as ``python -m errshape``."""

import gc


def run() -> None:
    # Imports and figures make many objects that live to the end. Sweeping them again and again,
    # and once more on the way out, would take a quarter of a short run.
    gc.set_threshold(500_000)
    from errshape.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
