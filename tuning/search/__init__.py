"""Which config to try next, and which to stop. Nothing here imports Ray."""
