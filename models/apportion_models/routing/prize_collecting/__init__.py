"""The prize-collecting TSP, with known prizes and with uncertain ones."""
