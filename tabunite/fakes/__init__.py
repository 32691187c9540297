"""Made-up values: ids, people and text."""
