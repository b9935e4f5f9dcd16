"""The study folder, the one record of a study."""
