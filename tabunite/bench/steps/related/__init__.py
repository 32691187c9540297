"""The steps of a data set with many tables. Each side, such as `train`, is one Parquet file a table."""
