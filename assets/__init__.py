"""The Dagster assets, one module a stage. Each module makes its stage's asset for a data set or a model."""
