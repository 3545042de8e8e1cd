"""A fleet's routes while they are worked on: how they are edited, timed, loaded and costed."""
