"""The logs of programs that evaluate language models. Each module turns one program's into a `Log`.

`reading` makes trials of a log, and `runs` tells apart the runs of one model.
"""
