"""The content-addressed cache, and the folder that holds it."""
