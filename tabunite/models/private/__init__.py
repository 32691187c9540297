"""A mixture of product distributions, fitted to noisy marginals. Nothing in here sees a real row."""
