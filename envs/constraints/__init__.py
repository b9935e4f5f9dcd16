"""Action constraints: which actions are feasible in a state, and the nearest one that is."""
