"""Scores of histories and related tables: what no table shows alone."""
