"""Other solvers, for comparison. `make peers` installs them in an environment of their own."""
