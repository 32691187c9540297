"""Other people's generators, each run in a process of its own."""
