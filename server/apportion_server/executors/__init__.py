"""Whatever runs the engine's tasks: threads, a GPU, or a Dask cluster."""
