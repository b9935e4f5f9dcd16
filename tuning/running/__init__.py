"""Runs of one config on one seed, on Ray Tune."""
