"""How like the real rows the synthetic ones are."""
