"""Column kinds: how each is recognised, and what is kept of it."""
