"""Would allocation pay on a workload? Replays the rules on stored costs, and finds the headroom."""
