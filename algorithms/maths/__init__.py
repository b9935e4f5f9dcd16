"""Equations that the algorithms share. Nothing here imports torch or Ray."""
