"""The command line, a thin layer over `Study` and `Result`."""
