"""Local search. Each kernel runs for a given number of moves, and can be called again to go on."""
