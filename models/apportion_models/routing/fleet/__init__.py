"""Fleets. `dispatch` and `textbook` instances both compile to one `model`, which has one
`search`."""
