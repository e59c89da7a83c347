"""``python -m errshape``."""

from errshape.cli import main

main()
