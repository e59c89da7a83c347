"""From trials to tables: every analysis that the data support."""
