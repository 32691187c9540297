"""What each step computes, one module a stage.

A module is imported only on a cache miss, and its imports decide which edits make its results stale.
"""
