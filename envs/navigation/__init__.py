"""Safety-Gymnasium's navigation tasks."""
