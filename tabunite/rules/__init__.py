"""Rules that hold in every row, one module a family."""
