"""Text formats: how numbers, dates and empty cells are written."""
