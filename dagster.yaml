# For a plain `dagster dev` in this folder. `tabunite ui` keeps its own copy in the store.
telemetry:
  enabled: false
nux:
  enabled: false
