"""References that do not own their row: second parents, self references, empty keys and orphans."""
