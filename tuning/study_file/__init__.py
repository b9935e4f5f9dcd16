"""The study file: reading it, checking it, and writing a new one."""
