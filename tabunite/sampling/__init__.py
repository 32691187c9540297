"""From a model to finished rows: conditions, redrawing, post-processing and imputation."""
