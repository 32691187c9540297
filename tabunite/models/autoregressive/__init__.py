"""An autoregressive flow: a small network for each column, given the earlier ones (docs/default-model.md).

Every tensor in this package has one *column* for each table row.
"""
