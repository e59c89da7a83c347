"""How alike the errors of two systems are: the measures, and the one path that computes them.

``docs/architecture.md`` shows how to add a measure.
"""
