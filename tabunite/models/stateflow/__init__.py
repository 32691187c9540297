"""`stateflow`: one flow over states and spread quantiles. See docs/default-model.md."""
