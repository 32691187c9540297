"""Cells with structure: each is split into parts that are learned as ordinary columns, and joined again."""
