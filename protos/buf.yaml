version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  service_suffix: Solver
