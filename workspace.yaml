load_from:
  - python_file:
      relative_path: pipelines/definitions.py
      working_directory: .
      location_name: tabunite
