"""The benchmark behind the pipeline: suites, steps, the cache and the results."""
