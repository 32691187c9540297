"""Related tables: histories and whole databases."""
