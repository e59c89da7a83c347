"""What changed between two versions of a model: matched items, their changes, and a gate."""
