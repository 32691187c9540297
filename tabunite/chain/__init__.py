"""From a table to finished rows, wired once for `Synthesizer` and for the pipeline's steps.

Each link is a module of its own, because a step's cache key covers all that it imports.
"""
