"""Files in and out: a source and a sink for each format."""
