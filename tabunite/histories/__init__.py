"""One table in which people recur, as a table of people and a table of their rows."""
