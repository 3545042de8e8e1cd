"""The job shop: least makespan, by dispatching, tabu search and path relinking."""
