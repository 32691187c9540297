"""What the synthetic rows give away. Nothing here imports XGBoost."""
