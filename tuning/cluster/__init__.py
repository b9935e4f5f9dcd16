"""Studies on a Ray cluster: its nodes, the files that travel there, and jobs."""
