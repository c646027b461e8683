"""What a user asks for: fit, score, walk, signals and compare, and the planner of runs that they share."""
