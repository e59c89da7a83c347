"""Statistics on tables of results: tests, corrections, regressions and rankings."""
