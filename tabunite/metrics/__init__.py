"""Scores of a synthetic table: `scoring.score` computes them and `gate.check_gate` judges them."""
