"""The compiled inner loops. Importing them loads numba, so callers import them on first use."""
