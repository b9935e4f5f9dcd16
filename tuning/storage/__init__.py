"""A study's copy in `storage`, which outlives the machines that run it."""
