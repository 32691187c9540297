"""The Dagster code location, and the program behind `tabunite bench`."""
