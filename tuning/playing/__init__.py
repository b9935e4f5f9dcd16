"""An exported policy at work: as a video, as a team, and under noise."""
