"""How well a model trained on the synthetic rows predicts real ones."""
