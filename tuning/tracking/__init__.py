"""MLflow, a mirror of the study folder."""
