"""The built-in tasks, and the adapter for everyone else's."""
