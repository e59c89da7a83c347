"""Speed and memory, each beside a peer. Run with ``python -m benchmarks``."""
