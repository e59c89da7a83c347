"""The package version, readable without importing anything else."""

__version__ = "0.3.0"
