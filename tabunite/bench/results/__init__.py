"""Scores over time, and the SQL views of them."""
