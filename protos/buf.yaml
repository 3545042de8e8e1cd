version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # SolveStream is Solve with more responses.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
  service_suffix: Solver
