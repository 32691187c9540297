"""Fitting under `--epsilon`: from a file's cells to a schema and a model, all through the ledger."""
