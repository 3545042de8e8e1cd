"""The gRPC server around the solver. The engine knows nothing of it."""
