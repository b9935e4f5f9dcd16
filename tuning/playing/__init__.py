"""An exported policy as a video."""
