"""From files, frames and arrays to trials, with an account of every row.

`read` drives it. `inputs` lists what was given, `formats` opens each file as sheets of text, and
`layouts` tells trial tables, probability tables and matrices apart, giving a `Piece` of each.
`systems` names them, `matching` unites their labels, and `accounting` says where every row went.
"""

from errshape.reading.read import read_trials

__all__ = ["read_trials"]
