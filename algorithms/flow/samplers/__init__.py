"""Uniform samples of the feasible actions in given states."""
