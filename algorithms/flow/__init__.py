"""Normalising flows from a cube onto the feasible actions (Brahmanage, Ling and Kumar, 2023)."""
