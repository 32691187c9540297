"""An evaluation for people to read: in plain words, in a terminal, and as one HTML page."""
