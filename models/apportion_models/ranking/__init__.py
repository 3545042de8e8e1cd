"""A policy that builds a solution by ranking a few candidates at each step. Job shop and facility
location share it; each supplies its own candidates, features and search."""
